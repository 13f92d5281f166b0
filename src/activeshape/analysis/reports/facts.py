"""What there is to know about a model or a dataset, as rows of a label and a value."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...geometry import radius
from ...model.dataset import Dataset
from ...model.scheme import Scheme
from ...pictures.masks import closed_contours
from .wording import Row, percent, significant

if TYPE_CHECKING:
    from ...model.model import Model


def of_model(model: Model) -> list[Row]:
    record, shape_model = model.training, model.shape_model
    held_out = "not measured: too few shapes"
    if record.held_out_error is not None:
        held_out = f"{significant(record.held_out_error)} px, {percent(record.held_out_relative)} of the shape's radius"
    found = wrong = ""
    if record.held_out_found is not None:
        found = f"{percent(record.held_out_found)} of {record.held_out_objects:,} objects"
        wrong = f"{100 * (record.held_out_wrong or 0):.0f} for 100 objects"
    sides = (
        "both, and it says which" if model.both_sides else "one: a mirror image is not ok" * bool(model.mirror_below)
    )
    mirrored = " and their mirror images" if record.mirrored else ""
    return _filled(
        ("Method", record.method),
        ("Chosen because", record.choice),
        ("Options", ", ".join(f"{name}={value}" for name, value in record.options.items() if value is not None)),
        ("Trained on", f"{record.shapes:,} shapes{mirrored}, with seed {record.seed}, by activeshape {record.version}"),
        ("Held-out error", held_out),
        ("Held-out found", found),
        ("Held-out wrong fits", wrong),
        ("Advice", record.advice),
        ("Data", record.credit),
        ("Terms", record.terms),
        ("Sides", sides),
        ("Tolerance of a point", f"{percent(model.tolerance)} of the shape's radius"),
        ("Limit on a fit", limit_on_errors(model)),
        ("Inflation", f"{model.inflation:.3f}" * (model.inflation != 1)),
        *_of_scheme(model.scheme),
        ("Shape modes", f"{len(shape_model.modes)}, of which {shape_model.mode_count(0.98)} hold 98% of the variance"),
    ) + of_label_errors(record.slips)


def limit_on_errors(model: Model) -> str:
    """What the model's scores ask of a fit, if that is more than to be on the object."""
    if not (errors := model.error_model) or not errors.limit:
        return ""
    limit = f"{errors.limit:.3g} px" if errors.in_pixels else f"{percent(errors.limit)} of the shape's radius"
    if not errors.is_strict:
        return (
            "Some held-out fits were one part off, because the object has parts that look alike. So the score is the "
            f"chance that a fit is within {limit}. A fit with a low score can still be ok: see `locate --check`."
        )
    usual = model.training.held_out_error if errors.in_pixels else model.training.held_out_relative
    given = f"The tolerance is {model.training.tolerance}"
    warning = " That is less than the held-out error, so most fits will not be ok." * (errors.limit < (usual or 0))
    return f"{given}: a fit is ok only if its mean point error is likely to be within {limit}.{warning}"


def of_audit(doubts: Sequence[object], remark: str) -> list[Row]:
    return _filled(("Doubtful labels", f"{len(doubts):,}" if doubts else "none"), ("Audit", remark))


def of_label_errors(sentences: Sequence[str]) -> list[Row]:
    return [["Likely label error", sentence] for sentence in sentences]


def of_dataset(dataset: Dataset) -> list[Row]:
    """No image is read, but each is looked for."""
    count, missing = len(dataset), np.isnan(dataset.shapes).any(2)
    paths = dict.fromkeys(source for source in dataset.sources if isinstance(source, Path))
    absent = [str(path) for path in paths if path in dataset.faults or not path.is_file()]
    radii = radius(dataset.shapes[~missing.all(1)])
    scales = dataset.all_scales()[~np.isnan(dataset.all_scales())]
    boxes = (~np.isnan(dataset.all_boxes()).any(1)).sum()
    return _filled(
        ("Shapes", f"{count:,}"),
        ("Images", f"{len(dataset.by_image()):,}"),
        ("Images not found", _some(absent)),
        ("Subjects", f"{len(set(dataset.groups) - {''}):,}" if dataset.groups else ""),
        ("Boxes", f"{boxes:,}" if boxes else "none"),
        ("Scale", f"{_span(scales)} units a pixel, for {len(scales):,} of {count:,}" if len(scales) else "none"),
        ("Radius", f"{_span(radii)} px" if len(radii) else ""),
        ("Missing points", f"{missing.sum():,}, in {missing.any(1).sum():,} shapes" if missing.any() else "none"),
        *_of_scheme(dataset.scheme),
    )


def _of_scheme(scheme: Scheme) -> list[tuple[str, str]]:
    pairs = sum(index < partner for index, partner in enumerate(scheme.mirror or ()))
    named = sum(a != b for a, b in scheme.pairs)
    unfinished = f"{named}, not used until every point has a partner" if named else "none"
    return [
        ("Scheme", scheme.name),
        ("Points", str(len(scheme))),
        ("Contours", f"{len(scheme.contours)}, {len(closed_contours(scheme))} closed" if scheme.contours else "none"),
        ("Mirror pairs", str(pairs) if scheme.mirror else unfinished),
        ("Measurements", ", ".join(measurement.name for measurement in scheme.measurements)),
        ("Reference distance", " to ".join(scheme.names[index] for index in scheme.reference or ())),
    ]


def _filled(*rows: tuple[str, str]) -> list[Row]:
    return [[label, value] for label, value in rows if value]


def _some(items: Sequence[str]) -> str:
    return "; ".join(items[:3]) + (f"; and {len(items) - 3:,} more" if len(items) > 3 else "")


def _span(values: np.ndarray) -> str:
    return " to ".join(dict.fromkeys(map(significant, (values.min(), values.max()))))
