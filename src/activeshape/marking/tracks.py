"""The tracks of one video: the objects as they were imported, and the list of a person's changes to their ids.

A corrected point is not among those changes. It is a mark on its frame, in an object that names its row.
"""

from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from .marks import Plain

DELETED = -1
FrameNumber = Annotated[int, Meta(ge=0, lt=10**9)]
TrackIndex = Annotated[int, Meta(ge=DELETED, lt=2**31)]


class About(Plain, frozen=True):
    """What is known of some imported tracks.

    Attributes:
        video, file: the video, and the file that the tracks came from, by their paths from the project's folder.
        digest: of that file, and of the options that it was read with.
        date: of the import.
        length: of the video, in frames.
        ids: the landmark that each point is.
        names: of the tracks. Those that a person splits off follow them, numbered from `free_number`.
    """

    video: str
    file: str
    digest: str
    date: str
    length: int
    ids: tuple[str, ...]
    names: tuple[str, ...]
    free_number: int


class Change(Plain, frozen=True):
    """From frame `first` to `last`, the first track of each pair becomes the second.

    That is a swap, a join, a split if the second track is new, or a deletion if it is DELETED.
    """

    first: FrameNumber
    last: FrameNumber
    pairs: Annotated[list[tuple[TrackIndex, TrackIndex]], Meta(min_length=1, max_length=2)]


class Changes(Plain, frozen=True):
    """Of the tracks with this id, and the revision that they are (when read) or were made from (when saved)."""

    tracks: int
    revision: int
    changes: list[Change]


class Rows(NamedTuple):
    """A row for each object, in order of frame. `points` are (rows, points, 3) x, y and confidence."""

    frames: np.ndarray
    tracks: np.ndarray
    points: np.ndarray

    def packed(self) -> bytes:
        """As the project file keeps them, and the page reads them."""
        return b"".join(part.astype(kind).tobytes() for part, kind in zip(self, ("<i4", "<i4", "<f4"), strict=True))

    @classmethod
    def unpacked(cls, packed: bytes, point_count: int) -> Rows:
        count = len(packed) // (8 + 12 * point_count)
        frames, tracks = np.frombuffer(packed, "<i4", 2 * count).reshape(2, count)
        return cls(frames, tracks, np.frombuffer(packed, "<f4", offset=8 * count).reshape(count, point_count, 3))

    def changed_tracks(self, changes: list[Change]) -> np.ndarray:
        """The track of each row after the changes. The page's `changedTracks` says the same."""
        tracks = self.tracks.copy()
        for change in changes:
            part = tracks[slice(*np.searchsorted(self.frames, [change.first, change.last + 1]))]
            for rows, new in [(part == old, new) for old, new in change.pairs]:
                part[rows] = new
        return tracks
