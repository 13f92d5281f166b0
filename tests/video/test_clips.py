"""Tracking with knowledge of the whole clip."""

import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from drawn import fish_shape
from films import FISH, OTHER, film, ids_along, marked
from hypothesis import given
from hypothesis import strategies as st

from activeshape.model.fit import Fit
from activeshape.model.tracking.clip import Clip
from activeshape.model.tracking.joining import Cast, join
from activeshape.model.tracking.smoothing import smoothed
from activeshape.model.tracking.stretches import Sighting, Stretch
from activeshape.model.tracking.tracked import Tracked


def tracks_of(model, frames, **options):
    with closing(sqlite3.connect("")) as database:
        clip = Clip(model, database)
        clip.link(clip.followed(np.dstack([frame] * 3) for frame in frames))
        return list(clip.tracks(**options))


@pytest.fixture
def track(drawn_model):
    return lambda scenes, **options: tracks_of(drawn_model, film(scenes), **options)


def ids(frames):
    return [[number for number, each in tracked.items() if each.fit.ok] for tracked in frames]


def test_an_arrival_is_followed_back_to_its_first_frame(track):
    assert ids(track([[FISH]] * 7 + [[FISH, OTHER]] * 12)) == [[0]] * 7 + [[0, 1]] * 12


def test_an_animal_that_cannot_have_left_gets_its_id_back_anywhere(track):
    assert ids(track([[FISH]] * 12 + [[]] * 4 + [[FISH + np.array([280, 130])]] * 12))[-1] == [0]


def test_animals_that_pass_through_one_after_another_get_an_id_each(track):
    passage = [[FISH + np.array([shift, 0])] for shift in range(-45, 350, 15)]
    seen = ids(track([*passage, [], [], *passage]))
    assert (seen[10], seen[-10]) == ([0], [1])


def test_a_newcomer_in_the_same_place_gets_a_new_id_unless_there_is_said_to_be_one(drawn_model):
    frames = [marked(frame, FISH, 1 + number // 10) for number, frame in enumerate(film([[FISH]] * 20, noise=1))]
    assert ids(tracks_of(drawn_model, frames)) == [[0]] * 10 + [[1]] * 10
    assert ids(tracks_of(drawn_model, frames, animals=1)) == [[0]] * 20


def test_a_brief_extra_object_is_kept_as_a_row_that_is_not_ok(track):
    frames = track([[FISH, OTHER]] + [[FISH]] * 20)
    assert ids(frames) == [[0]] * 21
    assert "usually shows only 1" in frames[0][1].fit.reason


def test_with_a_known_number_every_frame_has_every_point(track):
    frames = track([[OTHER]] * 2 + [[FISH, OTHER]] * 6 + [[OTHER]] * 3 + [[FISH, OTHER]] * 3, animals=2)
    assert all(list(tracked) == [0, 1] for tracked in frames)
    assert ids(frames) == [[0]] * 2 + [[0, 1]] * 6 + [[0]] * 3 + [[0, 1]] * 3
    assert all(np.isfinite(tracked[1].fit.present_points).all() for tracked in frames)


@pytest.mark.parametrize(("longest", "filled"), [(3, [5, 6, 7]), (2, [])])
def test_short_gaps_are_filled_and_marked(track, longest, filled):
    shapes = [FISH + 2 * frame for frame in range(13)]
    frames = track([[] if 5 <= frame <= 7 else [shape] for frame, shape in enumerate(shapes)], longest_gap=longest)
    assert [frame for frame, tracked in enumerate(frames) if tracked and tracked[0].is_filled] == filled
    assert all(abs(frames[frame][0].fit.points - shapes[frame]).mean() < 1.5 for frame in filled)


@pytest.mark.parametrize("seed", range(3))
def test_a_crossing_keeps_its_ids_and_is_reported(track, seed):
    rng = np.random.default_rng(seed)
    fish = [fish_shape(rng, rng.normal((240, 150), 4), 36) for _ in range(2)]
    scenes = [[fish[0] + (90 * moment, 0), fish[1] - (150 * moment, 0)] for moment in np.linspace(-1, 1, 40)]
    frames = track(scenes)
    fits = [{number: each.fit for number, each in tracked.items() if each.fit.ok} for tracked in frames]
    assert sorted([*ids_along(fits, scenes, 0), *ids_along(fits, scenes, 1)]) == [0, 1]
    reported = [frame for frame, tracked in enumerate(frames) if any(each.encounter for each in tracked.values())]
    assert reported and 10 < min(reported) <= max(reported) < 35


def test_each_frame_starts_afresh_so_that_no_point_stays_behind(drawn_model, monkeypatch):
    starts, follow = [], type(drawn_model).follow
    monkeypatch.setattr(type(drawn_model), "follow", lambda *given: starts.append(given[2]) or follow(*given))
    tracks_of(drawn_model, film([[FISH]] * 3))
    mean = drawn_model.mean_shape @ [1, 1j]
    assert [abs(np.corrcoef(start @ [1, 1j], mean)[0, 1]) for start in starts] == pytest.approx([1, 1, 1])


def test_the_faster_model_does_the_work(drawn_model):
    slow = replace(drawn_model, detector=None, for_video=drawn_model)
    assert ids(tracks_of(slow, film([[FISH]] * 2))) == [[0]] * 2


def stretch(number, first, length, place):
    seen = Sighting(first, 0, FISH, 0.9, 30 + 0j, complex(place), np.zeros((6, 9), np.float32), True, False)
    made = Stretch(number, seen)
    for frame in range(first + 1, first + length):
        made.extend(seen._replace(frame=frame), 0.0)
    return made


@given(
    st.lists(st.tuples(st.integers(0, 60), st.integers(1, 20), st.integers(0, 500)), max_size=12),
    st.builds(Cast, st.integers(1, 3), st.just(True), st.booleans()),
)
def test_no_id_is_in_two_places_and_a_given_number_is_kept(spans, cast):
    stretches = [stretch(number, *span) for number, span in enumerate(sorted(spans))]
    chosen = [(each, choice.number) for each, choice in zip(stretches, join(stretches, cast), strict=True)]
    uses = Counter((n, each.first.frame + k) for each, n in chosen if n is not None for k in range(len(each)))
    assert max(uses.values(), default=1) == 1
    assert not cast.is_given or all(number < cast.size for number, _ in uses)


def test_a_later_stretch_settles_a_doubtful_join():
    """The third is a little nearer to the first, but then the second would have to jump across it."""
    stretches = [stretch(0, 0, 10, 0), stretch(1, 0, 10, 100), stretch(2, 12, 10, 48), stretch(3, 13, 10, -10)]
    assert [choice.number for choice in join(stretches, Cast(2))] == [0, 1, 1, 0]


def test_smoothing_lessens_noise_with_no_lag_and_keeps_a_jump(drawn_model):
    path = np.array([FISH + 0.2 * frame**2 + 100 * (frame >= 20) for frame in range(40)])
    noisy = path + np.random.default_rng(0).normal(0, 1, path.shape)
    fits = (Fit(points, np.ones(len(FISH)), 1, True, "", drawn_model.scheme) for points in noisy)
    frames = smoothed({0: Tracked(fit, frame // 20)} for frame, fit in enumerate(fits))
    errors = np.array([tracked[0].fit.points for tracked in frames]) - path
    assert errors.std() < 0.7 and abs(errors.mean()) < 0.1
