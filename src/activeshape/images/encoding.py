"""Writing a video that browsers play: H.264 in MP4, each frame at its own time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from .._core.errors import ActiveShapeError
from .._core.files import PathName, replacing
from .._core.kernels.jit import kernel

TICK = Fraction(1, 90_000)  # seconds
QUALITY = {"preset": "ultrafast", "crf": "21"}  # an overlay is for looking at, and must not hold up the tracking
BT601 = 6  # the colour matrix of `_to_yuv`, in FFmpeg's numbering


@contextmanager
def writing_video(path: PathName, rate: float) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Yield `add(RGB pixels, seconds)`. The file appears when the block ends well, if a frame was added."""
    with ExitStack() as stack:
        encoder: _Encoder | None = None

        def add(pixels: np.ndarray, seconds: float) -> None:
            nonlocal encoder
            if encoder is None:
                encoder = stack.enter_context(_encoding(path, rate, pixels.shape))
            encoder.add(pixels, seconds)

        yield add


@contextmanager
def _encoding(path: PathName, rate: float, shape: tuple[int, ...]) -> Iterator[_Encoder]:
    try:
        with replacing(path) as draft:
            encoder = _Encoder(draft, rate, *shape[:2])
            with encoder.container:
                yield encoder
                encoder.container.mux(encoder.stream.encode(None))
    except av.FFmpegError as error:
        raise ActiveShapeError(f"{path}: cannot be written as a video: {error.strerror}") from error


class _Encoder:
    def __init__(self, path: Path, rate: float, height: int, width: int) -> None:
        self.container = av.open(f"file:{path}", "w", "mp4", container_options={"movflags": "faststart"})
        self.stream = self.container.add_stream("h264", Fraction(rate).limit_denominator(1001), QUALITY)
        codec = self.stream.codec_context
        codec.width, codec.height = width + width % 2, height + height % 2  # colour is stored 2 x 2
        codec.pix_fmt, codec.colorspace, codec.time_base, codec.thread_type = "yuv420p", BT601, TICK, "AUTO"
        self._last = -1

    def add(self, pixels: np.ndarray, seconds: float) -> None:
        height, width = self.stream.codec_context.height, self.stream.codec_context.width
        if pixels.shape[:2] != (height, width):
            pixels = np.pad(pixels, ((0, height - pixels.shape[0]), (0, width - pixels.shape[1]), (0, 0)), "edge")
        planes = np.empty((height * 3 // 2, width), np.uint8)
        rows = np.require(pixels, np.uint8, ["C", "W"]).reshape(height, 3 * width)
        _to_yuv(rows, planes[:height], *planes[height:].reshape(2, height // 2, width // 2))
        frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
        self._last = max(round(seconds / TICK), self._last + 1)
        frame.pts, frame.time_base = self._last, TICK
        self.container.mux(self.stream.encode(frame))


@kernel
def _to_yuv(rgb: np.ndarray, luma: np.ndarray, blue: np.ndarray, red: np.ndarray) -> None:
    """To video levels, with the colour of the first pixel of each four. FFmpeg's own takes several times as long."""
    for y in range(luma.shape[0]):
        for x in range(luma.shape[1]):
            r, g, b = rgb[y, 3 * x], rgb[y, 3 * x + 1], rgb[y, 3 * x + 2]
            luma[y, x] = (16829 * r + 33039 * g + 6416 * b + (33 << 15)) >> 16
        if y % 2 == 0:
            for x in range(blue.shape[1]):
                r, g, b = rgb[y, 6 * x], rgb[y, 6 * x + 1], rgb[y, 6 * x + 2]
                blue[y // 2, x] = (28784 * b - 9714 * r - 19070 * g + (257 << 15)) >> 16
                red[y // 2, x] = (28784 * r - 24103 * g - 4681 * b + (257 << 15)) >> 16
