"""The page or picture of a model or of annotations."""

from collections.abc import Sequence
from pathlib import Path

from .._core.errors import ActiveShapeError
from .._core.files import PathName, replacing
from ..scheme import Scheme
from ..shape_model import ShapeModel
from . import diagrams, tables
from .html import PAGE_SUFFIXES, svg_address, write_page


def write_inspection(
    shape_model: ShapeModel,
    scheme: Scheme,
    path: PathName,
    title: str = "Shape model",
    facts: Sequence[tables.Row] = (),
    modes: int = 6,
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
        scheme=scheme,
        diagram=svg_address(diagrams.shape_sheet(shape_model, scheme, modes=0)),
        modes=svg_address(diagrams.shape_sheet(shape_model, scheme, modes, numbered=False)) if modes else None,
    )
