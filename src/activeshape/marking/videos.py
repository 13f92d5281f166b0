"""The videos of a project: whether each is still the one that was marked, and which of its frames are to be marked."""

from collections.abc import Collection, Iterable
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from .._core.errors import ActiveShapeError
from ..images import page_of
from .folder import fingerprint, frame_in, inside
from .store import Store
from .view import View

if TYPE_CHECKING:
    from ..model.model import Model

FIRST_FRAMES, MORE_FRAMES = 30, 10


def frames_by_video(names: Iterable[str]) -> dict[str, list[int]]:
    frames: dict[str, list[int]] = {}
    for video, number in filter(None, map(frame_in, names)):
        frames.setdefault(video, []).append(number)
    return frames


def register_videos(store: Store, videos: Collection[str], same_frames: bool) -> None:
    """Note what each video is now. One that has changed is taken only if nobody has worked on it, or on request."""
    with store.writing():
        known, worked_on = store.videos(), _worked_on(store)
        for video in videos:
            now = fingerprint(store.folder / video)
            if known.get(video, now) != now and not same_frames:
                if video in worked_on:
                    continue
                store.forget(image for image, name, _ in store.images() if video in frames_by_video([name]))
            known[video] = now
        store.set("videos", known)


def _worked_on(store: Store) -> set[str]:
    names = (name for name, _ in store.sheets("marks NOT NULL OR id IN (SELECT image FROM records)"))
    return {*frames_by_video(names), *(about.video for about in store.tracks().values())}


def view_of(store: Store, video: str) -> View:
    """The last view, unless that is of something other than this video."""
    view, own = store.view(), {image for image, name, _ in store.images() if video in frames_by_video([name])}
    has_tracks = any(id == view.tracks and about.video == video for id, about in store.tracks().items())
    return replace(view, image=view.image if view.image in own else None, proofreading=view.proofreading and has_tracks)


def first_frames(store: Store, video: str, video_count: int) -> list[str]:
    """Frames that differ: this video's share of the first ones."""
    return _picked(store, {video: []}, ceil(FIRST_FRAMES / video_count))


def more_frames(store: Store, present: Collection[str], model: Model | None) -> list[str]:
    """Other frames of the videos that have some: those that the model is least sure of, if there is one."""
    if not (marked := {video: own for video, own in frames_by_video(present).items() if not store.fault(video)}):
        raise ActiveShapeError(f"{store.folder}: expected a video to take frames from, found none that can be used")
    return _picked(store, marked, MORE_FRAMES, model)


def _picked(store: Store, marked: dict[str, list[int]], count: int, model: Model | None = None) -> list[str]:
    from .picking import pick  # it loads FFmpeg

    files: dict[Path, str] = {inside(store.folder, video): video for video in marked}
    frames = pick({file: marked[video] for file, video in files.items()}, count, model)
    return [page_of(files[file], number).as_posix() for file, number in frames]
