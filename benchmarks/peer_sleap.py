"""sleap-nn's side of the comparison: training for a given CPU time, export to ONNX, and prediction, on one thread."""

import functools
import math
import os
import time
from pathlib import Path

import lightning
import numpy as np
import onnxruntime
import sleap_io
import torch
from omegaconf import OmegaConf
from peer_worker import serve
from sleap_nn.export.cli import export as export_command
from sleap_nn.export.metadata import ExportMetadata
from sleap_nn.inference import Predictor
from sleap_nn.training.model_trainer import ModelTrainer

WARM_UP = 0.05  # of the training time

# Left alone, ONNX Runtime starts a thread a core, and their spinning would count against sleap-nn.
one_thread = onnxruntime.SessionOptions()
one_thread.intra_op_num_threads = 1
onnxruntime.InferenceSession = functools.partial(onnxruntime.InferenceSession, sess_options=one_thread)
torch.set_num_threads(1)


class CosineSchedule(lightning.Callback):
    """sleap-nn's warm-up and cosine decay, by CPU time instead of epochs, so that it ends when the time does."""

    def __init__(self, seconds):
        self.seconds = seconds

    def on_train_start(self, *_):
        self.began = time.process_time()

    def on_train_batch_start(self, trainer, module, *_):
        spent = (time.process_time() - self.began) / max(self.seconds, 1e-9)
        for group in trainer.optimizers[0].param_groups:
            group["lr"] = module.lr * min(spent / WARM_UP, (1 + math.cos(math.pi * min(spent, 1))) / 2)
        trainer.should_stop = spent >= 1


class TimedTrainer(ModelTrainer):
    def _setup_loggers_callbacks(self, **datasets):
        loggers, callbacks = super()._setup_loggers_callbacks(**datasets)
        return loggers, [*callbacks, self.schedule]


def labels(images, shapes, pairs):
    """`shapes` has a list of objects for each image."""
    names = list(map(str, range(len(shapes[0][0]))))
    skeleton = sleap_io.Skeleton(names, symmetries=[(names[left], names[right]) for left, right in pairs])
    video = sleap_io.Video.from_filename(images, grayscale=True)
    objects = [[sleap_io.Instance.from_numpy(np.array(shape), skeleton) for shape in each] for each in shapes]
    return sleap_io.Labels([sleap_io.LabeledFrame(video, index, each) for index, each in enumerate(objects)])


def train(folder, network, seconds, augmentation, images, shapes, pairs):
    """One long epoch, with no reports. The checkpoint needs a validation loss, which one image gives at the end."""
    config = {
        "data_config": {
            "data_pipeline_fw": "torch_dataset_cache_img_memory",
            "preprocessing": network["input"],
            "use_augmentations_train": True,
            "augmentation_config": augmentation,
        },
        "model_config": {
            "init_weights": "xavier" if "unet" in network["backbone"] else "default",
            "backbone_config": network["backbone"],
            "head_configs": {network["head"]: {"confmaps": network["maps"]}},
        },
        "trainer_config": {
            "trainer_accelerator": "cpu",
            "max_epochs": 1,
            "train_steps_per_epoch": 10**6,
            "train_data_loader": {"batch_size": network["batch"]},
            "optimizer": {"lr": network["rate"]},
            "lr_scheduler": None,
            "early_stopping": {"stop_training_on_plateau": False},
            "enable_progress_bar": False,
            "use_wandb": False,
            "save_ckpt": True,
            "ckpt_dir": os.fspath(Path(folder).parent),
            "run_name": Path(folder).name,
        },
    }
    training, validation = labels(images, shapes, pairs), labels(images[:1], shapes[:1], pairs)
    trainer = TimedTrainer.get_model_trainer_from_config(OmegaConf.create(config), [training], [validation])
    trainer.schedule = CosineSchedule(seconds)
    return trainer.train, lambda _: trainer.trainer.global_step


def export(folders, output, animals):
    """With no threshold, so that an untrained network does the work of a trained one: a crop for each animal."""
    arguments = [*folders, "-o", output, "--max-instances", str(animals), "--peak-threshold", "-1e6", "--no-verify"]
    return lambda: export_command(arguments, standalone_mode=False), lambda _: []


def video(exported, path, frames):
    """The number of animals in each frame."""
    predictor = Predictor.from_export_dir(exported, runtime="onnx", device="cpu")
    grey = ExportMetadata.load(Path(exported, "export_metadata.json")).input_channels == 1
    clip = sleap_io.Video.from_filename(path, grayscale=grey)
    predictor.predict(clip, frames=[0])
    return lambda: predictor.predict(clip, frames=list(range(frames))), lambda found: list(map(len, found))


def locate(folders, images):
    """A row for each candidate: its image, its score, and every point, however faint. PyTorch refines the peaks."""
    predictor = Predictor.from_model_paths(folders, device="cpu")
    source = sleap_io.Video.from_filename(images, grayscale=True)

    def rows(found):
        return [[frame.frame_idx, each.score, *each.numpy().flat] for frame in found for each in frame]

    return lambda: predictor.predict(source, peak_threshold=-1e6, centroid_threshold=0.05), rows


if __name__ == "__main__":
    serve(train, export, video, locate)
