"""The figures of a page, which can also be saved one by one for a paper."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..._core.errors import printable
from ..._core.files import PathName, replacing
from . import charts
from .html import svg_address

FORMATS = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}  # with no date, equal figures are equal files


@dataclass
class Figures:
    """A page gives the names of models and groups as text beside a figure. A saved figure needs them in itself."""

    kept: dict[str, tuple[Figure, Sequence[str], str]] = field(default_factory=dict)

    def add(self, name: str, figure: Figure, series: Sequence[str] = (), title: str = "") -> str:
        """Keep a figure whose colours stand for `series`, and return its address for the page."""
        self.kept[re.sub(r"[^\w-]+", "_", name, flags=re.ASCII)[:80]] = figure, series, title
        return svg_address(figure)

    def save(self, folder: PathName) -> None:
        """Write each as SVG and as PDF, with its title and legend, and with text that can be edited."""
        with mpl.rc_context({"svg.fonttype": "none", "pdf.fonttype": 42, "text.parse_math": False}):
            for name, (figure, series, title) in self.kept.items():
                _explain(figure, series, title)
                for kind, metadata in FORMATS.items():
                    with replacing(Path(folder, f"{name}.{kind}")) as draft:
                        figure.savefig(draft, format=kind, dpi=600, bbox_inches="tight", metadata=metadata)


def _explain(figure: Figure, series: Sequence[str], title: str) -> None:
    """Outside the figure's edges, so that a long legend does not squeeze the chart."""
    keys = [Line2D([], [], color=charts.colour(i), marker=charts.marker(i), linestyle="") for i in range(len(series))]
    own_keys, own_labels = figure.axes[0].get_legend_handles_labels()
    if labels := [*map(printable, series), *own_labels]:
        style = {"frameon": False, "labelcolor": charts.INK, "fontsize": 8, "ncols": int(figure.get_figwidth() / 1.7)}
        figure.legend([*keys, *own_keys], labels, loc="upper center", bbox_to_anchor=(0.5, 0), **style)
    if title:
        figure.text(0.5, 1.01, printable(title), ha="center", va="bottom", color=charts.INK, fontsize=10)
