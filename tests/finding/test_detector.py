from dataclasses import replace

import cv2
import numpy as np
import pytest
from drawn import background, draw_fish, drawn_dataset, fish_shape
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import activeshape as asm
from activeshape.geometry import radius
from activeshape.images import read_reduced
from activeshape.learners.detection.scanner import moved, moves_between
from activeshape.learners.detection.sweep import Sweep
from activeshape.model import scene as scene_module


def scene(*fish, size=(640, 480), seed=0):
    """An image with a fish for each (centre, radius, degrees), and their shapes."""
    rng = np.random.default_rng(seed)
    image, shapes = background(rng, *size), [fish_shape(rng, *each) for each in fish]
    for shape in shapes:
        draw_fish(image, shape)
    return image, shapes


def error(fit, shape):
    assert fit.ok
    return np.linalg.norm(fit.points - shape, axis=1).mean() / radius(shape)


@given(st.lists(st.floats(-0.9, 0.9), min_size=4, max_size=4))
def test_a_move_can_be_read_back(move):
    poses = np.array([[30 - 20j, 100 + 50j]])
    assert moves_between(poses, moved(poses, np.array([move])))[0] == pytest.approx(move, abs=1e-9)


@pytest.mark.parametrize("size", [21, 40, 78])
@pytest.mark.parametrize("degrees", [-29, 0, 29])
def test_finds_it_anywhere_at_half_to_twice_the_size(drawn_model, size, degrees):
    image, [shape] = scene((np.random.default_rng(size + degrees + 9).uniform(130, (510, 350)), size, degrees))
    [fit] = drawn_model.locate(image)
    assert error(fit, shape) < 0.05
    assert error(drawn_model.fit(image), shape) < 0.05


@pytest.mark.parametrize("limit", [None, 1, 2, 9])
def test_several_come_once_each_and_largest_first(drawn_model, limit):
    image, shapes = scene(((450, 330), 70, 10), ((130, 100), 45, -15), ((130, 380), 30, 0), ((500, 70), 23, 20))
    fits = drawn_model.locate(image, max_objects=limit)
    assert all(error(fit, shape) < 0.05 for fit, shape in zip(fits, shapes[:limit], strict=True))


def test_neighbours_that_nearly_touch_are_both_found(drawn_model):
    image, shapes = scene(((300, 200), 42, 0), ((300, 272), 38, 0))
    assert all(error(fit, shape) < 0.06 for fit, shape in zip(drawn_model.locate(image), shapes, strict=True))


def test_a_shoal_across_several_tiles_is_found_whole(drawn_model):
    image, shapes = scene(*(((x, y), 24, 0) for x in range(60, 2000, 117) for y in (60, 170)), size=(2000, 240))
    fits = drawn_model.locate(image)
    assert len(fits) == len(shapes)
    assert all(min(error(fit, shape) for fit in fits) < 0.06 for shape in shapes)


@pytest.mark.parametrize("scale", [0.4, 5])
def test_the_same_scene_at_another_resolution(drawn_model, scale):
    image, [shape] = scene(((120 * scale, 100 * scale), 40 * scale, 0), size=(int(240 * scale), int(200 * scale)))
    assert error(drawn_model.fit(image), shape) < 0.08


@pytest.mark.parametrize("shape", [(1, 1), (1, 700), (700, 2), (9, 9), (300, 400)])
@pytest.mark.parametrize("spread", [1, 256])
def test_blank_and_noisy_images_hold_nothing(drawn_model, shape, spread):
    image = np.random.default_rng(0).integers(0, spread, shape, np.uint8)
    assert drawn_model.locate(image) == []
    fit = drawn_model.fit(image)
    assert not fit.ok
    assert np.isfinite(fit.points).all()


@pytest.mark.parametrize("degrees", [60, 90, 180, -90])
def test_beyond_its_rotation_it_is_never_wrong_but_ok(drawn_model, degrees):
    for seed in range(5):
        image, [shape] = scene(((300, 240), 40, degrees), seed=seed)
        assert all(error(fit, shape) < 0.1 for fit in [*drawn_model.locate(image), drawn_model.fit(image)] if fit.ok)
    [fit] = drawn_model.locate(image, rotation=180)
    assert error(fit, shape) < 0.06


def finds_every_angle(model):
    scenes = [scene(((300, 240), 40, degrees)) for degrees in range(-180, 180, 35)]
    return all(error(model.fit(image), shape) < 0.06 for image, [shape] in scenes)


def test_any_rotation_by_option():
    assert finds_every_angle(asm.train(drawn_dataset(8), rotation=180))


def test_any_rotation_when_the_examples_have_it():
    images, shapes = zip(*(scene(((120, 120), 40, 45 * k), size=(240, 240), seed=k) for k in range(8)), strict=True)
    assert finds_every_angle(asm.train(asm.Dataset.from_arrays(images, np.concatenate(shapes))))


def test_one_example_is_enough():
    model = asm.train(drawn_dataset(1))
    for seed in range(5):
        image, [shape] = scene(((200 + 50 * seed, 300), 30 + 8 * seed, 10), seed=seed)
        assert error(model.fit(image), shape) < 0.12


@pytest.mark.parametrize("points", [[8], [0, 4], [0, 2, 4, 7]])
def test_shapes_of_very_few_points(points):
    fish = drawn_dataset(8)
    model = asm.train(asm.Dataset.from_arrays(fish.sources, fish.shapes[:, points]))
    image, [shape] = scene(((420, 130), 40, 0))
    assert np.linalg.norm(model.fit(image).points - shape[points], axis=1).max() < 4


@pytest.mark.parametrize("size", [400, 30])
def test_a_large_jpeg_is_decoded_no_finer_than_its_object_needs(drawn_model, tmp_path, monkeypatch, size):
    image, [shape] = scene(((1500, 1100), size, 5), size=(3001, 2003))
    Image.fromarray(image).save(tmp_path / "large.jpg", quality=95)
    steps = []
    monkeypatch.setattr(scene_module, "read_reduced", lambda path, step: steps.append(step) or read_reduced(path, step))
    [fit] = drawn_model.locate(tmp_path / "large.jpg", max_objects=1)
    assert len(steps) <= 2
    assert (min(steps) >= 2) == (size == 400)
    assert abs((fit.points - drawn_model.locate(image)[0].points).mean(0)).max() < 0.5
    assert error(fit, shape) < 0.05


@pytest.mark.parametrize(
    "damage",
    [
        lambda detector: replace(detector, radii=np.zeros(2)),
        lambda detector: replace(detector, detail=float("nan")),
        lambda detector: replace(detector, scanner=None),
        lambda detector: replace(detector.scanner, templates=detector.scanner.templates[:, :8].copy()),
        lambda detector: replace(detector.scanner, corrections=()),
        lambda detector: replace(detector.scanner, corrections=detector.scanner.corrections * 10),
        lambda detector: replace(detector.scanner.corrections[0], side=9),
    ],
)
def test_damaged_parts_are_refused(drawn_model, damage):
    with pytest.raises(asm.ActiveShapeError, match="expected"):
        damage(drawn_model.detector)


@pytest.fixture(scope="module")
def face(portrait):
    """The portrait, and the points of its one face."""
    image = asm.read_image(portrait)
    [fit] = asm.locate(image)
    return image, fit.points


def resized(face, width):
    image, points = face
    scale = width / np.ptp(points[:, 0])
    how = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=how), (points + 0.5) * scale - 0.5


def test_a_face_2000_pixels_wide_in_24_megapixels(face, tmp_path):
    image, points = resized(face, 2000)
    canvas = np.pad(image[700:4700, :6000], ((0, 0), (0, max(6000 - image.shape[1], 0))))
    Image.fromarray(canvas).save(tmp_path / "large.jpg")
    [fit] = asm.locate(tmp_path / "large.jpg")
    assert error(fit, points - (0, 700)) < 0.06


@pytest.mark.parametrize(("size", "width"), [((600, 800), 40), ((3000, 4000), 40), ((600, 800), 27)])
def test_a_group_of_small_faces(face, size, width):
    image, points = resized(face, width)
    canvas, corners = np.full(size, 90, np.uint8), [(x, y) for x in (11, 202, 405, 623) for y in (30, 333)]
    for x, y in corners:
        canvas[y : y + image.shape[0], x : x + image.shape[1]] = image
    fits = asm.locate(canvas)
    assert len(fits) == len(corners)
    assert all(min(error(fit, points + corner) for fit in fits) < 0.12 for corner in corners)


@pytest.mark.parametrize(("width", "min_size", "finest"), [(200, None, 16), (60, None, 10.6), (60, 40, 14.8)])
def test_only_a_small_face_leads_to_a_search_for_smaller_ones(face, monkeypatch, width, min_size, finest):
    scanned, scan = [], Sweep.scan
    monkeypatch.setattr(Sweep, "scan", lambda self, radii, last: scanned.extend(radii) or scan(self, radii, last))
    assert len(asm.locate(resized(face, width)[0], min_size=min_size)) == 1
    assert min(scanned) == pytest.approx(finest, abs=0.1)


def test_a_small_face_is_found_beside_one_that_is_thirty_times_as_wide(face):
    close, far = resized(face, 1700)[0][:3600, :3600].copy(), resized(face, 56)[0]
    close[: len(far), : far.shape[1]] = far
    assert len(asm.locate(close)) == 2


@pytest.mark.parametrize("degrees", [-30, 30, 60, 90, 180])
def test_a_turned_face_is_right_or_not_found(face, degrees):
    image, points = face
    matrix = cv2.getRotationMatrix2D(tuple(points.mean(0)), degrees, 1)
    turned = cv2.warpAffine(image, matrix, image.shape[::-1])
    [searched] = asm.locate(turned, rotation=None if abs(degrees) <= 30 else 180)
    fits = [searched, *asm.locate(turned)]
    assert all(error(fit, points @ matrix[:, :2].T + matrix[:, 2]) < 0.1 for fit in fits)


def test_a_small_face_behind_a_large_one_is_found_in_a_large_photo(face):
    (large, near), (small, far) = resized(face, 600), resized(face, 45)
    canvas = np.full((2400, 3200), 90, np.uint8)
    canvas[: large.shape[0], : large.shape[1]] = large[:2400]
    canvas[300 : 300 + small.shape[0], 2800 : 2800 + small.shape[1]] = small
    first, second = asm.locate(canvas)
    assert error(first, near) < 0.06 and error(second, far + np.array([2800, 300])) < 0.12


def test_the_same_face_is_found_whichever_sizes_are_scanned_first(face):
    for width in np.geomspace(60, 480, 25):
        image, points = resized(face, width)
        [fit] = asm.locate(np.pad(image, ((0, 300), (0, 400))), max_objects=1)
        assert error(fit, points) < 0.1
