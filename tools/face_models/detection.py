"""The face detector: the usual one, with a network that learns from its own proposals (hard negative mining)."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from scenes import Picture, pictures
from templates import learn_templates

from activeshape.geometry import pose
from activeshape.learners.common.examples import Examples
from activeshape.learners.detection.classifier import Classifier
from activeshape.learners.detection.detector import HogDetector
from activeshape.learners.detection.scanner import ODDS_SPAN, PoseCorrection, moved, moves_between
from activeshape.learners.detection.settings import DetectorSettings
from activeshape.learners.detection.training import learn_detectors

SETTINGS = DetectorSettings(
    most_windows=30_000,
    off_object=0.35,
    classifier_from=10**9,
    steps=14_000,
    minibatch=192,
    learning_rate=3e-3,
    weight_decay=0.15,
    mixup=0.2,
)
ON_FACE = 0.22  # the largest move from a proposal to a face that it is on. One past `off_object` is on none
MUCH_COVERED = 0.7  # the share of a face's points that can be seen
LENIENCE = 0.15  # added to the corrections' scores, which would drop one masked face in seventy
MOST_FAILURES = 5
SCORE_AT_EVEN_ODDS, ODDS_A_UNIT = 0.64, 25.0  # how the classifier's log odds become a proposal's score


def linear_detector(examples: Examples, backgrounds: Sequence[Picture], rng: np.random.Generator) -> HogDetector:
    whole = dataclasses.replace(examples, folds=np.zeros_like(examples.folds))
    (detector,) = learn_detectors(whole, 30, rng, SETTINGS)
    faces, faceless = (pictures(examples, backgrounds, shares, rng) for shares in ((0.45, 0, 0), (0, 0, 0.045)))
    faces += [face for face in faces if face.visible.mean() < MUCH_COVERED]  # they are the hardest, so they count twice
    scanner = learn_templates(detector.scanner, detector.mean, faces, faceless, rng)
    lenient = (
        dataclasses.replace(each, bias=each.bias + np.float32([0, 0, 0, 0, LENIENCE])) for each in scanner.corrections
    )
    scanner = dataclasses.replace(scanner, corrections=tuple(lenient))
    return dataclasses.replace(detector, scanner=scanner, most_failures=MOST_FAILURES)


def mined_windows(
    detector: HogDetector,
    faces: Sequence[Picture],
    searched: Sequence[tuple[Picture, np.ndarray]],
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Windows on faces, and on anything else: from the poses proposed in some pictures, and the true ones in others."""
    look, right, wrong = detector.scanner.corrections[-1].look, [], []
    for face in faces:
        truth = np.hstack(pose(detector.mean, face.shape))[None]
        right.append(look(face.pyramid, moved(truth, rng.normal(0, 0.04, (1, 4)))))
    for picture, poses in searched:
        if picture.shape is None:
            wrong.append(look(picture.pyramid, poses))
        else:
            moves = abs(moves_between(poses, np.hstack(pose(detector.mean, picture.shape)))).max(1)
            right.append(look(picture.pyramid, poses[moves < ON_FACE][:2]))
            wrong.append(look(picture.pyramid, poses[moves > SETTINGS.off_object]))
    return np.concatenate(right), np.concatenate(wrong)


def with_network(detector: HogDetector, network: Classifier) -> HogDetector:
    scanner = dataclasses.replace(
        detector.scanner, classifier=_as_sole_score(network, detector.scanner.corrections[-1])
    )
    return dataclasses.replace(detector, scanner=scanner, tries_faint=True)


def _as_sole_score(network: Classifier, last: PoseCorrection) -> Classifier:
    """A scanner averages its classifier's score with a linear one, which is low on every profile and mask.

    So one more unit, which is always on, takes that out again.
    """
    always_on = 10
    offset = 2 * SCORE_AT_EVEN_ODDS - 0.5
    return Classifier(
        np.c_[network.weights, -last.weights[:, 4], np.zeros(len(network.weights))].astype(np.float32),
        np.float32([*network.biases, always_on - last.bias[4], 1]),
        np.float32(ODDS_SPAN * np.r_[2 * network.output_weights / ODDS_A_UNIT, 1, offset - always_on]),
    )
