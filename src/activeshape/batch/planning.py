"""What the inputs as a whole decide: which of them the output can take, and which columns it has."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .._core.errors import ActiveShapeError, warn
from .._core.files import scratch_database
from ..formats import TRACK_FORMATS
from ..images import page_count, pixel_size
from .gallery import Gallery
from .inputs import Inputs, check_inputs, find_inputs


@contextmanager
def listed(arguments: Sequence[str], gallery: Gallery, format: str, has_boxes: bool) -> Iterator[tuple[Inputs, str]]:
    """The inputs, and the format to write. Where that has no frames, videos among a folder's images are left out."""
    with scratch_database() as database, scratch_database() as spare:
        wanted = (item for item in find_inputs(arguments) if item.is_named or not gallery.includes(item.name))
        inputs = Inputs(database, wanted)
        check_inputs(inputs, arguments)
        stills = (item for item in inputs if not (item.fault or item.is_video or page_count(item.name) > 1))
        if format == "deeplabcut" and not has_boxes and not any(stills):
            format = "deeplabcut-results"
        elif format in TRACK_FORMATS and TRACK_FORMATS[format].file_for == "video" and (still := next(stills, None)):
            raise ActiveShapeError(f"{still.name}: expected a video or a stack for {format}, found a single image")
        elif inputs.video_count and (format not in ("csv", *TRACK_FORMATS) or has_boxes):
            cause = "--boxes" if has_boxes else format
            videos = (item for item in inputs if item.is_video)
            if video := next((item for item in videos if item.is_named or inputs.video_count == len(inputs)), None):
                expected = "images to go with --boxes" if has_boxes else f"images for {format} (CSV takes videos)"
                raise ActiveShapeError(f"{video.name}: expected {expected}, found a video")
            first = next(item.name for item in inputs if item.is_video)
            warn(f"{cause} takes no video: left out {inputs.video_count:,}, such as {first}")
            inputs = Inputs(spare, (item for item in inputs if not item.is_video))
        yield inputs, format


def has_pixel_sizes(inputs: Inputs) -> bool:
    return any(pixel_size(item.name) for item in inputs if not (item.is_video or item.fault))
