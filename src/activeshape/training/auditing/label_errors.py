"""Labels that disagree with their images, as judged by fits and critics that have not learned from them.

A label is doubted when it is further from the fit than that point's own errors and its neighbours' explain, and the
image looks right at the fit and wrong at the label.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...geometry import pose, radius, to_complex, to_points
from ...learners.common.examples import Examples
from ...learners.oriented.descriptor import OrientedDescriptor
from ...learners.oriented.ridge import cross_fit, describe_all, local_weights
from ...model.dataset import indices_by
from .doubts import Doubt, of_points, short_names
from .settings import SETTINGS

LEAST_SHAPES = 5
WINSOR = 3.0  # median errors at which one is clipped, so that slips do not widen what is usual


def likely_slips(examples: Examples, found: np.ndarray, rng: np.random.Generator) -> list[Doubt]:
    """`found` is a fit of each example."""
    dataset = examples.dataset
    count, points = len(dataset), len(dataset.scheme)
    if count < LEAST_SHAPES or not examples.held_out.any():
        return []
    known, labels, found = examples.known[:count], examples.shapes[:count], found[:count]
    frames = pose(examples.shape_model.mean, found)[0]
    errors = to_complex(labels - found) / frames * known
    shape_errors = abs(errors).sum(1) / known.sum(1)
    usual = float(np.median(shape_errors)) + 1e-4

    at_label, at_fit = _matches(examples, found, usual * frames, rng)
    surprises = _surprises(errors, known, examples.shape_model.closeness)
    evidence = np.dstack([np.log1p(surprises), at_fit - at_label]) @ SETTINGS.weights
    evidence -= SETTINGS.least_evidence + SETTINGS.evidence_a_point * np.log(points)
    slipped = (evidence > 0) & known

    likeness = (at_label.mean(2) * known).sum(1) / known.sum(1)
    deviation = 1.5 * np.median(abs(likeness - np.median(likeness)))
    unlike = likeness < np.median(likeness) - SETTINGS.foreign_deviations * deviation
    widespread = np.nanmedian(np.where(known, abs(errors), np.nan), axis=1) > SETTINGS.foreign_error * usual
    foreign = widespread & (unlike | (3 * slipped.sum(1) > max(points, 8)))
    copies = _copies(examples)
    # A copy needs less evidence, unless the object so often stands still that copies mean nothing.
    foreign[list(copies)] |= (shape_errors[list(copies)] > 1.5 * usual) & (5 * len(copies) <= max(count, 10))

    slipped &= (at_fit - at_label).sum(2) > 0  # or it is the fit that has gone astray
    # One wild point makes its neighbours surprising too.
    slipped &= abs(errors) > 0.4 * (abs(errors) * slipped).max(1, keepdims=True)
    for row, pair in _swaps(errors, (to_complex(found) / frames), known, surprises):
        slipped[row, pair] = True
    slipped[:, points:] = False

    # A few foreign shapes spoil every fit a little, and their own say nothing of the model.
    fair = ~foreign if 3 * foreign.sum() <= count else slice(None)
    trusted = np.quantile(shape_errors[fair], 0.7) < SETTINGS.trusted_error
    doubts = []
    for row in np.flatnonzero(slipped.any(1) | foreign).tolist():
        expected = examples.as_in_file(row, found[row])[:points]
        if foreign[row]:
            finding = _foreign_finding(examples, row, expected, copies)
            felt = shape_errors[row] > max(usual * np.sqrt(SETTINGS.felt_shape * count), SETTINGS.felt_error)
            distance = shape_errors[row] + abs(errors[row]).max()
            doubts.append(Doubt(row, (), finding, distance, bool(felt and (trusted or row in copies)), expected))
        else:
            odd = np.flatnonzero(slipped[row]).tolist()
            felt = (abs(errors[row, odd]).max() / usual) ** 2 > SETTINGS.felt_point * max(count, 20)
            felt &= evidence[row, odd].max() > SETTINGS.plain_evidence
            doubts.append(of_points(dataset, row, odd, expected, abs(frames[row, 0]), bool(felt and trusted)))
    return doubts


def _swaps(
    errors: np.ndarray, found: np.ndarray, known: np.ndarray, surprises: np.ndarray
) -> Iterator[tuple[int, list[int]]]:
    """Pairs of points that each lie where the other was found. Two such agreements need little other evidence."""
    for row, point in np.argwhere(surprises > SETTINGS.swap_surprise).tolist():
        labels = found[row] + errors[row]
        crossed = np.maximum(abs(labels[point] - found[row]), abs(labels - found[row, point]))
        agree = (crossed < np.minimum(abs(errors[row]), abs(errors[row, point])) / 2) & known[row]
        for other in np.flatnonzero(agree & (surprises[row] > SETTINGS.swap_surprise)).tolist():
            yield row, [point, other]


def _surprises(errors: np.ndarray, known: np.ndarray, closeness: np.ndarray) -> np.ndarray:
    """Mahalanobis distances of (count, n) complex errors from what the other points' errors predict."""
    residuals = _conditional(errors, known, closeness) * known
    clipped, typical = _winsorised(residuals, known)
    scatter = np.einsum("kni,knj->nij", to_points(clipped), to_points(clipped))
    scatter += 6 * np.median(typical**2) * np.eye(2)  # as if from six more shapes, whose errors are round
    precisions = np.linalg.inv(scatter / (known.sum(0) + 6)[:, None, None])
    distances = np.sqrt(np.einsum("kni,nij,knj->kn", to_points(residuals), precisions, to_points(residuals)))
    # Some images are harder all over.
    squares = (np.minimum(distances, WINSOR) ** 2).sum(1, keepdims=True) / 2
    return distances / np.sqrt((squares + 8) / (known.sum(1, keepdims=True) + 8))


def _conditional(errors: np.ndarray, known: np.ndarray, closeness: np.ndarray) -> np.ndarray:
    """Each error less its expectation, given the shape's other errors, under a Gaussian from the other shapes."""
    count, points = errors.shape
    clipped, typical = _winsorised(errors, known)
    clipped = to_points(clipped).reshape(count, -1)
    # Few shapes cannot show how errors go together, so begin from neighbours that err alike.
    smooth = (0.6 * closeness**3 + 0.4 * np.eye(points)) * np.outer(typical, typical)
    precision = np.linalg.inv(clipped.T @ clipped + 0.6 * (20 + points) * np.kron(smooth, np.eye(2)))
    # The Sherman-Morrison formula takes each shape out of its own covariance.
    pulls, own = to_points(errors).reshape(count, -1) @ precision, clipped @ precision
    pulls += own * ((pulls * clipped).sum(1) / (1 - (own * clipped).sum(1)))[:, None]
    blocks = precision.reshape(points, 2, points, 2)[np.arange(points), :, np.arange(points)]
    return to_complex(np.einsum("nij,knj->kni", np.linalg.inv(blocks), pulls.reshape(count, -1, 2)))


def _winsorised(errors: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The errors with the large ones shortened, and each point's median one."""
    typical = np.ma.median(np.ma.masked_array(abs(errors), ~known), axis=0).filled(0) + 1e-4
    return errors / np.maximum(abs(errors) / (WINSOR * typical), 1), typical


def _matches(examples: Examples, found: np.ndarray, usual: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """(count, n, scales) how like its landmark the image is at the labels, and at the fits.

    The critics learn from labels that are moved by a few times each image's `usual` error, in pixels.
    """
    count, points, _ = found.shape
    rows = np.resize(rng.permutation(count), np.clip(3 * count, *SETTINGS.rows))
    offsets = to_complex(rng.normal(size=(len(rows), points, 2))) * rng.choice(SETTINGS.moves, (len(rows), points))
    shapes = np.concatenate([examples.shapes[:count], found, examples.shapes[rows] + to_points(offsets * usual[rows])])
    owners = np.r_[:count, :count, rows]
    nearness = np.pad(np.exp(-((abs(offsets) / SETTINGS.reach) ** 2)), ((2 * count, 0), (0, 0)))
    targets, moved = nearness.T[..., None].astype(np.float32), np.arange(len(owners)) >= 2 * count
    pyramids = [examples.pyramids[i] for i in owners]
    finest = max(np.median(radius(found)), SETTINGS.resolutions[0])
    regress = partial(local_weights, strength=SETTINGS.ridge / min(count, 60))
    matches = []
    for resolution in SETTINGS.resolutions:
        descriptor = OrientedDescriptor(examples.shape_model.mean, min(resolution, finest))
        seen = describe_all([descriptor], pyramids, shapes)
        matches.append(cross_fit(seen, targets, examples.folds[owners], moved, regress)[1][: 2 * count])
    return np.split(np.concatenate(matches, axis=2), 2)


def _copies(examples: Examples) -> dict[int, int]:
    """For each shape that is exactly that of another image, the other."""
    dataset = examples.dataset
    if len(dataset.scheme) < 3:
        return {}
    groups = indices_by(np.nan_to_num(shape).tobytes() for shape in dataset.shapes).values()
    pairs = [(row, rows[k - 1]) for rows in groups for k, row in enumerate(rows)]
    return {row: other for row, other in pairs if dataset.name(row) != dataset.name(other)}


def _foreign_finding(examples: Examples, row: int, expected: np.ndarray, copies: dict[int, int]) -> str:
    if row in copies:
        return f"the shape is a copy of that of {short_names(examples.dataset)[copies[row]]}"
    return "the shape does not match this image: it may be another image's, or upside down"
