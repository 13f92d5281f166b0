"""How the judge is trained. Lengths are in radii of the shape."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ConfidenceSettings:
    resolutions: tuple[int, ...] = (14, 28)  # a point's surroundings, and the point itself
    tolerance_quantile: float = 0.9  # of the held-out errors, so that confidences spread where the errors do
    tolerances: tuple[float, float] = (0.03, 0.25)  # the least that labels are good to, and the most that means much
    # A fit is wrong from this many tolerances, but no sooner than `strictest` and no later than a quarter of a radius.
    wrong_tolerances: float = 1.65
    strictest: float = 0.15
    ramp: float = 0.4  # the share of that limit over which a fit counts as partly right

    # Made-up trials, beside the searches' fits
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
    exact_share: float = (
        0.4  # more trials that lie on the labels, so that even a poor model's critics see what is right
    )
    mirrored_share: float = 0.2  # more again on mirror images, from where the searches ended

    # The critics
    ridge_floor: float = 0.04
    ridge: float = 4.0  # over the number of images
    reach: float = 3.0  # in a critic's pixels: how near a point must be to match
    window_ridge: float = 1.0  # in mean squared lengths of a window
    point_penalty: float = 10.0  # on each point's own weight in the score, with half the number of points
    lone_fading: float = 0.3  # one image matches itself far better than any other will: down to this share

    # What the searches say of the object
    handed_consistency: float = 1.3  # the true side's mean lead over its deviation: it wins nine times in ten
    handed_lead: float = 0.06  # and by this share of its match
    steady: float = (
        0.55  # an object's look is steady if nine right fits in ten have this share of the usual resemblance
    )
    twin: float = 0.75  # then a find elsewhere with this share of it is another object, and no mistake
    mirror_margin: float = 2.0  # in log odds: a fit that beats every mirror image by this needs no second look
    often_absent: tuple[int, float] = (3, 0.05)  # a point that is lacking so often, in count and share, may be absent


SETTINGS = ConfidenceSettings()
