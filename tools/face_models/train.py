"""Rebuild the bundled face models from FairFace: python train.py FAIRFACE_FOLDER CACHE_FOLDER

The folder holds `train/1.jpg` and so on, the 224-pixel crops with a padding of 0.25. The teacher's meshes are kept in
the cache, and the results are written there too: copy them into the package once they have passed the benchmarks. Set
MEDIAPIPE_PYTHON to an interpreter that has mediapipe==0.10.21. It takes about 15 GB of memory.
"""

import argparse
import dataclasses
import math
import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import confidence
import detection
import numpy as np
from examples import examples_of, shapes_of, take_photos
from head_axes import write_axis_weights
from meshes import stored, training_faces
from readouts import read_out
from scenes import Picture, faceless, pictures
from threadpoolctl import threadpool_limits

import activeshape as asm
from activeshape._core.threads import thread_map
from activeshape.geometry import radius
from activeshape.learners.cascade.practice import Practice
from activeshape.learners.cascade.settings import CascadeSettings
from activeshape.learners.cascade.training import network_stages
from activeshape.learners.common.correction import learn_correction
from activeshape.learners.common.examples import Examples
from activeshape.learners.confidence.training import learn_confidence
from activeshape.learners.detection.training import learn_classifier
from activeshape.learners.oriented.descriptor import OrientedDescriptor
from activeshape.model.protocols import ConfidenceModel, Stage
from activeshape.model.record import TrainingRecord
from activeshape.model.scene import View
from activeshape.model.stages import Stages
from activeshape.model.starts import Placement

CREDIT = (
    "Images: FairFace, by Kimmo Kärkkäinen and Jungseock Joo (2021), https://github.com/joojs/fairface. "
    "Landmarks: model-labelled by the face mesh of Google's MediaPipe."
)
TERMS = "Any use, with this credit. The model is under the MIT licence, FairFace CC BY 4.0, and MediaPipe Apache-2.0."

PHOTOS, BACKGROUNDS = 48_000, 5000
# Pictures for each example, with an upright face, an overturned one, and none: to search, and to fit from a box.
SEARCHED, BOXED = (0.16, 0.22, 0.14), (0.82, 0.13, 0.09)
DISAGREEMENT = 0.9  # of the teacher's with people, as the stages average some of its noise away
CARDS = 0.18  # the share of the boxed faces that get a card in front
RESOLUTIONS = 7, 10, 14, 20, 28, 40, 56
SETTLED = 0.85  # the move after which the next stage is skipped. It was chosen on the training splits of 300-W and MUCT
FRESHER = 1.15  # how much further a practice fit moves, because of the error that is added to it
PRACTICE = 380 * 2048
# The defaults make up for having few images, with disturbances that only blur what so many can teach.
STAGE_SETTINGS = CascadeSettings(
    stretch=0.03,
    patch_turn=0.02,
    covered_share=0.02,
    novelty=0,
    fresh_error=0.25,
    fresh_warp=0.2,
    fresh_variation=2,
    longest_move=math.inf,
    longest_fresh=math.inf,
    most_variation=1,
    epochs=1,
    learning_rate=1.3e-3,
    inherited=0.9,
    loss_smoothing=0.05,
)
# What each point's error counts for, by the first of these that its name holds. The jaw's labels are the least exact.
IMPORTANCE = {"eye": 1.5, "pupil": 1.5, "upper_lip_bottom": 3, "lower_lip_top": 3, "lip": 1, "mouth": 1, "tip": 1}
IMPORTANCE |= {"jaw": 0.65, "": 0.75}
COVERED_IMPORTANCE = 0.6


class SkippingPractice(Practice):
    """A fit that has settled skips a stage here too, so that the next one learns to make up for that."""

    @cached_property
    def skips(self) -> np.ndarray:
        return np.zeros(len(self.points), bool)

    def advance(self, rows: slice, moves: np.ndarray, resolution: float) -> None:
        runs = ~self.skips[rows]
        self.skips[rows] = runs & ((moves**2).sum(1).mean(1) < (FRESHER * SETTLED) ** 2)
        super().advance(rows, moves * runs[:, None, None], resolution)


def report(done: str) -> None:
    print(f"{time.process_time():5.0f} CPU s: {done}", flush=True)


def learn_stages(examples: Examples, count: int) -> list[Stage]:
    """From all but the held-out fold, so that one set of stages serves as the model and as its test."""
    known = examples.known & ~examples.held_out[:, None]
    whole = dataclasses.replace(examples, known=known, absent=~known, folds=np.zeros_like(examples.folds))
    descriptors = [OrientedDescriptor(examples.shape_model.mean, resolution) for resolution in RESOLUTIONS]
    rng = np.random.default_rng(0)
    practice = SkippingPractice(whole, count, rng, STAGE_SETTINGS)
    practice.known *= [next(IMPORTANCE[part] for part in IMPORTANCE if part in name) for name in examples.scheme.names]
    practice.known[examples.hidden[practice.origins]] *= COVERED_IMPORTANCE
    learned = network_stages(whole, descriptors, practice, rng, lambda *_: None)
    return [dataclasses.replace(stage, settled=SETTLED) for (stage,) in learned]


def held_out_fits(examples: Examples, stages: list[Stage]) -> np.ndarray:
    run = Stages(stages, examples.shape_model).run
    return np.array([run(View(examples.pyramids[i]), examples.starts[i]) for i in np.flatnonzero(examples.held_out)])


def learn_linear_confidence(examples: Examples, stages: list[Stage], found: np.ndarray) -> ConfidenceModel:
    """The usual confidence model, from the held-out fits.

    Confidence is about where a person would put a point, so the labels get as much noise as people's marks have.
    """
    rng, held = np.random.default_rng(0), examples.held_out
    deviations = DISAGREEMENT * stored(f"{examples.scheme.name}_disagreement") * examples.sizes[:, None, None]
    examples = dataclasses.replace(examples, shapes=rng.normal(examples.shapes, deviations))
    errors = np.linalg.norm(found - examples.labels[held], axis=2) / examples.sizes[held, None]
    return learn_confidence(examples, [stages, stages], [], errors[~examples.hidden[held]], rng).models[-1]


def build(
    examples: Examples, placement: Placement, stages: list[Stage], found: np.ndarray, backgrounds: Sequence[Picture]
) -> asm.Model:
    """The rest of a model. It does what `train` does, but with far more pictures to detect and score."""
    rng, held, shape_model = np.random.default_rng(0), np.flatnonzero(examples.held_out), examples.shape_model
    linear = detection.linear_detector(examples, backgrounds, rng)
    report("the detector's templates and corrections")
    searched = thread_map(
        lambda picture: (picture, picture.proposed_poses(linear.scanner)),
        pictures(examples, backgrounds, SEARCHED, rng),
    )
    faces = pictures(examples, backgrounds, (0.7, 0, 0), rng)
    network = learn_classifier(*detection.mined_windows(linear, faces, searched, rng), rng, detection.SETTINGS)
    report("the detector's classifier")
    model = asm.Model(
        scheme=examples.scheme,
        shape_model=shape_model,
        placement=placement,
        stages=tuple(stages),
        confidence_model=learn_linear_confidence(examples, stages, found),
        correction=learn_correction(shape_model.mean, found, examples.shapes[held]),
        detector=detection.with_network(linear, network),
        training=record(len(examples.dataset)),
        restarts=12,
        refit_below=0.9,
    )
    report("the confidence of the points")
    trials = confidence.proposed_trials(model, searched, 2)
    trials += [
        confidence.boxed_trial(model, picture, rng) for picture in pictures(examples, backgrounds, BOXED, rng, CARDS)
    ]
    outcomes = confidence.outcomes(model, trials, rng)
    return confidence.scored_by(model, confidence.learn_network(*outcomes, np.random.default_rng(0)))


def with_errors(model: asm.Model, found: np.ndarray, truth: np.ndarray, visible: np.ndarray) -> asm.Model:
    errors = np.linalg.norm(found - truth, axis=2)
    error, relative = (float(each[visible].mean()) for each in (errors, errors / radius(truth)[:, None]))
    training = dataclasses.replace(model.training, held_out_error=error, held_out_relative=relative)
    return dataclasses.replace(model, training=training)


def record(shapes: int) -> TrainingRecord:
    return TrainingRecord(
        method="cascade",
        options={"finest": RESOLUTIONS[-1], "practice": PRACTICE, "network": True, "restarts": 12},
        shapes=shapes,
        seed=0,
        rotation=None,
        mirrored=True,
        version=asm.__version__,
        held_out_error=None,
        held_out_relative=None,
        slips=(),
        fingerprints=(),
        credit=CREDIT,
        terms=TERMS,
    )


@threadpool_limits.wrap(limits=1, user_api="blas")  # its threads would only fight ours
def main(fairface: Path, cache: Path, share: float) -> None:
    paths, meshes = training_faces(fairface, cache, share)
    write_axis_weights(meshes, cache / "head_axes.json")
    photos, faces = take_photos(paths, meshes, round(share * PHOTOS))
    del meshes
    seeds = np.random.default_rng(1).spawn(round(share * BACKGROUNDS))
    backgrounds = thread_map(lambda rng: faceless(paths, rng), seeds)
    report(f"{len(photos)} pictures of {len(set(faces))} faces")
    examples, placement = examples_of(photos, faces, asm.Scheme.load("muct76"))
    stages = learn_stages(examples, round(share * PRACTICE))
    report("the stages")
    found = held_out_fits(examples, stages)
    face = build(examples, placement, stages, found, backgrounds)
    scheme, held = asm.Scheme.load("ibug68"), examples.held_out
    face68 = read_out(face, scheme, examples.shapes, shapes_of(photos, scheme)[0], held, found)
    for name, model, points in ("face", face, found), ("face68", face68, face68.readout.outward @ found):
        model = with_errors(model, points, *(each[held] for each in shapes_of(photos, model.scheme)))
        model.save(cache / f"{name}.asm")
        report(f"{cache / name}.asm, with a held-out error of {model.training.held_out_relative:.2%} of the radius")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("fairface", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--share", type=float, default=1.0, help="of the images and the practice, for a trial")
    main(**vars(parser.parse_args()))
