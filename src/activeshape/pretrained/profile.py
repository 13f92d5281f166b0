"""What the backbone and the landmarks' head make of the surroundings of a shape."""

from dataclasses import dataclass

import numpy as np

from .._core.storage import storable
from ..learners.voting.votes import Votes, check_keys
from ..model.scene import Scene
from .backbone import Backbone
from .head import Head
from .windows import Framing, Window

REMEMBERED = 16  # windows a scene: a page that keeps its scene may ask for any number


@storable("token profile")
@dataclass(frozen=True, eq=False)
class TokenProfile:
    """Votes on where the landmarks are.

    Attributes:
        keys: the indices of the points that the head knows. A shape of very many has more than it needs.
    """

    backbone: Backbone
    framing: Framing
    head: Head
    keys: np.ndarray

    def __post_init__(self) -> None:
        check_keys(self.keys, self.point_count)
        self.head.check(self.backbone.width, len(self.keys), len(self.keys))

    @property
    def point_count(self) -> int:
        return len(self.framing.mean)

    def look(self, scene: Scene, points: np.ndarray, slack: float) -> tuple[Window, np.ndarray]:
        """A window around complex points, and its tokens: one that the scene has already, if within `slack` of it."""
        wanted = self.framing.around(points)
        seen: list[tuple[Window, np.ndarray]] = scene.features(("windows", self.backbone.session), list)
        look = next((look for look in seen if wanted.distance(look[0]) <= slack), None)
        if look is None:
            look = wanted, self.backbone.describe(wanted.cut(scene))
            seen[:] = [*seen[1 - REMEMBERED :], look]
        return look

    def votes(self, window: Window, tokens: np.ndarray) -> Votes:
        heats, offsets = self.head.apply(tokens)
        return Votes(window.to_image(window.places[:, None] + offsets), heats, abs(window.step))
