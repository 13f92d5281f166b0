"""How the confidence model is trained. Lengths are in radii of the shape."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ConfidenceSettings:
    resolutions: tuple[int, ...] = (14, 28)  # a point's surroundings, and the point itself
    tolerance_quantile: float = 0.9  # of the held-out errors, so that confidences spread where the errors do
    tolerances: tuple[float, float] = (0.03, 0.25)  # labels are no more exact, and a wider one means little
    # A fit is wrong if its mean error is over this many tolerances. That limit is kept from `strictest` to `WRONG`.
    wrong_tolerances: float = 1.65
    strictest: float = 0.15
    ramp: float = 0.4  # the share of that limit over which a fit counts as partly right

    # Synthetic trials, beside the searches' fits
    least_trials: int = 240
    trials_an_example: float = 1.25
    most_trials: int = 16000
    kinds: tuple[tuple[str, float], ...] = (
        ("plain", 0.42),  # from a fair start
        ("covered", 0.16),  # with something in front, which lowers those points' confidence and not the score
        ("far", 0.18),  # from a poor start, to end half on the object
        ("turned", 0.12),  # from upside down or any angle, and smaller, to end on a part
        ("nothing", 0.12),  # on drawn clutter, for backgrounds that the training images lack
    )
    exact_share: float = 0.4  # extra trials on the labels, so that even a poor model has right fits to learn from
    mirrored_share: float = 0.2  # extra trials on mirror images, from where the searches ended

    # The regressors
    ridge_floor: float = 0.04
    ridge: float = 4.0  # over the number of images
    reach: float = 3.0  # in a regressor's pixels: how near a point must be to match
    window_ridge: float = 1.0  # in mean squared lengths of a window
    point_penalty: float = 10.0  # on each point's own weight in the score, with half the number of points
    lone_fading: float = 0.3  # a single training image matches itself too well: scale it by as little as this

    # What the searches show about the object
    handed_consistency: float = 1.3  # the true side's mean lead over its deviation: it wins nine times in ten
    handed_lead: float = 0.06  # and by this share of its match
    steady: float = 0.55  # appearance is steady if 90% of right fits have this share of the median resemblance
    twin: float = 0.75  # then a fit elsewhere with this share of the median is on an unmarked object
    mirror_margin: float = 2.0  # in log odds: a fit that beats every mirror image by this is not tried mirrored
    often_absent: tuple[int, float] = (3, 0.05)  # a point may be absent if this number and share of shapes lack it


SETTINGS = ConfidenceSettings()
