"""Taking a face as a fit, or as bare points in one of the two schemes."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from .._core.errors import ActiveShapeError
from ..geometry import to_complex
from ..model.fit import Fit
from ..model.scheme import Scheme

Face = Fit | ArrayLike


@cache
def _schemes() -> dict[int, Scheme]:
    return {len(scheme): scheme for scheme in map(Scheme.load, ("ibug68", "muct76"))}


def face_scheme(scheme: Scheme) -> Scheme:
    """The built-in scheme that has this one's points."""
    known = _schemes().get(len(scheme))
    if known is None or known.names != scheme.names:
        found = repr(scheme.name) if scheme.name else f"one of {len(scheme)} other points"
        raise ActiveShapeError(f"expected a face in the scheme ibug68 or muct76, found {found}")
    return known


def face_points(face: Face) -> tuple[np.ndarray, Scheme]:
    if isinstance(face, Fit):
        return face.present_points, face_scheme(face.scheme)
    try:
        points = np.asarray(face, float)
    except (TypeError, ValueError) as error:
        raise ActiveShapeError(f"expected one face, as a fit or its points, found a {type(face).__name__}") from error
    if points.shape[1:] != (2,) or len(points) not in _schemes():
        raise ActiveShapeError(f"expected a fit, or points of the shape (68, 2) or (76, 2), found {points.shape}")
    return points, _schemes()[len(points)]


def named_points(face: Face) -> dict[str, complex]:
    points, scheme = face_points(face)
    return dict(zip(scheme.names, to_complex(points).tolist(), strict=True))
