"""The page or picture of a model or of annotations."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..._core.errors import ActiveShapeError
from ..._core.files import PathName, replacing
from ..._core.threads import thread_map
from ...geometry import transform
from ...geometry.shape_model import ShapeModel
from ...model.dataset import Dataset
from ...model.scheme import Scheme
from ...pictures.crops import framing, resample
from ...pictures.drawing import FAILED_COLOUR, SURE_COLOUR, UNSURE_COLOUR, WHITE, draw_lines, draw_ring, draw_shape
from ...training.auditing.doubts import Doubt, short_names
from . import diagrams, wording
from .html import PAGE_SUFFIXES, jpeg_address, svg_address, write_page

MOST_PICTURES = 200
PICTURE = (640, 520)  # pixels: twice what it is shown at
PEN = 2


def write_inspection(
    shape_model: ShapeModel,
    scheme: Scheme,
    path: PathName,
    title: str = "Shape model",
    facts: Sequence[wording.Row] = (),
    modes: int = 6,
    doubts: Sequence[dict[str, str]] = (),
) -> None:
    """Draw the numbered points and the modes: as a picture, or as a page that also has the facts and the names."""
    suffix = Path(path).suffix.lower()
    if suffix in (".png", ".svg", ".pdf"):
        with replacing(path) as draft:
            diagrams.shape_sheet(shape_model, scheme, modes).savefig(draft, dpi=150)
        return
    if suffix not in PAGE_SUFFIXES:
        raise ActiveShapeError(f"{path}: expected .html, .png, .svg or .pdf, found {suffix or 'no extension'}")
    modes = min(modes, len(shape_model.modes))
    write_page(
        path,
        "inspection.html",
        title=title,
        facts=facts,
        doubts=doubts,
        scheme=scheme,
        diagram=svg_address(diagrams.shape_sheet(shape_model, scheme, modes=0)),
        modes=svg_address(diagrams.shape_sheet(shape_model, scheme, modes, numbered=False)) if modes else None,
    )


def pictured(dataset: Dataset, doubts: Sequence[Doubt]) -> list[dict[str, str]]:
    """The doubts as the page shows them, the worst with a picture."""
    names = short_names(dataset)
    pictures = thread_map(lambda doubt: _picture(dataset, doubt), doubts[:MOST_PICTURES])
    pictures += [""] * (len(doubts) - len(pictures))
    return [
        {"name": names[doubt.row], "finding": doubt.finding, "flag": doubt.treatment, "picture": picture}
        for doubt, picture in zip(doubts, pictures, strict=True)
    ]


def _picture(dataset: Dataset, doubt: Doubt) -> str:
    try:
        image = dataset.colour(doubt.row)
    except ActiveShapeError:
        return ""
    labels, odd = dataset.shapes[doubt.row], list(doubt.points) or slice(None)
    expected = np.full_like(labels, np.nan)
    if doubt.expected is not None:
        expected[odd] = doubt.expected[odd]
    shapes = np.stack([labels, expected])
    matrix = framing(shapes.reshape(-1, 2).clip(0, image.shape[1::-1]), PICTURE, margin=0.1)
    picture = resample(image, matrix, PICTURE)
    labels, expected = transform(shapes, matrix).clip(8, np.subtract(PICTURE, 9))  # a stray point shows at the edge
    draw_lines(picture, np.stack([labels, expected], axis=1), WHITE, PEN)
    draw_shape(picture, labels, dataset.scheme, UNSURE_COLOUR, PEN)
    draw_shape(picture, expected, dataset.scheme, SURE_COLOUR, PEN)
    for point in doubt.points:
        draw_ring(picture, labels[point], 7 * PEN, FAILED_COLOUR, PEN)
    return jpeg_address(picture)
