from dataclasses import replace

import numpy as np
import pytest
from drawn import drawn_dataset
from PIL import Image

import activeshape as asm
from activeshape.images import page_of
from activeshape.learners.cascade.recipe import Cascade
from activeshape.training.auditing.repeats import originals_of
from activeshape.training.preparing import prepare

FISH = drawn_dataset(3)
RESTING, OTHER = FISH.shapes[:2]


def labels(*rows):
    sources = [page_of(video, frame) for video, frame, _ in rows]
    return asm.Dataset(sources, np.array([shape for *_, shape in rows]), FISH.scheme)


def test_a_frame_repeats_only_if_nothing_in_it_has_moved():
    one_point_moved = RESTING + 10 * np.eye(9, 2, -8)
    dataset = labels(
        ("a.mp4", 0, RESTING),
        ("a.mp4", 1, RESTING + 0.3),
        ("a.mp4", 2, one_point_moved),
        ("a.mp4", 3, RESTING),
        ("a.mp4", 3, OTHER),
        ("b.mp4", 0, RESTING),
    )
    assert originals_of(dataset).tolist() == [0, 0, 2, 3, 4, 5]


def test_a_label_does_not_repeat_a_prediction_or_another_photograph():
    dataset = labels(("a.mp4", 0, RESTING), ("a.mp4", 1, RESTING))
    assert originals_of(replace(dataset, confidence=[[0.9] * 9, [np.nan] * 9])).tolist() == [0, 1]
    assert originals_of(asm.Dataset.from_arrays([FISH.image(0)] * 2, [RESTING] * 2)).tolist() == [0, 1]


def test_the_frames_of_a_rest_share_one_weight_and_one_fold(tmp_path):
    order = [0, 0, 0, 1, 2]
    first, *others = (Image.fromarray(FISH.image(i)) for i in order)
    first.save(stack := tmp_path / "a.tif", save_all=True, append_images=others)
    dataset = labels(*((stack, page, FISH.shapes[i]) for page, i in enumerate(order)))
    examples, _ = prepare(dataset, Cascade(), False, np.zeros(5, bool), lambda *_: None)
    assert examples.weights == pytest.approx([1 / 3, 1 / 3, 1 / 3, 1, 1])
    assert len(set(examples.folds[:3])) == 1 and len(set(examples.folds)) == 3
