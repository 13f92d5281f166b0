"""A profile together with what it has learned: it can say what any candidate costs."""

from dataclasses import dataclass

import numpy as np

from ..._core.checks import expect
from ..._core.errors import ActiveShapeError
from ..._core.storage import storable
from ...profiles.base import Appearance, Matches, Profile
from .candidates import Score


def describe(profile: Profile, prepared: np.ndarray, places: np.ndarray, normals: np.ndarray | None) -> np.ndarray:
    """`profile.describe`, as kernels need it: it may be a user's."""
    profiles = np.ascontiguousarray(profile.describe(prepared, places, normals), np.float32)
    if profiles.ndim != 2 or len(profiles) != len(places):
        raise ActiveShapeError(
            f"expected {type(profile).__name__}.describe to give a row for each of {len(places)} places, "
            f"found an array of shape {profiles.shape}"
        )
    return profiles


@storable("expert")
@dataclass(frozen=True, eq=False)
class Expert:
    """One profile for all the landmarks."""

    profile: Profile
    appearance: Appearance

    def __post_init__(self) -> None:
        if not isinstance(self.profile, Profile):
            raise ActiveShapeError(f"expected a Profile, found a {type(self.profile).__name__}")

    @property
    def point_count(self) -> int:
        return self.appearance.point_count

    @property
    def reach(self) -> int:
        return self.profile.reach

    @property
    def on_normal(self) -> bool:
        return self.profile.on_normal

    def prepare(self, picture: np.ndarray) -> np.ndarray:
        return self.profile.prepare(picture)

    def scorer(self, prepared: np.ndarray, normals: np.ndarray | None) -> Score:
        def score(places: np.ndarray, starts: np.ndarray) -> Matches:
            each = None if normals is None else normals.repeat(starts[1:] - starts[:-1], axis=0)
            return self.appearance.match(describe(self.profile, prepared, places, each), starts)

        return score


@storable("panel of experts")
@dataclass(frozen=True, eq=False)
class Panel:
    """A profile of its own for each landmark.

    Attributes:
        experts: each knows only its own landmarks, in their order.
        choices: (n,) each landmark's expert.
    """

    experts: tuple[Expert, ...]
    choices: np.ndarray

    def __post_init__(self) -> None:
        counts = [expert.point_count for expert in self.experts]
        expect("the choices of profile", self.choices, np.int64, sum(counts))
        if [(self.choices == k).sum() for k in range(len(counts))] != counts:
            raise ActiveShapeError(f"expected the profiles to be chosen {counts} times, found otherwise")

    @property
    def point_count(self) -> int:
        return len(self.choices)

    @property
    def reach(self) -> int:
        return max(expert.reach for expert in self.experts)

    @property
    def on_normal(self) -> bool:
        return any(expert.on_normal for expert in self.experts)

    def prepare(self, picture: np.ndarray) -> list[np.ndarray]:
        return [expert.prepare(picture) for expert in self.experts]

    def scorer(self, prepared: list[np.ndarray], normals: np.ndarray | None) -> Score:
        def score(places: np.ndarray, starts: np.ndarray) -> Matches:
            costs, shifts, counts = np.empty(len(places), np.float32), np.zeros_like(places), np.diff(starts)
            for k, expert in enumerate(self.experts):
                own = self.choices == k
                rows, scorer = own.repeat(counts), expert.scorer(prepared[k], None if normals is None else normals[own])
                costs[rows], told = scorer(places[rows], np.append(0, counts[own].cumsum()))
                shifts[rows] = 0 if told is None else told
            return costs, shifts

        return score
