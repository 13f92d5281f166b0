"""Opening an image file by its signature, whatever it is called."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from .._core.errors import ActiveShapeError
from .._core.files import PathName
from .._core.limits import MAX_IMAGE_BYTES
from .names import file_and_page, image_path, is_contained, starts_dicom
from .picture import Picture
from .pillow import file_picture

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


@contextmanager
def opened(path: PathName) -> Iterator[Picture]:
    """The picture that a path names, undecoded. Any failure in the block becomes one line that names the file."""
    with opened_pages(path) as pictures:
        if (picture := next(pictures, None)) is None:
            raise ActiveShapeError("expected a picture, found no such page")
        yield picture


@contextmanager
def opened_pages(path: PathName) -> Iterator[Iterator[Picture]]:
    """Like `opened`, but that picture and all that follow it in its file."""
    with one_line(path):
        where, page = file_and_page(image := image_path(path))
        if is_contained(image):
            from .containers import contained_picture

            yield iter([contained_picture(where, page)])
            return
        status = where.stat()
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
            raise ActiveShapeError("expected an image, found a pipe or a device")
        if not 0 < (size := status.st_size) <= MAX_IMAGE_BYTES:
            found = f"{size:,} bytes, over the limit of {MAX_IMAGE_BYTES:,}" if size else "an empty file"
            raise ActiveShapeError(f"expected an image, found {found}")
        with where.open("rb") as file:
            start = file.read(512)
            file.seek(0)
            if starts_dicom(start, where):
                from .dicom import dicom_pictures

                pictures = dicom_pictures(where)
            elif start.startswith(TIFF_SIGNATURES):
                from .tiff import tiff_pictures

                pictures = tiff_pictures(file)
            else:
                pictures = iter([file_picture(file, start)])
            yield islice(pictures, page, None)


@contextmanager
def one_line(path: PathName) -> Iterator[None]:
    """Turn whatever a decoder raises into an error that names the file."""
    try:
        yield
    except ActiveShapeError as error:
        named = str(error).startswith(f"{file_and_page(path)[0]}:")
        raise ActiveShapeError(str(error) if named else f"{path}: {error}") from error
    except Exception as error:  # decoders raise nearly every kind of exception on damaged data
        if isinstance(error, OSError) and error.strerror and error.filename:
            raise ActiveShapeError(f"{path}: cannot be read: {error.strerror}") from error
        cause = "a part is missing" if isinstance(error, LookupError) else " ".join(str(error).split())[:200]
        raise ActiveShapeError(f"{path}: expected a whole image, found one that cannot be decoded: {cause}") from error
