"""Images for the page and for the models."""

import functools
import io
import json
from pathlib import Path

import numpy as np
from PIL import Image
from starlette.responses import FileResponse, Response

from ..images import file_and_page, image_size, read_deep, read_reduced, shown_range
from ..images.names import is_video
from ..images.opening import opened
from ..model.scene import Scene
from ..pictures.crops import framing, resample

MOST_GAIN = 3  # more would show only noise


def pixels_response(path: Path) -> Response:
    """A JPEG that a browser shows as we read it goes as it is. Any other goes as upright samples in their own depth."""
    with opened(path) as picture:
        jpeg = picture.jpeg if path.is_file() else None
        # Browsers honour the orientation in EXIF, but not the one in XMP.
        if jpeg and jpeg.mode in ("L", "RGB") and b"tiff:Orientation" not in jpeg.info.get("xmp", b""):
            return FileResponse(path, media_type="image/jpeg")
    is_frame = is_video(file_and_page(path)[0])  # it has 8 bits, and is slow to reach
    samples = read_reduced(path, 1, colour=True)[0] if is_frame else read_deep(path)
    low, high = map(float, shown_range(samples))  # the page starts from the picture that the models see
    if samples.dtype == np.uint8 and not is_frame:
        samples, _ = read_reduced(path, 1, colour=True)
    elif samples.dtype not in (np.uint8, np.uint16):
        samples = np.nan_to_num(samples.astype(np.float32), nan=low, posinf=low, neginf=low)
    height, width, channels = np.atleast_3d(samples).shape
    layout = {"width": width, "height": height, "channels": channels, "type": samples.dtype.name}
    header = json.dumps(layout | {"plainWindow": {"low": low, "high": high if high > low else low + 1, "gamma": 1}})
    return Response(samples.tobytes(), headers={"X-Samples": header}, media_type="application/octet-stream")


def tile_response(path: Path, size: tuple[int, int], matrix: np.ndarray | None, stretch: bool) -> Response:
    """A small JPEG of the image moved by a similarity, or of all of it. A close-up needs its contrast stretched."""
    if matrix is None:
        matrix = framing(np.array([(0, 0), image_size(path)]) - 0.5, size, 0)
    pixels, reduction = read_reduced(path, 1 / np.hypot(*matrix[0, :2]), colour=True)
    shift = (reduction - 1) / 2
    tile = resample(pixels, matrix @ [[reduction, 0, shift], [0, reduction, shift], [0, 0, 1]], size)
    if stretch:
        low, high = np.percentile(tile[::4, ::4], (1, 99))
        gain = min(255 / (high - low + 1), MOST_GAIN)
        middle = np.clip((low + high) / 2, gain * (high - low) / 2, 255 - gain * (high - low) / 2)
        levels = middle + gain * (np.arange(256) - (low + high) / 2)
        tile = levels.round().clip(0, 255).astype(np.uint8).take(tile)
    Image.fromarray(tile).save(content := io.BytesIO(), "JPEG", quality=90)
    return Response(content.getvalue(), media_type="image/jpeg")


def scene_of(path: Path) -> Scene:
    """Kept for the last few files, with their features, since every step of a drag asks again."""
    file = file_and_page(path)[0]
    return _scene(path, file.stat().st_mtime_ns if file.is_file() else 0)


@functools.lru_cache(maxsize=6)
def _scene(path: Path, modified: int) -> Scene:
    scene = Scene(path)
    _ = scene.grey  # decoded before threads share it
    return scene
