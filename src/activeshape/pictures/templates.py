"""Crops in which chosen landmarks lie at given pixels, as a network that was trained on such crops expects."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .._core.errors import ActiveShapeError
from .._core.files import PathName
from ..images import ImageSource, read_colour
from ..model.fit import Fit
from ..model.scheme import Scheme
from .crops import matrix_onto, resample, sides_of


@dataclass(frozen=True)
class Template:
    """Where landmarks should lie in a crop.

    Attributes:
        size: the side of a square, or width and height, in pixels.
        points: the x, y of two or more, by name. A key such as "a+b" stands for the mean of those points.
    """

    size: int | tuple[int, int]
    points: Mapping[str, Sequence[float]]

    def __post_init__(self) -> None:
        sides_of(self.size)
        try:
            places = np.array([*self.points.values()], float)
        except AttributeError, TypeError, ValueError:
            places = np.empty(0)
        if places.shape[1:] != (2,) or not np.isfinite(places).all() or (places == places[0]).all():
            raise ActiveShapeError(
                f"points: expected a different x, y for two names or more, found {self.points!r:.60}"
            )

    @classmethod
    def load(cls, source: Template | PathName) -> Template:
        """By the name "arcface" or "dlib", or from a JSON file. A template is returned as it is."""
        if isinstance(source, Template):
            return source
        if built_in := BUILT_IN.get(str(source).lower()):
            return built_in
        try:
            return cls(**json.loads(Path(source).read_bytes()))
        except OSError as error:
            raise ActiveShapeError(f"{source}: expected arcface, dlib or a template file: {error.strerror}") from error
        except ActiveShapeError as error:
            raise ActiveShapeError(f"{source}: {error}") from error
        except (TypeError, ValueError, RecursionError) as error:
            raise ActiveShapeError(f"{source}: expected JSON with the keys size and points ({error})") from error

    def indices(self, scheme: Scheme) -> list[list[int]]:
        """The scheme's points that each entry is the mean of. Refuses a scheme that lacks one."""
        entries = ([key] if key in scheme.names else str(key).split("+") for key in self.points)
        try:
            return [[scheme.index(name.strip()) for name in names] for names in entries]
        except ActiveShapeError as error:
            raise ActiveShapeError(f"template: {error}") from error

    def matrix(self, fit: Fit) -> np.ndarray:
        """The 2 x 3 similarity from the image to the crop, by least squares."""
        points = fit.present_points
        sources = np.array([points[entry].mean(0) for entry in self.indices(fit.scheme)])
        return matrix_onto(sources, np.array([*self.points.values()], float))


def template_crop(image: ImageSource, fit: Fit, template: Template | PathName = "arcface") -> np.ndarray:
    """The object turned, scaled and moved onto a template, as (height, width, 3) RGB; black outside the image."""
    template = Template.load(template)
    return resample(read_colour(image), template.matrix(fit), template.size)


def _eye_centre(side: str) -> str:
    return "+".join(f"{side}_eye_{lid}_{end}" for lid in ("top", "bottom") for end in ("outer", "inner"))


BUILT_IN = {
    # InsightFace's five points
    "arcface": Template(
        112,
        {
            _eye_centre("left"): (38.2946, 51.6963),
            _eye_centre("right"): (73.5318, 51.5014),
            "nose_tip": (56.0252, 71.7366),
            "left_mouth_corner": (41.5493, 92.3655),
            "right_mouth_corner": (70.7299, 92.2041),
        },
    ),
    # dlib's `get_face_chip` from five points, with its default padding of 0.25
    "dlib": Template(
        150,
        {
            "right_eye_outer": (110.9567, 46.3498),
            "right_eye_inner": (89.6060, 47.8967),
            "left_eye_outer": (37.0575, 46.3727),
            "left_eye_inner": (58.4085, 47.9064),
            "nose_base": (74.0112, 87.7798),
        },
    ),
}
