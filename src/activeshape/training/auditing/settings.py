"""What the audit takes for a slip. Lengths are in radii of the shape, or in usual errors of a held-out fit."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AuditSettings:
    # Before any image is read
    placeholders: tuple[tuple[int, int], ...] = ((0, 0), (-1, -1))  # what people and programs write for "missing"
    outside: float = 0.5  # of the image's longer side: a point a little beyond the edge is a fair guess
    least_radius: float = 3.0  # in pixels: a smaller shape is in other units
    gross: float = 0.3  # an outlier is this far from the usual shape,
    gross_deviations: float = 5.0  # plus this many times both its own median distance and the ninth decile of all,
    company: int = 2  # and has fewer others than this near it, which would make it a way that the point moves

    # With the images
    resolutions: tuple[int, ...] = (28, 80)  # of the critics that compare the label's look with the fit's
    rows: tuple[int, int] = (300, 1500)  # that they learn from: three an example, within these
    ridge: float = 6.0  # over the number of images, up to 60
    moves: tuple[float, ...] = (0.3, 1, 4)  # deviations of those rows from the labels, in usual errors
    reach: float = 2.0  # usual errors within which a point matches
    # A logistic regression of slips of 4 to 8 usual errors, planted in the benchmarks' training sets, gave these.
    weights: tuple[float, ...] = (5.0, 3.8, 2.0)  # of the log of the surprise, and of each critic's lead at the fit
    least_evidence: float = 7.6
    evidence_a_point: float = 1.4  # times the log of their number, as each is a chance of a false alarm
    swap_surprise: float = 2.5  # deviations, of each of two points that lie in each other's place
    foreign_error: float = 2.5  # usual errors: a shape with half of its points this far off,
    foreign_deviations: float = 4.0  # and this much less like the object than the rest, is another image's
    # Training starts again without a slip only if it is plain, and large enough to be felt among so many shapes.
    trusted_error: float = 0.06  # seven fits in ten are this good, and a point has this much evidence
    plain_evidence: float = 2.0  # beyond the least,
    felt_error: float = 0.12  # or a whole shape is this far off
    felt_point: float = 2.0  # its squared error, in usual ones, for each shape
    felt_shape: float = 0.05  # the same, of a whole shape's mean error

    # The set as a whole
    suspect_error: float = 0.04  # a model that errs by more may have learned from the wrong pixels
    compared: int = 16  # images
    significance: float = 2.5  # standard errors


SETTINGS = AuditSettings()
