"""Rebuild the bundled face models from FairFace: python train.py FAIRFACE_FOLDER CACHE_FOLDER

The folder holds `train/1.jpg` and so on, the 224-pixel crops with a padding of 0.25. The teacher's meshes are kept in
the cache, and the results are written there too: copy them into the package once they have passed the benchmarks. Set
MEDIAPIPE_PYTHON to an interpreter that has mediapipe==0.10.21. It takes about 10 GB of memory.
"""

import argparse
import dataclasses
import math
import time
from collections.abc import Sequence
from pathlib import Path

import confidence
import detection
import numpy as np
from examples import examples_of, take_photos
from head_axes import write_axis_weights
from meshes import stored, training_faces
from scenes import Picture, faceless, pictures
from threadpoolctl import threadpool_limits

import activeshape as asm
from activeshape._core.threads import thread_map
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

MODELS = {"face68": "ibug68", "face": "muct76"}
CREDIT = (
    "Images: FairFace, by Kimmo Kärkkäinen and Jungseock Joo (2021), https://github.com/joojs/fairface. "
    "Landmarks: model-labelled by the face mesh of Google's MediaPipe."
)
TERMS = "Any use, with this credit. The model is under the MIT licence, FairFace CC BY 4.0, and MediaPipe Apache-2.0."

PHOTOS, BACKGROUNDS = 28_000, 4000
# Pictures for each example, with an upright face, an overturned one, and none: to search, and to fit from a box.
SEARCHED, BOXED = (0.18, 0.39, 0.2), (0.96, 0.18, 0.14)
DISAGREEMENT = 0.9  # of the teacher's with people, as the stages average some of its noise away
CARDS = 0.18  # the share of the boxed faces that get a card in front
RESOLUTIONS = 7, 10, 14, 20, 28, 40, 56
# By scheme: the order in which the stages run, and the move after which the next is skipped. Both were chosen on the
# training splits of 300-W and MUCT, where they add up to 1% to the error of running them all.
ORDER = {"ibug68": (0, 1, 2, 3, 4, 5, 5, 6), "muct76": range(7)}
SETTLED = {"ibug68": 0.7, "muct76": 1.0}
PRACTICE = 122 * 2048
# The defaults make up for having few images, with disturbances that only blur what so many can teach.
STAGE_SETTINGS = CascadeSettings(
    stretch=0.03,
    patch_turn=0.02,
    covered_share=0.02,
    novelty=0,
    fresh_error=0.5,
    fresh_warp=0.35,
    fresh_variation=2,
    longest_move=math.inf,
    longest_fresh=math.inf,
    most_variation=1,
    epochs=1,
    learning_rate=3e-3,
    loss_smoothing=0.05,
)


def report(done: str) -> None:
    print(f"{time.process_time():5.0f} CPU s: {done}", flush=True)


def learn_stages(examples: Examples, practice: int) -> list[Stage]:
    """From all but the held-out fold, so that one set of stages serves as the model and as its test."""
    known = examples.known & ~examples.held_out[:, None]
    whole = dataclasses.replace(examples, known=known, absent=~known, folds=np.zeros_like(examples.folds))
    descriptors = [OrientedDescriptor(examples.shape_model.mean, resolution) for resolution in RESOLUTIONS]
    learned = network_stages(whole, descriptors, practice, np.random.default_rng(0), lambda *_: None, STAGE_SETTINGS)
    stages = [dataclasses.replace(stage, settled=SETTLED[examples.scheme.name]) for (stage,) in learned]
    return [stages[k] for k in ORDER[examples.scheme.name]]


def learn_linear_confidence(examples: Examples, stages: list[Stage], found: np.ndarray) -> ConfidenceModel:
    """The usual confidence model, from the held-out fits.

    Confidence is about where a person would put a point, so the labels get as much noise as people's marks have.
    """
    rng, held = np.random.default_rng(0), examples.held_out
    deviations = DISAGREEMENT * stored(f"{examples.scheme.name}_disagreement") * examples.sizes[:, None, None]
    examples = dataclasses.replace(examples, shapes=rng.normal(examples.shapes, deviations))
    errors = np.linalg.norm(found - examples.labels[held], axis=2) / examples.sizes[held, None]
    return learn_confidence(examples, [stages, stages], [], errors[~examples.hidden[held]], rng).models[-1]


def build(examples: Examples, placement: Placement, stages: list[Stage], backgrounds: Sequence[Picture]) -> asm.Model:
    """The rest of a model. It does what `train` does, but with far more pictures to detect and score."""
    rng, held, shape_model = np.random.default_rng(0), np.flatnonzero(examples.held_out), examples.shape_model
    run = Stages(stages, shape_model).run
    found = np.array([run(View(examples.pyramids[i]), examples.starts[i]) for i in held])
    errors = np.where(examples.hidden[held], np.nan, np.linalg.norm(found - examples.labels[held], axis=2))

    linear = detection.linear_detector(examples, backgrounds, rng)
    report("the detector's templates and corrections")
    searched = thread_map(
        lambda picture: (picture, picture.proposals(linear.scanner).poses),
        pictures(examples, backgrounds, SEARCHED, rng),
    )
    faces = pictures(examples, backgrounds, (1, 0, 0), rng)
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
        training=record(
            len(examples.dataset), float(np.nanmean(errors)), float(np.nanmean(errors / examples.sizes[held, None]))
        ),
        restarts=12,
        refit_below=0.9,
    )
    report("the confidence of the points")
    trials = confidence.proposed_trials(model, searched, 2)
    trials += [
        confidence.boxed_trial(model, picture, rng) for picture in pictures(examples, backgrounds, BOXED, rng, CARDS)
    ]
    return confidence.scored_by(model, confidence.learn_network(*confidence.outcomes(model, trials), rng))


def record(shapes: int, error: float, relative: float) -> TrainingRecord:
    return TrainingRecord(
        method="cascade",
        options={"finest": RESOLUTIONS[-1], "practice": PRACTICE, "network": True, "restarts": 12},
        shapes=shapes,
        seed=0,
        rotation=None,
        mirrored=True,
        version=asm.__version__,
        held_out_error=error,
        held_out_relative=relative,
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
    seeds = np.random.default_rng(1).spawn(round(share * BACKGROUNDS))
    backgrounds = thread_map(lambda rng: faceless(paths, rng), seeds)
    report(f"{len(photos)} pictures of {len(set(faces))} faces")
    for name, scheme in MODELS.items():
        examples, placement = examples_of(photos, faces, asm.Scheme.load(scheme))
        stages = learn_stages(examples, round(share * PRACTICE))
        report(f"the stages of {name}")
        model = build(examples, placement, stages, backgrounds)
        model.save(cache / f"{name}.asm")
        report(f"{cache / name}.asm, with a held-out error of {model.training.held_out_relative:.2%} of the radius")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("fairface", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--share", type=float, default=1.0, help="of the images and the practice, for a trial")
    main(**vars(parser.parse_args()))
