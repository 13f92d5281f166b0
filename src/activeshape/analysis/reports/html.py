"""Self-contained HTML pages. The templates escape every value, and the pages allow no script or request."""

import base64
import io
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from ... import __version__
from ..._core.files import PathName, replacing
from . import wording

PAGE_SUFFIXES = (".html", ".htm")


def jpeg_address(picture: np.ndarray) -> str:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG", quality=85, subsampling=0)
    return _address("image/jpeg", file)


def svg_address(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="svg", dpi=200, metadata={"Date": None})
    return _address("image/svg+xml", file)


def _address(kind: str, file: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def write_page(path: PathName, template: str, **values: Any) -> None:
    loader = jinja2.PackageLoader(__package__)
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    templates.filters["percent"] = wording.percent
    page = templates.get_template(template).render(version=__version__, **values)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")
