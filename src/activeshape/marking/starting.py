"""Opening a folder as a project, and giving it a start: a scheme, a model or annotations."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.errors import ActiveShapeError
from .._core.files import PathName
from ..dataset import Dataset
from ..scheme import Scheme
from .folder import image_names
from .landmarks import from_scheme
from .marks import checked_marks, status
from .store import Store, is_project

if TYPE_CHECKING:
    from ..model import Model


@contextmanager
def open_project(folder: PathName) -> Iterator[tuple[Store, set[str]]]:
    """Yield the folder's project, made if there is none, and the names of the images that the folder holds now."""
    if not Path(folder).is_dir():
        raise ActiveShapeError(f"{folder}: expected a folder, found {'a file' if Path(folder).exists() else 'nothing'}")
    names, new = image_names(Path(folder).resolve()), not is_project(folder)
    if not names:
        raise ActiveShapeError(f"{folder}: expected a folder of images, found none in it")
    with Store(folder, create=True) as store:
        store.register(names)
        try:
            yield store, set(names)
        except ActiveShapeError:
            # A start that failed leaves no empty project, which other commands would read in place of the folder.
            if new and not any(store.marked()):
                store.close()
                store.path.unlink()
            raise


def adopt_scheme(store: Store, scheme: Scheme, origin: PathName) -> list[str]:
    """The landmark that each point of the scheme is. A project with no landmarks takes the scheme's."""
    with store.writing():
        landmarks = store.landmarks()
        if not landmarks["points"]:
            landmarks = store.save_landmarks(from_scheme(scheme), landmarks["revision"])
    ids = {point["name"]: point["id"] for point in landmarks["points"]}
    if strangers := [name for name in scheme.names if name not in ids]:
        raise ActiveShapeError(
            f"{origin}: expected the landmarks that {store.folder} already has, found one named {strangers[0]!r}"
        )
    return [ids[name] for name in scheme.names]


def adopt_model(store: Store, model: "Model", origin: PathName) -> None:
    """Keep a copy of the model in the project, to predict with until the project's own does better."""
    with tempfile.TemporaryDirectory() as scratch, store.writing():
        model.save(file := Path(scratch) / "starter.asm")
        store.set("starter_ids", adopt_scheme(store, model.scheme, origin))
        store.set("starter", file.read_bytes())


def adopt_dataset(store: Store, dataset: Dataset, origin: PathName) -> tuple[int, int]:
    """Take annotations in as accepted marks, on images that have none yet. Points are matched by name.

    Returns:
        How many images took the annotations, and how many kept the marks that they had.
    """
    images = {store.folder / name: image for image, name, _ in store.images()}
    objects = defaultdict(list)
    with store.writing():
        ids = adopt_scheme(store, dataset.scheme, origin)
        for index, source in enumerate(dataset.sources):
            image = images.get(source.parent.resolve() / source.name) if isinstance(source, Path) else None
            if image is None:
                raise ActiveShapeError(f"{origin}: expected images inside {store.folder}, found {dataset.name(index)}")
            objects[image].append(_imported_object(dataset, index, ids))
        free = [sheet for sheet in map(store.sheet, objects) if status(sheet.marks, ids) == "unmarked"]
        store.save_sheets([sheet._replace(marks=checked_marks({"objects": objects[sheet.image]})) for sheet in free])
    return len(free), len(objects) - len(free)


def _imported_object(dataset: Dataset, index: int, ids: list[str]) -> dict[str, Any]:
    points = {
        landmark: {"state": "missing"} if np.isnan(x + y) else {"x": x, "y": y, "state": "accepted"}
        for landmark, (x, y) in zip(ids, dataset.shapes[index].tolist(), strict=True)
    }
    item: dict[str, Any] = {"accepted": True, "points": points}
    for key, texts in ("group", dataset.groups), ("id", dataset.ids):
        if texts is not None and texts[index]:
            item[key] = texts[index]
    for key, numbers in ("box", dataset.boxes), ("scale", dataset.scales):
        if numbers is not None and np.isfinite(numbers[index]).all():
            item[key] = numbers[index].tolist()
    return item
