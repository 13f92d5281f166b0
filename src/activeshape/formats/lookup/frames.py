"""Between pixels and the coordinates of formats that depend on the image's size (TPS and .asf)."""

from pathlib import Path

import numpy as np

from ..._core.errors import ActiveShapeError, warn
from ...dataset import Dataset
from ...images import image_size
from ..base import FRACTIONS, SHIFTED, Format, Frame


def to_pixels(
    shapes: np.ndarray, sources: list[Path], faults: dict[Path, str], frame: Frame, path: Path
) -> dict[Path, tuple[int, int]]:
    """Convert in place. Returns the sizes that had to be assumed, and adds unreadable images to `faults`."""
    sizes = {}
    for source in dict.fromkeys(sources):
        try:
            sizes[source] = frame.nominal_size if source in faults else image_size(source)
        except ActiveShapeError as error:
            sizes[source], faults[source] = frame.nominal_size, str(error)
    moves = np.array([frame.gain_and_offset(*sizes[source]) for source in sources])
    shapes *= moves[:, :1]
    shapes += moves[:, 1:]
    if assumed := dict.fromkeys(faults, frame.nominal_size):
        warn(
            f"{path}: {len(assumed):,} of {len(sizes):,} images cannot be read (first {next(iter(assumed)).name}), "
            f"and without their size {frame.without_size}"
        )
    return assumed


def from_pixels(dataset: Dataset, kind: Format) -> np.ndarray:
    """The shapes in a format's own coordinates. Those read without their image's size fit few other formats."""
    frame = kind.frame
    # A shape that is only shifted is still of use in a table of measurements; fractions would distort it.
    allowed = {frame and frame.nominal_size, SHIFTED if "shifted shapes" in kind.holds else None}
    refused = {SHIFTED, FRACTIONS} - allowed
    for source in dataset.sources if dataset.faults else ():
        if isinstance(source, Path) and source in dataset.faults and dataset.sizes.get(source) in refused:
            raise ActiveShapeError(dataset.faults[source])
    if frame is None or not len(dataset):
        return dataset.shapes
    moves = np.array([frame.gain_and_offset(*dataset.size(index)) for index in range(len(dataset))])
    return (dataset.shapes - moves[:, 1:]) / moves[:, :1] + 0.0  # no negative zero
