from dataclasses import replace

import cv2
import numpy as np
import pytest
from drawn import background, draw_fish, fish_shape
from films import FISH, OTHER, film, ids_along, marked

import activeshape as asm
from activeshape._core.kernels import pyramid
from activeshape.learners.confidence import confidence
from activeshape.model.accuracy import ErrorModel
from activeshape.model.protocols import Assessment
from activeshape.model.tracking import observing

CENTRE = np.array([240, 150])


@pytest.fixture
def track(drawn_model):
    def tracked(scenes, noise=4, **options):
        tracker = asm.Tracker(drawn_model, **options)
        return [tracker.update(frame) for frame in film(scenes, noise)]

    return tracked


def errors(frames, scenes):
    return np.array([fits[0].points - shapes[0] for fits, shapes in zip(frames, scenes, strict=True)])


def test_an_empty_still_scene_is_seldom_searched_but_an_arrival_is_seen_at_once(track, monkeypatch):
    searches, locate = [], asm.Model.candidates
    monkeypatch.setattr(asm.Model, "candidates", lambda *given, **more: searches.append(1) or locate(*given, **more))
    frames = track([[]] * 13 + [[FISH]], search_every=10)
    assert (len(searches), list(map(len, frames))) == (3, [0] * 13 + [1])


def test_a_score_that_is_too_low_to_begin_a_track_can_keep_one(drawn_model, monkeypatch):
    tracker, kind, counts = asm.Tracker(drawn_model), type(drawn_model.confidence_model), []
    assess, scores = kind.assess_after, [0.3, 0.99, 0.3, 0.3, 0.2, 0.3]

    def capped(*given):
        points, real = assess(*given)
        return points, Assessment.of(real.confidence, min(real.score, scores[len(counts)]), 0, ())

    monkeypatch.setattr(kind, "assess_after", capped)
    for frame in film([[FISH + 3 * number] for number in range(6)], 4):
        counts.append(len(tracker.update(frame)))
    assert counts == [0, 1, 1, 1, 0, 0]


@pytest.fixture
def calls(monkeypatch):
    """The names of the compiled calls that read an object's pixels, as they are made."""
    made = []
    for module, name in (pyramid, "_cut"), (observing, "observe"), (confidence, "fit"), (confidence, "fit_and_observe"):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given, name=name, real=real: made.append(name) or real(*given))
    return made


@pytest.mark.parametrize("name", ["face", "face68"])
def test_a_fit_and_a_tracked_frame_each_read_the_image_in_one_compiled_call(name, portrait, request):
    image, tracker = asm.read_image(portrait), asm.Tracker(name, max_objects=1)
    start = tracker.update(image)[0].points
    tracker.update(image)  # so that all is compiled before it is replaced
    calls = request.getfixturevalue("calls")
    assert list(tracker.update(np.roll(image, 2, 1))) == [0] and calls == ["fit_and_observe"]
    assert tracker.model.fit(image, start=start).ok and calls[1:] == ["fit"]


def test_an_object_is_observed_the_same_in_the_call_of_its_fit_and_after_it(track, monkeypatch):
    scenes = [[FISH + 1.3 * frame] for frame in range(8)]
    together = errors(track(scenes), scenes)
    monkeypatch.setattr(observing.Watch, "left", property(lambda _: None, lambda *_: None), raising=False)
    assert errors(track(scenes), scenes) == pytest.approx(together, abs=0.02)


def test_face68_follows_what_face_does(portrait):
    frames = [np.roll(asm.read_image(portrait), 3 * shift, 1) for shift in range(4)]
    face, face68 = ([*map(asm.Tracker(name).update, frames)][-1][0] for name in ("face", "face68"))
    assert face68.points == pytest.approx(asm.load_model("face68").readout.outward @ face.points)
    assert (face68.score, face68.scheme.name) == (face.score, "ibug68")


def test_following_does_not_raise_the_low_score_of_a_fit_that_is_ok(drawn_model):
    doubting = replace(drawn_model, error_model=ErrorModel(np.repeat([-9.0, 9.0], [3, 6]), limit=0.1))
    tracker = asm.Tracker(doubting)
    scores = [tracker.update(frame)[0].score for frame in film([[FISH]] * 3, 4)]
    assert scores == pytest.approx([0.35] * 3)


def test_points_are_steadier_than_single_fits(track):
    scenes = [[FISH]] * 40
    steady, raw = (errors(track(scenes, 8, steady=steady), scenes)[10:].std(0).mean() for steady in (True, False))
    assert steady < 0.6 * raw


@pytest.mark.parametrize("speed", [0.25, 5])
def test_steady_points_do_not_lag(track, speed):
    scenes = [[FISH + np.array([speed * frame, 0])] for frame in range(40)]
    steady, raw = (errors(track(scenes, steady=steady), scenes)[10:, :, 0].mean() for steady in (True, False))
    assert abs(steady - raw) < 0.25


def test_a_part_that_moves_by_itself_is_followed(track):
    flick = np.zeros_like(FISH)
    flick[4, 1] = 1
    scenes = [[FISH + flick * 3 * np.sin(frame / 3)] for frame in range(30)]
    steady, raw = (np.abs(errors(track(scenes, steady=steady), scenes)[:, 4]).mean() for steady in (True, False))
    assert steady < raw + 0.25


@pytest.mark.parametrize("jump", [2, 12, 40, 290])
def test_after_a_sudden_move_the_id_and_the_error_are_as_before(track, jump):
    scenes = [[FISH]] * 8 + [[FISH + np.array([jump, jump / 3])]] * 3
    frames = track(scenes)
    distances = np.linalg.norm(errors(frames, scenes), axis=2).mean(1)
    assert all(list(fits) == [0] for fits in frames)
    assert distances[-2] < distances[:8].mean() + 0.3


def test_a_hidden_object_is_not_reported_and_comes_back_under_its_id(track):
    frames = track([[FISH]] * 3 + [[]] * 6 + [[FISH + 15]] * 2)
    assert [list(fits) for fits in frames] == [[0]] * 3 + [[]] * 6 + [[0]] * 2


@pytest.mark.parametrize(("returning", "patience"), [(FISH, 2), (OTHER, 90)], ids=["too late", "too far"])
def test_otherwise_it_is_a_new_object(track, returning, patience):
    assert list(track([[FISH]] * 2 + [[]] * 4 + [[returning]], patience=patience)[-1]) == [1]


def test_an_arrival_gets_the_next_id_and_keeps_it_when_the_first_leaves(track):
    frames = track([[FISH]] * 2 + [[FISH, OTHER]] * 6 + [[OTHER]] * 2)
    assert [list(frames[index]) for index in (1, 7, 8, 9)] == [[0], [0, 1], [1], [1]]
    assert np.abs(frames[-1][1].points - OTHER).mean() < 1.5


def test_objects_that_pass_each_other_keep_their_ids(track):
    steps = [np.array([8 * frame, 0]) for frame in range(36)]
    last = track([[FISH + step, OTHER - step] for step in steps])[-1]
    assert list(last) == [0, 1]
    assert np.abs(last[0].points - FISH - steps[-1]).mean() < 1.5


def test_max_objects_stays_with_the_object_that_it_has(track):
    frames = track([[OTHER]] * 2 + [[FISH, OTHER]] * 8, max_objects=1)
    assert all(list(fits) == [0] for fits in frames)
    assert np.abs(frames[-1][0].points - OTHER).mean() < 1.5


def test_an_object_may_leave_by_the_edge(track):
    frames = track([[FISH - np.array([6 * frame, 0])] for frame in range(32)])
    assert list(frames[4]) == [0]
    assert frames[-1] == {}


def test_the_caller_may_reuse_the_frame_and_edit_the_points(drawn_model, track):
    scenes = [[FISH + frame] for frame in range(5)]
    tracker, buffer, points = asm.Tracker(drawn_model), np.empty((300, 480), np.uint8), []
    for frame in film(scenes):
        buffer[:] = frame
        fit = tracker.update(buffer)[0]
        points.append(fit.points.copy())
        fit.points[:] = 0
    assert np.array_equal(points, [fits[0].points for fits in track(scenes)])


def test_impossible_options_are_refused(drawn_model):
    with pytest.raises(asm.ActiveShapeError, match="search_every"):
        asm.Tracker(drawn_model, search_every=0)


def test_one_that_was_passed_over_does_not_inherit_an_id(drawn_model):
    frames = list(film([[FISH, OTHER]] * 2 + [[OTHER]]))
    for frame in frames:
        frame[200:, 330:] //= 2  # in a shadow, so that it looks different
    tracker = asm.Tracker(drawn_model, max_objects=1)
    assert [list(tracker.update(frame)) for frame in frames] == [[0], [0], [1]]


def test_colour_frames_give_the_points_of_grey_ones(drawn_model, track):
    scenes = [[FISH + np.array([shift, 0])] for shift in (0, 1, 2, 3, 40, 41, 300, 301)]
    tracker = asm.Tracker(drawn_model)
    colour = [tracker.update(np.dstack([frame] * 3)) for frame in film(scenes)]
    assert np.allclose(errors(colour, scenes), errors(track(scenes), scenes), atol=1e-6)


def test_no_point_wanders_off_in_a_long_run(track):
    scenes = [[FISH + np.array([2 * frame, 0])] for frame in range(100)]
    assert np.abs(errors(track(scenes, 10), scenes)).max() < 5


@pytest.mark.parametrize("seed", range(12))
def test_objects_keep_their_ids_when_one_passes_behind_the_other(track, seed):
    rng = np.random.default_rng(seed)
    fish = [fish_shape(rng, rng.normal((240, 150), 4), rng.uniform(34, 40)) for _ in range(2)]
    ways = [rng.choice([0, 1]) * rng.normal((100, 0), 20), rng.normal((-150, 0), (4, 30))]
    order = rng.permutation(2)
    scenes = [[fish[n] + moment * ways[n] for n in order] for moment in np.linspace(-1, 1, 40)]
    frames = track(scenes)
    assert len(frames[0]) == len(frames[-1]) == 2
    assert sorted([*ids_along(frames, scenes, 0), *ids_along(frames, scenes, 1)]) == [0, 1]


@pytest.mark.parametrize("gap", [0, 4], ids=["at once", "after a while"])
@pytest.mark.parametrize(("second", "expected"), [(1, 0), (2, 1)], ids=["the same", "a newcomer"])
def test_an_id_goes_with_the_object_and_not_with_its_place(drawn_model, gap, second, expected):
    frames = list(film([[FISH]] * 5 + [[]] * gap + [[FISH]] * 2, noise=1))
    frames[:5], frames[-2:] = [marked(f, FISH, 1) for f in frames[:5]], [marked(f, FISH, second) for f in frames[-2:]]
    tracker = asm.Tracker(drawn_model)
    seen = [list(tracker.update(frame)) for frame in frames]
    assert (seen[4], seen[-1]) == ([0], [expected])


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_where_motion_cannot_tell_two_similar_objects_apart_their_appearance_does(drawn_model, order):
    """They leave one above the other and return side by side, so either could have gone either way."""
    fish = fish_shape(np.random.default_rng(0), np.zeros(2), 36)

    def scene(places):
        sprites = [marked(next(film([[fish + CENTRE]], noise=0)), fish + CENTRE, seed, 15) for seed in (1, 2)]
        frame = next(film([[]], noise=0))
        for sprite, shift in zip(sprites, places, strict=True):
            inside = cv2.fillPoly(np.zeros_like(frame), [(fish + CENTRE + shift)[:8].round().astype(np.int32)], 1)
            frame = np.where(inside, np.roll(sprite, shift, (1, 0)), frame)
        return frame

    def ids(fits, places):
        return [min(fits, key=lambda n: abs(fits[n].points - fish - CENTRE - shift).mean()) for shift in places]

    before, after = [(0, -55), (0, 55)], [[(-70, 0), (70, 0)][side] for side in order]
    tracker = asm.Tracker(drawn_model, search_every=1)
    frames = [scene(before)] * 4 + list(film([[]] * 3, noise=0)) + [scene(after)] * 2
    seen = [tracker.update(frame) for frame in frames]
    assert sorted(ids(seen[3], before)) == [0, 1] and ids(seen[-1], after) == ids(seen[3], before)


def test_an_id_does_not_cross_a_cut_but_does_a_change_of_light(drawn_model):
    before, tracker = list(film([[FISH]] * 6, noise=1)), asm.Tracker(drawn_model)
    after = draw_fish(
        background(np.random.default_rng(9), 480, 300) // 2, fish_shape(np.random.default_rng(8), (90, 80))
    )
    frames = [*before[:3], *(cv2.add(frame, 40) for frame in before[3:]), after]
    assert [list(tracker.update(frame)) for frame in frames] == [[0]] * 6 + [[1]]


def test_a_face_keeps_its_id_while_a_hand_passes_over_it(portrait):
    still, tracker, seen = cv2.resize(asm.read_image(portrait), None, fx=0.5, fy=0.5), asm.Tracker(), set()
    for x in range(-40, 320, 8):
        seen |= set(fits := tracker.update(cv2.ellipse(still.copy(), (x, 130), (35, 60), 0, 0, 360, 170, -1)))
    assert seen == set(fits) == {0}


def test_talking_people_who_are_cut_together_get_an_id_each(data):
    clips, tracker = sorted((data / "talking").glob("*.mp4"))[:5], asm.Tracker()
    seen = [{number for frame in asm.Video(clip) for number in tracker.update(frame)} for clip in clips]
    assert seen == [{number} for number in range(5)]
