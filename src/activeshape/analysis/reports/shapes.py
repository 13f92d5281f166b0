"""The page of a morphometric study: the first modes by group, their deformation grids, and the outliers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._core.errors import ActiveShapeError
from ..._core.files import PathName, natural
from ..._core.threads import one_blas_thread
from ...formats.tables.cells import plain
from ...formats.tables.extras import extra_columns
from ...model.dataset import Dataset, indices_by
from ...model.measurement import units
from ..measuring.morphometrics import Measurements
from ..measuring.named import located_columns
from ..measuring.naming import short_names
from ..measuring.scales import in_another_unit
from . import charts, diagrams, wording
from .figures import Figures
from .html import svg_address, write_page

MOST_GROUPS = 21  # seven colours by three marks
MOST_OUTLIERS, MOST_DRAWN = 50, 6
VISIBLE = 0.08  # the Procrustes distance that smaller deformations are magnified towards
SYMBOLS = "\N{BLACK CIRCLE}\N{BLACK UP-POINTING TRIANGLE}\N{BLACK SQUARE}"  # of charts.MARKERS
NOT_GROUPS = (
    "id",
    "scale",
    "frame",
    "time",
    "scale_unit",
    "object",
    "score",
    "reason",
    "measurement_notes",
    "left",
    "top",
)


@one_blas_thread
def write_shape_report(
    dataset: Dataset,
    measured: Measurements,
    path: PathName | None,
    title: str = "Shapes",
    group: str | None = None,
    unit: str = "units",
    figures: PathName | None = None,
) -> None:
    """Write the page of what `measure` made of a dataset.

    Args:
        group: the column to colour by. By default the first that sorts the shapes into a few groups.
        unit: what the scales measure in, such as "mm".
        figures: a folder to write each chart to, as SVG and PDF. With it, `path` may be None for no page.
    """
    heading, labels = group_labels(dataset, group)
    usable = ~np.isnan(measured.distances)
    labelled = sorted(indices_by(labels).items(), key=lambda item: (not item[0], natural(item[0])))
    groups = {label: np.array(rows)[usable[rows]] for label, rows in labelled if usable[rows].any()}
    members, shares = list(groups.values()), measured.variance_shares
    expected = _group_means(measured.coordinates, members)
    distances = np.linalg.norm(measured.coordinates - expected, axis=(1, 2))
    fence, outliers = _outliers(distances)
    names = short_names(dataset, [*outliers[:MOST_OUTLIERS], *np.flatnonzero(measured.reflected)[:200]])
    pairs = [pair for pair in ((0, 1), (2, 1)) if max(pair) < len(shares)]
    drawn, series = Figures(), [label or "(none)" for label in groups] if heading else []
    colours = {label: charts.colour(index) for index, label in enumerate(groups)}
    values = {
        "title": title,
        "count": int(usable.sum()),
        "empty": int((~usable).sum()),
        "scheme": measured.scheme,
        "estimated": int(measured.estimated.sum()),
        "shares": shares[:2],
        "heading": heading,
        "groups": [
            {"label": label, "colour": charts.colour(index), "symbol": SYMBOLS[index // len(charts.COLOURS)]}
            for index, label in enumerate(groups)
        ],
        "scatters": [
            drawn.add(
                f"scores-pc{pair[0] + 1}-pc{pair[1] + 1}",
                charts.mode_scatter(measured.scores, shares, pair, members, outliers[:MOST_OUTLIERS]),
                series,
            )
            for pair in pairs
        ],
        "group_shapes": _group_shapes(measured, members, series, drawn) if len(members) > 1 else None,
        "grids": [_mode_grids(measured, mode, drawn) for mode in range(min(3, len(shares)))],
        "means": _mean_rows(dataset, measured, members, unit),
        "fence": wording.significant(fence),
        "outlier_count": len(outliers),
        "outliers": [
            _outlier(measured, expected, row, colours[labels[row]] if rank < MOST_DRAWN else None)
            | {"name": names[row], "group": labels[row], "distance": wording.significant(distances[row])}
            for rank, row in enumerate(outliers[:MOST_OUTLIERS])
        ],
        "reflected_count": int(measured.reflected.sum()),
        "reflected": [names[row] for row in np.flatnonzero(measured.reflected)[:200]],
    }
    if path:
        write_page(path, "shapes.html", **values)
    if figures:
        drawn.save(figures)


def group_labels(dataset: Dataset, group: str | None) -> tuple[str, Sequence[str]]:
    """The heading of the column to group by, or "" for none, and each object's cell in it."""
    columns = {**dataset.columns, **extra_columns(dataset)}
    if group is None:
        most = min(MOST_GROUPS, len(dataset) // 2)
        fitting = (key for key, cells in columns.items() if key not in NOT_GROUPS and 1 < len(set(cells)) <= most)
        heading = next((key for key in fitting if not any(key in own for own in located_columns(dataset).values())), "")
        return heading, columns[heading] if heading else [""] * len(dataset)
    heading = group if group in columns else next((key for key in columns if plain(key) == plain(group)), "")
    if not heading:
        known = ", ".join(columns) or "there is none: add some with --join"
        raise ActiveShapeError(f"expected a column to group by ({known:.200}), found {group!r:.40}")
    if (count := len(set(columns[heading]))) > MOST_GROUPS:
        raise ActiveShapeError(f"expected at most {MOST_GROUPS} groups in the column {heading!r:.40}, found {count:,}")
    return heading, columns[heading]


def _group_means(coordinates: np.ndarray, members: list[np.ndarray]) -> np.ndarray:
    """For each shape, its group's mean; in a group so small that one shape would sway that, the mean of all."""
    means = np.broadcast_to(np.nanmean(coordinates, 0), coordinates.shape).copy()
    for rows in members:
        if len(rows) >= 5:
            means[rows] = coordinates[rows].mean(0)
    return means


def _outliers(distances: np.ndarray) -> tuple[float, np.ndarray]:
    """Tukey's upper fence, and the rows beyond it, furthest first."""
    lower, upper = np.nanpercentile(distances, (25, 75))
    fence = upper + 1.5 * (upper - lower)
    rows = np.flatnonzero(distances > fence + 1e-9)
    return fence, rows[np.argsort(-distances[rows], kind="stable")]


def _outlier(measured: Measurements, expected: np.ndarray, row: int, colour: str | None) -> dict[str, Any]:
    """With a picture, if it is given a colour."""
    shape, mean = measured.coordinates[row], expected[row]
    point = int(np.linalg.norm(shape - mean, axis=1).argmax())
    picture = svg_address(diagrams.departure(mean, shape, measured.scheme, point, colour)) if colour else None
    return {"point": measured.scheme.names[point], "picture": picture}


def _gain(distance: float) -> int:
    """How many times to magnify a change of shape."""
    return int(np.clip(VISIBLE / (distance or 1), 1, 10))


def _group_shapes(
    measured: Measurements, members: list[np.ndarray], series: list[str], drawn: Figures
) -> dict[str, str]:
    means = np.array([measured.coordinates[rows].mean(0) for rows in members])
    offsets = means - means.mean(0)
    gain = _gain(np.linalg.norm(offsets, axis=(1, 2)).max())
    title = "Mean shape of each group" + f", with differences magnified {gain} times" * (gain > 1)
    figure = diagrams.group_shapes(means + (gain - 1) * offsets, measured.scheme)
    return {"picture": drawn.add("group-means", figure, series, title), "title": title}


def _mode_grids(measured: Measurements, mode: int, drawn: Figures) -> dict[str, str]:
    model, scores = measured.shape_model, measured.scores[:, mode]
    mean, ends = model.mean / np.sqrt(len(model.mean)), (np.nanmin(scores), np.nanmax(scores))
    gain = _gain(max(map(abs, ends)))
    shapes = np.array([mean + gain * end * model.modes[mode] for end in ends])
    share, span = wording.percent(measured.variance_shares[mode]), " to ".join(map(wording.significant, ends))
    title = f"PC{mode + 1}: {share} of the variance, from {span}" + f", magnified {gain} times" * (gain > 1)
    figure = diagrams.deformation_grids(mean, shapes, measured.scheme)
    return {"picture": drawn.add(f"deformation-pc{mode + 1}", figure, title=title), "title": title}


def _mean_rows(dataset: Dataset, measured: Measurements, members: list[np.ndarray], unit: str) -> list[wording.Row]:
    """A label, then each group's mean and standard deviation."""
    length = "px" if dataset.scales is None else unit
    sizes = measured.centroid_sizes * (1 if dataset.scales is None else dataset.scales)
    labels = wording.measurement_labels(dataset.scheme, length)
    powers, odd = units(dataset.scheme.measurements), in_another_unit(dataset)
    columns = [(f"Centroid size ({length})", sizes, True)]
    columns += [(labels[name], values, powers[name][0] != 0) for name, values in measured.named.values.items()]

    def cell(values: np.ndarray, rows: np.ndarray, scaled: bool) -> str:
        known = values[rows][~np.isnan(values[rows])]
        if scaled and 0 < odd[rows].sum() < len(known):
            return "scales in two units?"
        if not len(known):
            return "-"
        places = wording.decimals(abs(known).mean())
        spread = f" \N{PLUS-MINUS SIGN} {known.std(ddof=1):.{places}f}" if len(known) > 1 else ""
        return f"{known.mean():.{places}f}{spread}" + f" (of {len(known):,})" * (len(known) < len(rows))

    counts = ["Shapes", *(f"{len(rows):,}" for rows in members)]
    return [counts, *([label, *(cell(values, rows, scaled) for rows in members)] for label, values, scaled in columns)]
