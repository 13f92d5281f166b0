"""The network on an object's window: a heat and an offset for each landmark, at each cell.

References:
    Papandreou et al. (2017), "Towards accurate multi-person pose estimation in the wild".
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..._core.checks import expect, expect_within
from ..._core.kernels.jit import allocating_kernel, read_only
from ..._core.storage import storable
from ...geometry import to_complex, to_points
from ...geometry.shape_model import ShapeModel
from ...model.fitting import FINE
from ...model.scene import Scene, View
from ..voting.shape_prior import agreed, placed
from ..voting.votes import Votes, check_keys
from .architecture import STRIDE
from .convnet import ConvNet
from .windows import Layout, Window

MOST_LOOKS = 3
# In radii: an object that is further than this from its window's pose gets another window. A given start is usually
# the last frame's fit, and the next frame will look again anyway.
SETTLED, SETTLED_IF_GIVEN = 0.1, 0.2
FORWARDS, LEAD = 3.5, 1.0  # log odds: under the first, the opposite direction is tried, and must win by the second
STRONGEST = 16  # cells, whose votes are kept for each landmark
NEGLIGIBLE = -11.0  # the log of a cell's weight over that of the strongest
FIRMNESS = 3  # the power to which `firm` raises the prior
REACH = 8  # pixels: votes this close are for the same place


class Look(NamedTuple):
    """What the network says of one window. All but the votes are log odds."""

    votes: Votes
    presence: np.ndarray  # (keys,) that each is there
    objectness: float  # that the window is on an object
    own_side: float  # that it is no mirror image, if the network was taught that
    forwards: float  # that the object heads the window's way, and not the opposite one


@storable("network stage")
@dataclass(frozen=True, eq=False)
class NetworkStage:
    """Moves each point to its votes, and the window with them, until the window settles.

    Attributes:
        network: its outputs are the keys' heats, the x and the y of their offsets, and then the log odds of a `Look`.
            Those are averaged over the cells, each key's presence by its heat.
        keys: the indices of the points that it knows. The shape model fills in the rest.
        heat_prior: (keys, cells) added to the heats: where each landmark usually lies in a window.
        conformity: (n,) how far each point goes from its own votes towards where the shape model puts it.
        agrees: whether the shape model chooses among each point's peaks first.
        reverses: whether the object has no way up, so that a start may have its tail for its head.
    """

    network: ConvNet
    layout: Layout
    keys: np.ndarray
    heat_prior: np.ndarray
    shape_model: ShapeModel
    conformity: np.ndarray
    agrees: bool = False
    reverses: bool = False

    def __post_init__(self) -> None:
        check_keys(self.keys, self.point_count)
        outputs = output_count(len(self.keys))
        expect_within("the network's outputs", self.network.outputs, outputs, outputs, int)
        cells = self.layout.width * self.layout.height // STRIDE**2
        expect("the heats' prior", self.heat_prior, np.float32, len(self.keys), cells)
        expect("the shape model of the votes", self.shape_model.mean, np.float64, self.point_count, 2)
        expect("the points' conformity", self.conformity, np.float64, self.point_count)

    @property
    def resolution(self) -> float:
        return FINE  # it reads no grey pixels, but counts among the stages that refine

    @property
    def point_count(self) -> int:
        return len(self.layout.mean)

    def run(
        self, view: View, points: np.ndarray, pins: np.ndarray | None, steps: list[np.ndarray] | None
    ) -> np.ndarray:
        return self.run_all([view], [points], [steps], pins, SETTLED_IF_GIVEN)[0]

    def run_all(
        self,
        views: Sequence[View],
        starts: Sequence[np.ndarray],
        steps: Sequence[list[np.ndarray] | None],
        pins: np.ndarray | None = None,
        settled: float = SETTLED,
    ) -> list[np.ndarray]:
        """Each view keeps its last `Look` as its evidence."""
        shapes, moving = np.array(starts), np.arange(len(views))
        for number in range(MOST_LOOKS):
            a, b = self.layout.pose(to_complex(shapes[moving]))
            windows = list(map(self.layout.window, a.tolist(), b.tolist(), strict=True))
            scenes = [scene for k in moving.tolist() if (scene := views[k].scene)]
            looks = self._look_at(scenes, windows)
            if number == 0 and self.reverses and pins is None:
                looks = self._either_way(scenes, windows, looks)
            for k, look in zip(moving.tolist(), looks, strict=True):
                views[k].evidence, shapes[k] = look, self.place(look.votes, pins)
                if (kept := steps[k]) is not None:
                    kept.append(shapes[k].copy())
            new_a, new_b = self.layout.pose(to_complex(shapes[moving]))
            if not len(moving := moving[np.hypot(abs(new_a - a), abs(new_b - b)) > settled * abs(a)]):
                break
        return list(shapes)

    def firm(self) -> NetworkStage:
        """A stage that keeps its points nearer to their usual places. It is less exact, but less easily misled."""
        return replace(self, heat_prior=FIRMNESS * self.heat_prior)

    def look(self, windows: Sequence[Window], pictures: Sequence[np.ndarray]) -> list[Look]:
        outputs = self.network.run(np.array(pictures)).reshape(len(pictures), self.network.outputs, -1)
        looks = []
        for window, output in zip(windows, outputs, strict=True):
            places, weights, presence = _strongest_votes(output, read_only(self.heat_prior), window.cells)
            votes = Votes(window.to_image(places), weights, REACH * abs(window.step))
            looks.append(Look(votes, presence, *(output[-3:].sum(1) / output.shape[1]).tolist()))
        return looks

    def _look_at(self, scenes: Sequence[Scene], windows: Sequence[Window]) -> list[Look]:
        return self.look(windows, [window.cut(scene.colour) for scene, window in zip(scenes, windows, strict=True)])

    def _either_way(self, scenes: Sequence[Scene], windows: Sequence[Window], looks: list[Look]) -> list[Look]:
        """Where the object may head the opposite way, the window is turned round, and the clearer look is kept."""
        for k, (scene, window, look) in enumerate(zip(scenes, windows, looks, strict=True)):
            if look.forwards < FORWARDS:
                (other,) = self._look_at([scene], [window._replace(step=-window.step)])
                looks[k] = other if other.forwards > look.forwards + LEAD else look
        return looks

    def place(self, votes: Votes, pins: np.ndarray | None = None) -> np.ndarray:
        if self.agrees:
            votes = agreed(votes, self.keys, self.shape_model, pins)
        if pins is None and len(self.keys) == self.point_count and not self.conformity.any():
            return to_points(votes.peaks())
        return placed(votes, self.keys, self.shape_model, self.conformity, pins)


@allocating_kernel
def _strongest_votes(
    output: np.ndarray, prior: np.ndarray, cells: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (votes, keys) places in the window and their weights, by the softmax of the heats; and each presence."""
    count = len(prior)
    places, weights = np.zeros((STRONGEST, count), np.complex128), np.zeros((STRONGEST, count))
    presence = np.zeros(count)
    for key in range(count):
        heats, total = output[key] + prior[key], 0.0
        peak = heats.max()
        for cell in range(len(cells)):
            if heats[cell] < peak + NEGLIGIBLE:
                continue
            weight, rank = math.exp(heats[cell] - peak), STRONGEST
            total += weight
            presence[key] += weight * output[3 * count + key, cell]
            while rank and weights[rank - 1, key] < weight:  # an insertion sort
                rank -= 1
                if rank + 1 < STRONGEST:
                    weights[rank + 1, key], places[rank + 1, key] = weights[rank, key], places[rank, key]
            if rank < STRONGEST:
                offset = complex(output[count + key, cell], output[2 * count + key, cell])
                weights[rank, key], places[rank, key] = weight, cells[cell] + STRIDE * offset
        presence[key] /= total
        for rank in range(STRONGEST):
            weights[rank, key] /= total
    return places, weights, presence


def output_count(keys: int) -> int:
    return 4 * keys + 3
