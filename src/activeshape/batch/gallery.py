"""The folders of a batch's pictures: moving new pictures in, and removing those of an earlier run."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .._core.ledger import Entry, Ledger
from .drafts import PictureFile, Pictures
from .inputs import Stems


class Gallery:
    """Workers only write drafts. This process alone changes the folders, through their ledgers."""

    def __init__(self, pictures: Pictures) -> None:
        self._pictures = pictures
        self._ledgers = {folder: Ledger(folder) for folder in (pictures.overlays, pictures.crops) if folder}

    def includes(self, name: str) -> bool:
        """Whether a file is a picture of an earlier run, which must not come back as an input."""
        return any(ledger.owns(Path(name)) for ledger in self._ledgers.values())

    def earlier_stems(self) -> Iterator[str]:
        """Of the inputs that a run with the same arguments had. Some may have gone since."""
        return (entry.source for _, entry in self._entries() if entry.job == self._pictures.job)

    def earlier(self, stems: Stems) -> Iterator[Path]:
        """The unchanged pictures that an earlier run made from inputs with these stems."""
        return (entry.path for ledger, entry in self._entries() if entry.source in stems and ledger.owns(entry.path))

    def remove_earlier(self, stems: Stems) -> None:
        for ledger, entry in self._entries():
            if entry.source in stems and ledger.remove(entry.path):
                with suppress(OSError):  # remove the folders that this has left empty
                    for folder in entry.path.relative_to(ledger.output).parents[:-1]:
                        (ledger.output / folder).rmdir()

    def add(self, picture: PictureFile, stem: str) -> None:
        self._ledgers[picture.folder].place(self._pictures.draft(picture), picture.path, stem, self._pictures.job)

    @contextmanager
    def drafting(self) -> Iterator[None]:
        """The drafts that are left after the block are removed, with those of a run that was killed."""
        try:
            yield
        finally:
            for folder in self._ledgers:
                shutil.rmtree(self._pictures.drafts(folder), ignore_errors=True)

    def close(self) -> None:
        for ledger in self._ledgers.values():
            ledger.close()

    def _entries(self) -> Iterator[tuple[Ledger, Entry]]:
        """One folder may hold overlays and crops, and a run that writes one kind leaves the other alone."""
        for folder, ledger in self._ledgers.items():
            for entry in ledger:
                is_crop = entry.path.as_posix().rpartition("-")[2].startswith("crop")
                if entry.source and folder == (self._pictures.crops if is_crop else self._pictures.overlays):
                    yield ledger, entry
