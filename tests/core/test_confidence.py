"""A wrong fit is never ok: other sides, parts, look-alikes, absent points, and what training says to expect."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from drawn import background, draw_fish, drawn_dataset, fish_shape
from hypothesis import given
from hypothesis import strategies as st

import activeshape as asm
from activeshape.geometry import radius, transform
from activeshape.geometry.sides import reflected
from activeshape.model.protocols import Assessment
from activeshape.model.selection import Policy, select

FISH, UNSEEN = drawn_dataset(16), drawn_dataset(8, seed=1)


def error(fit, shape):
    return np.nanmean(np.linalg.norm(fit.points - shape, axis=1)) / radius(shape)


def in_mirror(dataset, which=None):
    """With these entries, or all, flipped."""
    images, shapes = [dataset.image(i) for i in range(len(dataset))], dataset.shapes.copy()
    for i in range(len(dataset)) if which is None else which:
        images[i], shapes[i, :, 0] = images[i][:, ::-1].copy(), images[i].shape[1] - 1 - shapes[i, :, 0]
    return replace(dataset, sources=images, shapes=shapes)


def test_a_mirror_image_is_not_ok_and_the_reason_says_so(drawn_model):
    others = in_mirror(UNSEEN)
    for image, shape in zip(others.sources, others.shapes, strict=True):
        assert drawn_model.locate(image) == []
        for fit in drawn_model.fit(image), drawn_model.fit(image, box=(*shape.min(0), *np.ptp(shape, axis=0))):
            assert not fit.ok
            assert fit.score < 0.5
            assert "mirror image" in fit.reason


@pytest.fixture(scope="module", params=["marked", "asked"])
def two_sided(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("sides") / "fish.asm"
    if request.param == "marked":
        asm.train(in_mirror(FISH, [0, 3, 4, 9, 15]), "cascade").save(path)
    else:
        asm.train(FISH, "cascade", both_sides=True).save(path)
    return asm.load_model(path)


@pytest.mark.parametrize("mirrored", [False, True])
def test_one_model_locates_both_sides_and_says_which(two_sided, mirrored):
    assert two_sided.both_sides
    assert two_sided.training.slips == ()
    fish = in_mirror(UNSEEN) if mirrored else UNSEEN
    image, shape = fish.image(2), fish.shapes[2]
    fits = [
        *two_sided.locate(image),
        two_sided.fit(image),
        two_sided.fit(image, box=(*shape.min(0), *np.ptp(shape, axis=0))),
        two_sided.fit(image, start=shape + 4),
        two_sided.fit(image, pinned={0: shape[0], 4: shape[4]}),
        two_sided.refine(image, shape + 1, pinned={2: shape[2]}),
    ]
    assert [(fit.ok, fit.mirrored, error(fit, shape) < 0.03) for fit in fits] == [(True, mirrored, True)] * 6
    assert fits[-1][2].tolist() == shape[2].tolist()
    assert error(replace(fits[0], points=two_sided.plausible(fits[0])), shape) < 0.05
    assert abs(two_sided.pose(shape)[0]) == pytest.approx(radius(shape), rel=0.02)


def test_both_sides_in_one_image(two_sided):
    image = np.hstack([UNSEEN.image(0), in_mirror(UNSEEN).image(1)])
    assert sorted((fit.points[0, 0] > 240, fit.mirrored) for fit in two_sided.locate(image)) == [(0, 0), (1, 1)]


@given(st.lists(st.integers(0, 15), max_size=7, unique=True))
def test_the_sides_of_shapes_are_told_apart(which):
    assert np.flatnonzero(reflected(in_mirror(FISH, which).shapes)).tolist() == sorted(which)


def test_a_swinging_part_makes_no_second_side():
    tips = np.exp(1j * np.linspace(0, 6, 30))
    shapes = np.array([[(0, 0), (1, 0), (1.2, 0.05), (tip.real, tip.imag)] for tip in tips]) * 50
    assert not reflected(shapes).any()


def test_a_slide_with_five_gives_five_though_every_training_image_had_one(drawn_model):
    rng = np.random.default_rng(0)
    image = background(rng, 720, 420)
    shapes = [fish_shape(rng, centre) for centre in ((100, 80), (350, 110), (600, 90), (200, 330), (560, 320))]
    for shape in shapes:
        draw_fish(image, shape)
    fits = drawn_model.locate(image)
    assert len(fits) == 5
    assert all(min(error(fit, shape) for fit in fits) < 0.05 for shape in shapes)


def test_a_part_that_resembles_the_whole_is_not_another_object():
    def with_young(count, seed):
        fish, rng = drawn_dataset(count, seed), np.random.default_rng(seed)
        for image, shape in zip(fish.sources, fish.shapes, strict=True):
            young = fish_shape(rng, shape[7] + (10, 32), 21)
            cv2.fillPoly(image, [young[:8].round().astype(np.int32)], 190, cv2.LINE_AA)
        return fish

    model, unseen = asm.train(with_young(16, 0), "cascade"), with_young(12, 1)
    assert [len(model.locate(image)) for image in unseen.sources] == [1] * 12


def test_objects_that_nobody_marked_are_not_learned_as_mistakes():
    extra = drawn_dataset(16, seed=2)
    wide = replace(FISH, sources=[np.hstack([a, b, b]) for a, b in zip(FISH.sources, extra.sources, strict=True)])
    model = asm.train(wide, "cascade")
    assert len(model.locate(np.hstack(UNSEEN.sources[:3]))) == 3
    assert "mark those too" in model.training.advice


class Still:
    resolution, point_count = 20, 9

    def run(self, view, points, pins, steps):
        return points


def scripted(centre, size, score):
    return asm.Fit(fish_shape(np.random.default_rng(0), centre, size), np.ones(9), score, True, "", FISH.scheme)


def objects(candidates, **policy):
    return [fit for fit in select(candidates, Policy(**policy)) if fit.ok]


def test_a_sure_fit_is_preferred_to_a_large_doubtful_one():
    large, sure, smaller = scripted((500, 0), 90, 0.6), scripted((0, 0), 30, 0.97), scripted((0, 500), 20, 0.999)
    assert objects([large, sure, smaller], max_objects=1) == [sure]
    assert objects([smaller, large, sure]) == [large, sure, smaller]
    assert objects([scripted((5, 0), 60, 0.7), sure]) == [sure]


def test_a_second_object_or_an_unusual_place_needs_more_evidence(drawn_model):
    first, policy = scripted((120, 100), 40, 0.999), {"prior": drawn_model.prior, "size": (240, 200)}
    assert [len(objects([first, scripted((500, 100), 40, score)], **policy)) for score in (0.98, 0.998)] == [1, 2]
    assert [len(objects([scripted(centre, 40, 0.8)], **policy)) for centre in ((120, 100), (30, 30))] == [1, 0]


@given(
    st.lists(st.tuples(st.integers(0, 400), st.integers(10, 60), st.floats(0.5, 1), st.booleans()), max_size=8),
    st.integers(1, 4),
)
def test_every_candidate_is_kept_or_has_a_reason(drawn_model, drawn, most):
    candidates = [replace(scripted((x, 100), size, score), mirrored=side) for x, size, score, side in drawn]
    fits = select(candidates, Policy((240, 200), drawn_model.prior, False, most, smallest=15))
    assert sorted(id(fit.points) for fit in fits) == sorted(id(fit.points) for fit in candidates)
    assert [fit.ok for fit in fits] == sorted((not fit.reason for fit in fits), reverse=True)
    kept = [fit for fit in fits if fit.ok]
    assert len(kept) <= most and all(radius(fit.points) >= 15 and not fit.mirrored for fit in kept)
    assert objects(kept) == kept


def test_the_dropped_candidates_say_why_nothing_was_found(drawn_model):
    mirror_image, empty = drawn_model.candidates([in_mirror(UNSEEN).image(0), background(np.random.default_rng(0))])
    assert "mirror image" in mirror_image[0].reason and empty[0].reason
    assert not any(fit.ok for fit in mirror_image + empty)


class PrefersUpsideDown:
    resolution, point_count, tolerance = 20, 9, 0.1

    def assess(self, view, points):
        return Assessment(np.ones(9), 0.999 if points[0, 0] > points[4, 0] else 0.9, "")


def test_a_fit_that_is_not_sure_is_tried_upside_down(drawn_model):
    model = replace(drawn_model, confidence_model=PrefersUpsideDown(), stages=(Still(),), prior=None, mirror_below=0)
    for fit in model.fit(UNSEEN.image(0)), model.fit(UNSEEN.image(0), start=UNSEEN.shapes[0]):
        assert fit.score == 0.999 and fit.points[0, 0] > fit.points[4, 0]


@pytest.mark.parametrize("count", [2, 3])
def test_good_fits_are_ok_from_very_few_images(count):
    model = asm.train(FISH.subset(range(count)), "cascade")
    assert [len(model.locate(image)) for image in UNSEEN.sources] == [1] * len(UNSEEN)


def test_a_point_that_is_often_lacking_is_predicted_absent():
    def some_blind(count, seed):
        fish = drawn_dataset(count, seed)
        shapes = fish.shapes.copy()
        for image, shape in list(zip(fish.sources, shapes, strict=True))[::2]:
            cv2.circle(image, shape[8].round().astype(int).tolist(), 8, 190, -1)
            shape[8] = np.nan
        return replace(fish, shapes=shapes)

    model, unseen = asm.train(some_blind(20, 0), "cascade"), some_blind(8, 1)
    fits = [model.fit(image) for image in unseen.sources]
    assert all(fit.ok for fit in fits)
    assert [fit.absent for fit in fits] == [(8,), ()] * 4
    assert max(fit.confidence[8] for fit in fits[::2]) < 0.5 < min(fit.confidence[8] for fit in fits[1::2])
    assert np.isnan(fits[0].present_points[8]).all()
    assert model.fit(unseen.image(0), pinned={8: fits[0][8]}).absent == ()


def test_the_record_says_what_locate_will_do(drawn_model):
    record = drawn_model.training
    assert (record.held_out_objects, record.held_out_found, record.held_out_wrong, record.advice) == (16, 1, 0, "")
    assert record.outlook.endswith("16 of 16 found, with no wrong fit.")
    assert "16 images" in record.basis and "from 80% to 100%" in record.basis


def test_a_model_that_cannot_work_says_so_and_finds_nothing():
    rng = np.random.default_rng(0)
    shapes = [fish_shape(rng, rng.uniform(70, (170, 130))) for _ in range(16)]
    model = asm.train(asm.Dataset.from_arrays([background(rng) for _ in shapes], shapes), "cascade")
    assert model.training.held_out_found < 0.3
    assert model.training.advice
    assert sum(len(model.locate(background(rng))) for _ in range(20)) <= 1


@pytest.mark.parametrize("degrees", [45, 90, 135, 180, -100])
def test_a_wider_rotation_can_be_asked_of_any_model(drawn_model, degrees):
    matrix = cv2.getRotationMatrix2D((120, 100), degrees, 1)
    image = cv2.warpAffine(UNSEEN.image(0), matrix, (240, 200), borderMode=cv2.BORDER_REPLICATE)
    [fit] = drawn_model.locate(image, rotation=180)
    assert error(fit, transform(UNSEEN.shapes[0], matrix)) < 0.04


def test_the_smallest_size_can_be_lowered_and_raised(drawn_model):
    rng = np.random.default_rng(0)
    image = background(rng, 300, 200)
    for centre, size in ((90, 100), 40), ((240, 60), 12):
        draw_fish(image, fish_shape(rng, centre, size))
    assert [len(drawn_model.locate(image, min_size=size)) for size in (25, 80, 200)] == [2, 1, 0]


@pytest.mark.parametrize(("name", "count"), [("wings", 39), ("hands", 30), ("skulls", 20)])
def test_real_objects_are_found_and_their_mirror_images_are_not(data, name, count):
    training, test = (asm.read_dataset(data / name / "index.csv", only=split) for split in ("train", "test"))
    model = asm.train(training.subset(range(count)), "cascade")
    for i in range(10):
        [fit] = model.locate(test.image(i))
        assert error(fit, test.shapes[i]) < 0.1
        assert model.locate(test.image(i)[:, ::-1]) == []


def test_the_held_out_figures_are_those_of_locate(monkeypatch):
    monkeypatch.setattr("activeshape.model.locating.select", lambda fits, _: [replace(fits[0], ok=False)])
    assert asm.train(FISH.subset(range(6)), "cascade").training.held_out_found == 0
