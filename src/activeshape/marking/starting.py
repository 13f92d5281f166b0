"""Opening a folder as a project, and giving it a start: a scheme or a model."""

import dataclasses
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from .._core.errors import ActiveShapeError, warn
from .._core.files import PathName, natural
from ..images import FramePath, file_and_page, page_count, page_of
from ..images.names import PAGED_SUFFIXES, is_video
from ..model.scheme import BUILT_IN, Scheme
from .folder import file_names, path_from
from .landmarks import Landmarks, from_scheme, id_for
from .records import Import
from .store import Store, is_project
from .videos import first_frames, frames_by_video, register_videos

if TYPE_CHECKING:
    from ..model.model import Model

PLACEHOLDER = re.compile(r"(point_|curve\d+_)?[0-9]+")  # as TPS files and the page name points


def project_folder(source: Path) -> Path:
    """The folder whose project has the marks of this folder or video."""
    if source.is_dir():
        return source
    if source.is_file() and is_video(source):
        return source.resolve().parent
    kept = ". Any marks on it are kept" * (is_video(source) and is_project(source.parent))
    found = "another kind of file" if source.exists() else f"nothing{kept}"
    raise ActiveShapeError(f"{source}: expected a folder or a video, found {found}")


@contextmanager
def open_project(
    source: PathName, sources: Sequence[Path] = (), same_frames: bool = False, announce: Callable[[str], object] = str
) -> Iterator[tuple[Store, set[str]]]:
    """Yield the project of a folder or a video, made if there is none, and the names of the images that it has now.

    Args:
        sources: those that are inside another file of the folder, as a video's frames are, count among the images.
            Frames are picked from each video that has none.
        same_frames: take each video that has changed to have the frames that were marked.
        announce: is given each video's name before the seconds that picking takes.
    """
    root = project_folder(Path(source)).resolve()
    files, new = file_names(root) if Path(source).is_dir() else [Path(source).resolve().name], not is_project(root)
    parts = _parts(root, [path_from(root, path) for path in sources if FramePath.split(path.name)])
    if new and not files and not parts:
        raise _nothing(source)
    with Store(root, writable=True) as store:
        try:
            yield store, _present(store, Path(source), files, parts, same_frames, announce)
        except ActiveShapeError:
            # A start that failed leaves no empty project, which other commands would read in place of the folder.
            if new and not any(store.sheets("marks NOT NULL")) and not store.tracks():
                store.close()
                store.path.unlink()
            raise


def _present(
    store: Store, source: Path, files: list[str], parts: list[str], same_frames: bool, announce: Callable[[str], object]
) -> set[str]:
    """Of one video, these are its frames and whatever else has marks."""
    videos, images = [*filter(is_video, files)], [name for name in files if not is_video(name)]
    register_videos(store, {*videos, *frames_by_video(parts)}, same_frames)
    known = {name: status for _, name, status in store.images()}
    stacks = (name for name in images if name not in known and name.lower().endswith(PAGED_SUFFIXES))
    pages = [page_of(name, page).as_posix() for name in stacks for page in range(1, page_count(store.folder / name))]
    if source.is_dir():
        earlier, watched = [*filter(FramePath.split, known)], {*videos, *frames_by_video(known)}
    else:
        watched = set(videos)
        earlier = [name for name in known if known[name] != "unmarked" or watched & frames_by_video([name]).keys()]
    names = [*images, *pages, *parts, *_parts(store.folder, earlier)]
    faults = {video: fault for video in sorted({*watched, *frames_by_video(names)}) if (fault := store.fault(video))}
    names = [name for name in names if faults.keys().isdisjoint(frames_by_video([name]))]
    for video in (unseen := sorted(set(videos).difference(faults, frames_by_video(names)))):
        announce(video)
        try:
            names += first_frames(store, video, len(unseen))
        except ActiveShapeError as error:
            faults[video] = str(error)
    if not source.is_dir() and videos[0] in faults:
        raise ActiveShapeError(faults[videos[0]])
    if not names:
        raise ActiveShapeError(min(faults.values())) if faults else _nothing(source)
    for fault in faults.values():
        warn(fault)
    store.register(names)
    return set(names)


def _nothing(source: PathName) -> ActiveShapeError:
    return ActiveShapeError(f"{source}: expected a folder of images or videos, found none in it")


def _parts(root: Path, names: Sequence[str]) -> list[str]:
    files = {name: file_and_page(root / name)[0] for name in names}
    return [name for name, file in files.items() if file.is_file() and file.resolve().is_relative_to(root)]


def adopt_scheme(store: Store, scheme: Scheme, origin: PathName) -> tuple[str, ...]:
    """The landmark that each point of the scheme is. A project with no landmarks takes the scheme's.

    The answer is remembered, so that the same scheme, model or file is taken again whatever became of the landmarks.
    """
    key = str(origin) if origin in (*BUILT_IN, "face") else path_from(store.folder, origin)
    with store.writing():
        landmarks, known = store.landmarks(), store.imports().get(key)
        if known and known.names == scheme.names:
            _adopt_measurements(store, scheme, known.ids)
            return known.ids
        if not landmarks.points:
            landmarks = replace(from_scheme(scheme), scale=landmarks.scale)
            store.save_landmarks(landmarks, store.landmarks_revision())
            store.set("scheme", scheme.to_dict())
        ids = paired(scheme.names, landmarks)
        if strangers := [name for name, id in zip(scheme.names, ids, strict=True) if not id]:
            raise ActiveShapeError(
                f"{origin}: expected the {len(landmarks.ids)} landmarks that {store.folder} already has, "
                f"found {len(scheme)}, with one named {strangers[0]!r}"
            )
        store.set_import(key, replace(known, names=scheme.names, ids=ids) if known else Import(scheme.names, ids))
        _adopt_measurements(store, scheme, ids)
    return ids


def _adopt_measurements(store: Store, scheme: Scheme, ids: Sequence[str]) -> None:
    """A project that began with a bare table learns its measurements from a later scheme or model."""
    original = store.setting("scheme")
    if scheme.measurements and original and not original.get("measurements"):
        names = tuple(id.removeprefix("#") for id in ids)
        if set(names) == set(original["names"]):
            store.set("scheme", dataclasses.replace(scheme, names=names).to_dict())


def is_unnamed(names: Sequence[str]) -> bool:
    return all(map(PLACEHOLDER.fullmatch, names))


def paired(names: Sequence[str], landmarks: Landmarks) -> tuple[str, ...]:
    """By name, or in order where the names of either side say no more than that. A stranger gets ""."""
    live, ids = landmarks.live, {point.id for point in landmarks.points}
    same_count = len(names) == len(live)
    if same_count and is_unnamed(names) and list(names) == sorted(names, key=natural):
        return tuple(point.id for point in sorted(live, key=lambda point: point.name.startswith("curve")))
    present = {point.name: point.id for point in [*landmarks.points, *live]}
    for each in [present.get(name, "") for name in names], [id_for(name) * (id_for(name) in ids) for name in names]:
        if all(each):
            return tuple(each)
    if same_count and is_unnamed([point.name for point in live]):
        return tuple(landmarks.ids)
    return tuple(present.get(name, "") for name in names)


def adopt_model(store: Store, model: Model, origin: PathName) -> None:
    """Keep a copy of the model in the project, to predict with until the project's own does better."""
    with tempfile.TemporaryDirectory() as scratch, store.writing():
        model.save(file := Path(scratch) / "starter.asm")
        store.set("starter_ids", adopt_scheme(store, model.scheme, origin))
        store.set("starter", file.read_bytes())
