"""Naming images in a landmark file."""

import os
from functools import cache
from pathlib import Path

from ..._core.files import PathName
from ...model.dataset import Dataset, Origin
from ..interface import Format, Holds
from .image_files import DRIVE, ImageFinder
from .pairing import NAMELESS


class ImageNamer:
    """Names images so that a landmark file in `folder` finds them again, also if both are moved together."""

    def __init__(self, folder: PathName) -> None:
        self.folder = Path(folder).resolve()
        self._prefix = cache(self._prefix_for)

    def __call__(self, image: PathName) -> str:
        parent, name = os.path.split(image)
        return self._prefix(parent) + name

    def _prefix_for(self, parent: str) -> str:
        if DRIVE.match(parent + "/") and not Path(parent).is_absolute():
            return parent + "/"  # a Windows path that was never found
        real = Path(parent).resolve()
        if real.parts[:2] != self.folder.parts[:2]:
            return real.as_posix().rstrip("/") + "/"
        return "" if real == self.folder else Path(os.path.relpath(real, self.folder)).as_posix() + "/"


def image_names(dataset: Dataset, files: dict[Path, list[int]], kind: Format) -> tuple[list[str], str]:
    """For each object: the name as it was written, wherever that still leads to the image, or else a path to it.

    Other programs take a name letter for letter, so only their own format and tables get it as written. A format that
    `keeps_names` does so from any folder, so the text of a signpost to the images is returned too, if one is needed.
    """
    namer, finder, origins = cache(ImageNamer), ImageFinder(), dataset.origins or [Origin()] * len(dataset)
    names, astray = [""] * len(dataset), []
    for file, indices in files.items():
        home, name_of = str(file.parent), namer(file.parent)
        for index in indices:
            source, origin = Path(dataset.name(index)), origins[index]
            if dataset.faults.get(source, "").endswith(NAMELESS):
                continue
            names[index], is_same = name_of(source), origin.format == kind.name
            if origin.image in ("", names[index]) or not (is_same or Holds.PAGES in kind.holds):
                continue
            leads_to = list(map(name_of, finder.candidates(origin.image, home, "", kind.names_from_here)[0]))
            if leads_to == [names[index]] or (not leads_to and is_same and source in dataset.faults):
                names[index] = origin.image
            elif not leads_to and is_same and kind.keeps_names and source.exists():
                astray.append(index)
    if not astray:
        return names, ""
    [file], root = files, os.path.commonpath({Path(dataset.name(index)).parent.resolve() for index in astray})
    name_of, elsewhere = namer(file.parent), ImageFinder(root)
    for index in astray:
        if list(map(name_of, elsewhere.candidates(origins[index].image, root)[0])) == [names[index]]:
            names[index] = origins[index].image
    return names, name_of(Path(root, "-"))[:-1] + "\n"
