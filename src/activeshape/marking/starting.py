"""Opening a folder as a project, and giving it a start: a scheme or a model."""

import dataclasses
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from .._core.errors import ActiveShapeError
from .._core.files import PathName, natural
from ..images import file_and_page, page_count, page_of
from ..images.names import PAGED_SUFFIXES
from ..model.scheme import BUILT_IN, Scheme
from .folder import image_names, path_from
from .landmarks import Landmarks, from_scheme, id_for
from .records import Import
from .store import Store, is_project

if TYPE_CHECKING:
    from ..model.model import Model

PLACEHOLDER = re.compile(r"(point_|curve\d+_)?[0-9]+")  # as TPS files and the page name points


@contextmanager
def open_project(folder: PathName, sources: Sequence[Path] = ()) -> Iterator[tuple[Store, set[str]]]:
    """Yield the folder's project, made if there is none, and the names of the images that the folder holds now.

    Those of `sources` that are inside another file of the folder, as a video's frames are, count among them.
    """
    if not Path(folder).is_dir():
        raise ActiveShapeError(f"{folder}: expected a folder, found {'a file' if Path(folder).exists() else 'nothing'}")
    root, new = Path(folder).resolve(), not is_project(folder)
    files, parts = image_names(root), _parts(root, [path_from(root, path) for path in sources if "#" in path.name])
    nothing = ActiveShapeError(f"{folder}: expected a folder of images, found none in it")
    if new and not files and not parts:
        raise nothing
    with Store(folder, writable=True) as store:
        known = {name for _, name, _ in store.images()}
        stacks = (name for name in files if name not in known and name.lower().endswith(PAGED_SUFFIXES))
        pages = [page_of(name, page).as_posix() for name in stacks for page in range(1, page_count(root / name))]
        names = [*files, *parts, *pages, *_parts(root, [name for name in known if "#" in name])]
        if not names:
            raise nothing
        store.register(names)
        try:
            yield store, set(names)
        except ActiveShapeError:
            # A start that failed leaves no empty project, which other commands would read in place of the folder.
            if new and not any(store.sheets("marks NOT NULL")):
                store.close()
                store.path.unlink()
            raise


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
