"""The audit's thresholds. They were chosen on the benchmarks' training sets, with and without planted errors."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AuditSettings:
    """A similarity is a correlation from `similarity.similarities`. Right labels have about 0.3 to 0.7."""

    # From the coordinates alone
    least_radius: float = 3.0  # in pixels: a smaller shape is in other units
    outside: float = 0.5  # of the image's longer side: a point a little beyond the edge is a fair guess
    reach: float = 4.0  # no pose takes a point this many times further from the centre than the furthest usually is
    gain: float = 5.0  # a swap or a stray explains an odd shape if its squared distance from the usual falls so much
    stray: float = 1.2  # in radii: such a point is doubtful if it is this far off
    at_rest: float = 0.05  # in radii: an animal none of whose points has moved so far repeats its earlier label
    remembered: int = 100  # earlier labels that it is compared with, which keeps the time linear

    # From the images
    credible: float = 0.8  # a fit counts against a label only if it has this share of the usual fit's similarity
    point_error: float = 4.5  # a doubtful point is this many times its median error from the fit
    point_lead: float = 0.15  # the fit's similarity must also be this much higher than the point's
    shape_lead: float = 0.28  # if it is this much higher at most points, the shape may be another image's
    plain: float = 0.35  # it plainly is, if fits usually have this similarity
    shape_weight: float = 0.5  # if it is not plain
    huber: float = 2.0  # a doubtful point loses weight beyond this many times the ninth decile of its errors
    least_weight: float = 0.05  # of a shape that is kept
    relearn: float = 0.04  # the stages are learned again if the labels have lost this share of their weight

    # Of the whole set
    suspect_error: float = 0.04  # in radii: a model that errs by more may have learned from the wrong pixels
    apart: float = 0.08  # in radii: shapes that lie closer together would fit each other's images anyway
    better: float = 1.3  # one set of labels fits better than another if its similarity is this many times as high,
    chance: float = 0.04  # plus this much


SETTINGS = AuditSettings()
