"""Taking a model's tracks into a project, and giving them back as a person has corrected them."""

import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from .._core.errors import ActiveShapeError, warn
from .._core.files import PathName, natural
from ..formats.track_table import COLUMNS, NUMBERED, rate_and_length, track_columns, track_names
from ..images import FramePath, page_of
from ..images.names import is_video
from ..model.dataset import Dataset, PlacedBy, indices_by
from .folder import inside, path_from
from .importing import digest_of
from .labels import scale_of
from .marks import CHECKED, Object, coordinates, having
from .starting import adopt_scheme
from .store import Sheet, Store, is_project
from .tracks import DELETED, About, Rows
from .videos import MORE_FRAMES


class Columns(msgspec.Struct):
    """What else the file said of each row."""

    cells: dict[str, list[str]]
    scales: list[float] | None


def holds_tracks(dataset: Dataset) -> bool:
    """Whether all objects are in videos, and a model alone placed most of them."""
    if not all(isinstance(s, FramePath) and is_video(s.file) for s in dataset.sources):
        return False
    placed_by = dataset.placed_by
    return (placed_by == PlacedBy.MODEL).any(1).sum() > 2 * (placed_by == PlacedBy.PERSON).any(1).sum()


def tracks_digest(file: Path, *options: object) -> str:
    """The same whenever the same content is read with the same options. Empty for a folder."""
    return (digest := digest_of(file)) and f"{digest} {options}"


def known_tracks(folder: Path, digest: str) -> list[int]:
    """The ids of the tracks with this digest, if the folder's project has taken them in."""
    if not digest or not is_project(folder):
        return []
    with Store(folder) as store:
        return [id for id, about in store.tracks().items() if about.digest == digest]


def _by_video(dataset: Dataset) -> dict[Path, list[int]]:
    """The objects that have points, in order of frame."""
    found = np.flatnonzero(~np.isnan(dataset.shapes[..., 0]).all(1)).tolist()
    frames = [(source, row) for row in found if isinstance(source := dataset.sources[row], FramePath)]
    frames.sort(key=lambda each: each[0].index)
    videos = indices_by(source.file for source, _ in frames)
    return {video: [frames[index][1] for index in indices] for video, indices in videos.items()}


def least_sure_frames(dataset: Dataset) -> list[Path]:
    """Of each video, the one in each of some equal parts. They are there to be marked beside the tracks."""
    assert dataset.confidence is not None
    sureness = np.where(np.isin(dataset.placed_by, (PlacedBy.MODEL, PlacedBy.UNDECIDED)), dataset.confidence, 1).mean(1)
    videos = _by_video(dataset).values()
    parts = (part for rows in videos for part in np.array_split(rows, -(-MORE_FRAMES // len(videos))) if len(part))
    return [Path(dataset.name(part[sureness[part].argmin()])) for part in parts]


def adopt_tracks(store: Store, dataset: Dataset, origin: PathName, digest: str) -> list[int]:
    """Store the tracks of each video that the project can use, and return their ids.

    Earlier tracks of the same video stay only if a person has worked on them.
    """
    videos = {path_from(store.folder, file): rows for file, rows in _by_video(dataset).items()}
    faults = {video: _fault(store, video) for video in videos}
    if all(faults.values()):
        raise ActiveShapeError(next(iter(faults.values())))
    for fault in filter(None, faults.values()):
        warn(f"{fault}. Its tracks are left out")
    with store.writing():
        ids, added = adopt_scheme(store, dataset.scheme, origin), []
        for video in (video for video in videos if not faults[video]):
            for id, earlier in store.tracks().items():
                if earlier.video == video and not store.changes(id).changes and not any(corrected_sheets(store, id)):
                    store.remove_tracks(id)
            rows, names = _rows(own := dataset.subset(videos[video]))
            numbers = [int(numbered[1]) for name in names if (numbered := NUMBERED.fullmatch(name))]
            about = About(
                video,
                path_from(store.folder, origin),
                digest,
                time.strftime("%Y-%m-%d %H:%M"),
                _length(store.folder / video, int(rows.frames[-1]), origin),
                ids,
                names,
                max(numbers, default=-1) + 1,
            )
            cells = {heading: list(column) for heading, column in own.columns.items() if heading not in COLUMNS}
            columns = Columns(cells, None if own.scales is None else own.scales.tolist())
            added.append(store.add_tracks(about, rows.packed(), msgspec.msgpack.encode(columns)))
    return added


def _fault(store: Store, video: str) -> str:
    if video not in store.videos():
        return f"{video}: expected the video of these tracks in {store.folder}, found none of that name"
    return store.fault(video)


def _length(video: Path, last: int, origin: PathName) -> int:
    if 0 < (length := rate_and_length(video)[1]) < 0.99 * last:
        warn(f"{origin} has tracks up to frame {last:,}, but {video} has {length:,} frames. Is it the same video?")
    return max(length, last + 1)


def _rows(dataset: Dataset) -> tuple[Rows, tuple[str, ...]]:
    own = track_names(dataset)
    indices = {name: index for index, name in enumerate(sorted(set(own), key=natural))}
    frames = np.array([source.index for source in dataset.sources if isinstance(source, FramePath)])
    points = np.dstack([dataset.shapes, np.asarray(dataset.confidence)])
    return Rows(frames, np.array([indices[name] for name in own]), points), tuple(indices)


def corrected_sheets(store: Store, tracks: int) -> Iterator[Sheet]:
    """Those with an object that stands for a row of these tracks."""
    return (sheet for _, sheet in store.sheets(f"marks LIKE '%\"row\":[{tracks:d},%'"))


def _corrections(store: Store, tracks: int) -> Iterator[tuple[int, Object]]:
    objects = (item for sheet in corrected_sheets(store, tracks) for item in sheet.marks.objects)
    return ((item.row[1], item) for item in objects if item.row and item.row[0] == tracks)


def corrected_tracks(store: Store, tracks: int) -> Dataset:
    """With a person's ids and points, and with the columns of `locate` computed again for those points."""
    from .recomputing import recomputed

    about, landmarks = store.about(tracks), store.landmarks()
    rows = Rows.unpacked(store.packed_tracks(tracks, "array"), len(about.ids))
    points, moved = rows.points.astype(float).round(3), np.zeros(len(rows.points), bool)
    for row, item in _corrections(store, tracks):
        if 0 <= row < len(points):
            checked = np.isin(about.ids, list(having(item.points, CHECKED)))
            points[row, checked, :2], points[row, checked, 2] = coordinates(item.points, about.ids)[checked], np.nan
            moved[row] = checked.any()
    own = rows.changed_tracks(changes := store.changes(tracks).changes)
    order = np.lexsort([own, rows.frames])
    if not len(kept := order[own[order] != DELETED]):
        raise ActiveShapeError("Every track is deleted, so there is nothing to export.")
    names = {index: track_columns(_name(about, index)) for index in np.unique(own[kept]).tolist()}
    headings = dict.fromkeys(heading for cells in names.values() for heading in cells)
    columns = msgspec.msgpack.decode(store.packed_tracks(tracks, "columns"), type=Columns)
    cells = {heading: [names[index].get(heading, "") for index in own[kept].tolist()] for heading in headings}
    cells |= {heading: [column[row] for row in kept.tolist()] for heading, column in columns.cells.items()}
    if changes:
        cells.pop("encounter", None)  # it names the ids as they were
    stated = np.full(len(kept), np.nan) if columns.scales is None else np.array(columns.scales)[kept]
    scales = np.array([scale_of(None, scale if scale > 0 else None, landmarks) for scale in stated.tolist()], float)
    ids = [id for id in landmarks.ids if id in about.ids]
    points, video = points[kept][:, [about.ids.index(id) for id in ids]], inside(store.folder, about.video)
    dataset = Dataset(
        sources=[page_of(video, frame) for frame in rows.frames[kept].tolist()],
        shapes=points[..., :2],
        scheme=store.scheme(landmarks, ids),
        scales=None if np.isnan(scales).all() else scales,
        columns=cells,
        confidence=points[..., 2],
    )
    return recomputed(dataset, moved[kept], stated)


def _name(about: About, index: int) -> str:
    """The page's `trackName` says the same."""
    beyond = index - len(about.names)
    return about.names[index] if beyond < 0 else f"individual{about.free_number + beyond}"
