"""Following objects through a video as its frames come."""

import math

from ..._core.checks import expect_within
from ..._core.files import PathName
from ...images import ImageSource
from ..fit import Fit
from ..model import BoxDetector, Model, load_model
from ..scene import Scene
from .following import Follower, for_video
from .identities import PATIENCE, Identities
from .observing import Observer
from .stretches import Linker


class Tracker:
    """Locates objects in one frame after another, starting each from where it was. Use one tracker for each video.

    Args:
        model: a model, its file, or the name of a bundled one.
        max_objects: follow at most this many: the largest at first, and then those for as long as they stay.
        search_every: how many frames may pass between searches for new arrivals. By default 5 to 30, the more the
            larger the frame. A loss starts a search at once.
        patience: for how many frames a lost object keeps its id.
        steady: whether to take the jitter out of the points.
        detector: a function from a grey image to boxes, to use in place of the model's own detector.
        min_size, rotation: what the searches look for: see `Model.locate`.
    """

    def __init__(
        self,
        model: Model | PathName = "face",
        max_objects: int | None = None,
        *,
        search_every: int | None = None,
        patience: int = PATIENCE,
        steady: bool = True,
        detector: BoxDetector | None = None,
        min_size: float | None = None,
        rotation: float | None = None,
    ) -> None:
        if max_objects is not None:
            expect_within("max_objects", max_objects, 1, math.inf, int)
        if search_every is not None:
            expect_within("search_every", search_every, 1, math.inf, int)
        expect_within("patience", patience, 0, math.inf, int)
        self.model = load_model(model)
        self._fitter = for_video(self.model)
        observer = Observer(self._fitter.model, steady)
        self._follower = Follower(
            observer, max_objects, search_every, detector=detector, min_size=min_size, rotation=rotation
        )
        self._linker, self._identities = Linker(observer.grid), Identities(patience)

    def update(self, frame: ImageSource) -> dict[int, Fit]:
        """The objects in the next frame, by id. Ids count up from 0, and every fit is `ok`."""
        scene = Scene(frame)
        objects = self._follower.update(scene).objects
        numbered = sorted(zip(self._identities.assign(self._linker.link(scene, objects)), objects, strict=True))
        return {number: self._fitter.reported(each.steadied) for number, each in numbered}

    def skip(self) -> None:
        """Let a frame pass unseen, such as a damaged one. Its objects are then expected further along."""
        self._linker.skip()
