"""Finding the image that a landmark file names, after the project has been moved or made on another system."""

import os
import re
import unicodedata
from contextlib import suppress
from functools import cache, cached_property
from itertools import product
from pathlib import Path

from ..._core.errors import ActiveShapeError
from ..._core.files import PathName, visible_files
from ...images.names import IMAGE_SUFFIXES, is_image, is_video

USUAL_FOLDERS = ("images", "image", "imgs", "img", "jpg", "jpeg", "jpegimages", "png", "photos", "pictures", "frames")
ANCESTORS = 3  # DeepLabCut names images from its project's root, two folders above the file
EXPORTS = "exports"  # of a marking project
DEEPEST = 6  # of a path that leads nowhere, this many folders are compared
LONGEST_PATH = 4096
DRIVE = re.compile("[A-Za-z]:/")


def folded(name: str) -> str:
    """What the ways to type and store one file name have in common."""
    return (name if name.isascii() else unicodedata.normalize("NFKC", name)).casefold().strip()


def _keys(name: str) -> tuple[str, ...]:
    """An image also answers to its name without the extension."""
    key = folded(name)
    return (key, key.rpartition(".")[0]) if key.endswith(IMAGE_SUFFIXES) else (key,)


class ImageFinder:
    """Looks for images under `images` if that is given, and otherwise near the file that names them.

    Each folder is listed once, so the time is linear in the number of names.
    """

    def __init__(self, images: PathName | None = None) -> None:
        if images is not None and not Path(images).is_dir():
            raise ActiveShapeError(f"{images}: expected a folder of images, found none")
        self.images = None if images is None else os.fspath(images)
        self._listing = cache(_listing)
        self._alike = cache(self._by_key)
        self._folders = cache(self._follow)
        self._parent = cache(_parent)
        self._usual = cache(self._usual_folders)
        self._places = cache(self._places_for)

    def candidates(self, name: str, home: str, split: str = "", from_here: bool = False) -> tuple[list[str], bool]:
        """The files that a name may mean, and whether they are where it says.

        Args:
            name: as written, with either slash, in any letter case, with or without its extension.
            home: the folder of the landmark file.
            split: another folder's name to try, such as val2017 for person_keypoints_val2017.json.
            from_here: whether the name may also be relative to the working directory.
        """
        if len(name) > LONGEST_PATH:
            return [], False
        written, slash, base = name.replace("\\", "/").rpartition("/")
        written = written or slash
        for rank, folders in enumerate(self._places(home, written, split, from_here)):
            if found := [path for folder in folders for path in self._named(folder, base, files=True)]:
                return found if len(found) == 1 else list({os.path.realpath(p): p for p in found}.values()), rank == 0
        return (self._anywhere(written, base) if self.images else []), False

    def _places_for(self, home: str, written: str, split: str, from_here: bool) -> list[list[str]]:
        """Groups of equally likely folders, likeliest first."""
        parts = [part for part in written.split("/") if part not in ("", ".")]
        absolute = written.startswith("/") or bool(DRIVE.match(written + "/"))
        if self.images:
            return [[] if absolute or ".." in parts else self._folders(self.images, written)]
        if absolute:
            stated = self._folders(written, "") if Path(written).is_absolute() else []
        else:
            roots = [home, "."] if from_here and not Path(home).samefile(".") else [home]
            stated = [folder for root in roots for folder in self._folders(root, written)]
            for up in range(1, ANCESTORS + 1 if parts else 0):
                stated = stated or self._folders(home, "../" * up + written)
        if stated and parts:
            return [stated]  # the folder is there, so an image of the same name elsewhere is another image
        tails = ["/".join(parts[start:]) for start in range(max(0, len(parts) - DEEPEST), len(parts) + 1)]
        roots = [home, *self._usual(home, split)]
        return [stated, *([folder for root in roots for folder in self._folders(root, tail)] for tail in tails)]

    def _usual_folders(self, home: str, split: str) -> list[str]:
        """Such as images/ and ../images/; for labels/train/ also images/train/; and COCO's folder of a split."""
        usual = [*USUAL_FOLDERS, *([split, f"images/{split}"] if split else [])]
        names = [*usual, *(f"../{name}" for name in usual), f"../../images/{Path(home).absolute().name}"]
        return list(dict.fromkeys(folder for name in names for folder in self._folders(home, name)))

    def _follow(self, root: str, relative: str) -> list[str]:
        folders = [root] if self._listing(root) is not None else []
        for part in relative.split("/"):
            if part == "..":
                folders = [self._parent(folder) for folder in folders]
            elif part not in ("", "."):
                folders = [path for folder in folders for path in self._named(folder, part, files=False)]
        return [os.path.normpath(folder) for folder in folders]

    def _by_key(self, folder: str) -> dict[str, list[os.DirEntry[str]]]:
        entries: dict[str, list[os.DirEntry[str]]] = {}
        for name, entry in (self._listing(folder) or {}).items():
            for key in _keys(name):
                entries.setdefault(key, []).append(entry)
        return entries

    def _named(self, folder: str, name: str, files: bool) -> list[str]:
        """The entry with exactly this name, or else all that differ only in letter case or by an image's extension."""
        if (exact := (self._listing(folder) or {}).get(name)) and exact.is_dir() != files:
            return [exact.path]
        alike = [entry for entry in self._alike(folder).get(folded(name), ()) if entry.is_dir() != files]
        return [entry.path for entry in alike if entry.name.rpartition(".")[0] == name] or [it.path for it in alike]

    @cached_property
    def _index(self) -> tuple[dict[tuple[str, ...], list[str]], set[str]]:
        """All files under `images` by the last one, two and more parts of their paths, and the folders with images."""
        files: dict[tuple[str, ...], list[str]] = {}
        folders: set[str] = set()
        for path in visible_files(root := Path(self.images or "")):
            if path.parts[len(root.parts)] == EXPORTS and "images" in path.parts[len(root.parts) + 2 :]:
                continue  # copies, for a format that needs its images beside it
            parents = [folded(part) for part in path.parts[-DEEPEST - 1 : -1]]
            if parents and parents[-1] not in folders and (is_image(path) or is_video(path)):
                folders.add(parents[-1])
            for key, start in product(_keys(path.name), range(len(parents) + 1)):
                files.setdefault((*parents[start:], key), []).append(str(path))
        return files, folders

    def _anywhere(self, written: str, base: str) -> list[str]:
        """The files of this name under `images` whose folders agree best with those written."""
        files, folders = self._index
        parents = [folded(part) for part in written.split("/")[-DEEPEST:]]
        # If the folder that is written is there, an image of the same name elsewhere is another image.
        starts = range(len(parents) + (parents[-1] not in folders))
        return next(filter(None, (files.get((*parents[start:], folded(base))) for start in starts)), [])


def _listing(folder: str) -> dict[str, os.DirEntry[str]] | None:
    with suppress(OSError, ValueError), os.scandir(folder) as entries:
        return {entry.name: entry for entry in entries}
    return None


def _parent(folder: str) -> str:
    """The folder above: as written, unless a link makes that another folder."""
    short, real = os.path.normpath(f"{folder}/.."), os.path.realpath(f"{folder}/..")
    return short if os.path.realpath(short) == real else real


def first_object_file(file: Path) -> Path:
    """photo.pts for photo#2.pts, which holds the second object of photo.jpg."""
    return file.with_stem(re.sub("(?<=.)#[0-9]+$", "", file.stem)) if "#" in file.name else file


def signpost(file: Path) -> Path:
    """The hidden file that leads to a landmark file's images, if it keeps their names in another folder."""
    return file.with_name(f".{file.name}.images")


def signposted(file: Path) -> ImageFinder | None:
    with suppress(OSError, ValueError, ActiveShapeError):
        if signpost(file).is_file() and signpost(file).stat().st_size <= LONGEST_PATH:
            return ImageFinder(os.path.normpath(file.parent.resolve() / signpost(file).read_text("utf-8").rstrip("\n")))
    return None
