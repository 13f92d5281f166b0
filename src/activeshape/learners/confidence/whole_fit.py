"""A cascade's whole fit as one compiled call, and the same with all that a tracker reads from the frame."""

import numpy as np

from ..._core.kernels.jit import allocating_kernel
from ..._core.kernels.pyramid import Pyramid, Region, cut
from ...geometry import inflate
from ...model.tracking.observing import Request, Result, observe
from ..oriented.chain import Chain, run_chain
from .assessor import Assessed, Assessor, assess

Fitted = tuple[np.ndarray, np.ndarray, np.ndarray, Assessed]  # it begins with the pyramid's arrays and the points


@allocating_kernel
def fit(
    stages: Chain,
    inflation: float,
    assessor: Assessor,
    window_weights: np.ndarray | None,
    region: Region,
    pyramid: Pyramid,
    start: np.ndarray,
    size: tuple[int, int],
) -> Fitted:
    """If the pyramid is empty, it is cut from the region."""
    if not pyramid.pixels.size:
        pixels, levels = cut(region)
        pyramid = Pyramid(pixels, levels)
    points = run_chain(stages, pyramid, start)[0]
    inflate(stages.mean, points, inflation)
    return pyramid.pixels, pyramid.levels, points, assess(assessor, window_weights, pyramid, points, size)


@allocating_kernel
def fit_and_observe(request: Request, *arguments: object) -> tuple[Fitted, Result]:
    """The other arguments are those of `fit`."""
    fitted = fit(*arguments)  # type: ignore[arg-type]
    return fitted, observe(request, Pyramid(fitted[0], fitted[1]), fitted[2])
