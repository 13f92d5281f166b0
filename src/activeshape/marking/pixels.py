"""Images for the page, and in grey for the models."""

import functools
import json
from pathlib import Path

import numpy as np
from starlette.responses import FileResponse, Response

from ..images import read_deep, read_image, read_reduced
from ..images.opening import opened


def pixels_response(path: Path) -> Response:
    """A JPEG that a browser shows as we read it goes as it is. Any other goes as upright samples in their own depth."""
    with opened(path) as picture:
        jpeg = picture.jpeg
        # Browsers honour the orientation in EXIF, but not the one in XMP.
        if jpeg and jpeg.mode in ("L", "RGB") and b"tiff:Orientation" not in jpeg.info.get("xmp", b""):
            return FileResponse(path, media_type="image/jpeg")
    samples = read_deep(path)
    if samples.dtype == np.uint8:
        samples, _ = read_reduced(path, 1, colour=True)
    elif samples.dtype not in (np.uint8, np.uint16):
        samples = np.nan_to_num(samples.astype(np.float32), posinf=0, neginf=0)
    height, width, channels = np.atleast_3d(samples).shape
    layout = {"width": width, "height": height, "channels": channels, "type": samples.dtype.name}
    return Response(samples.tobytes(), headers={"X-Samples": json.dumps(layout)}, media_type="application/octet-stream")


def grey(path: Path) -> np.ndarray:
    """Kept for the last few files, since every step of a drag asks again."""
    return _grey(path, path.stat().st_mtime_ns) if path.is_file() else read_image(path)


@functools.lru_cache(maxsize=6)
def _grey(path: Path, modified: int) -> np.ndarray:
    return read_image(path)
