"""Exports from the page. Each goes to a new folder under the project's, so that none overwrites anything."""

import itertools
import threading
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .._core.errors import ActiveShapeError, ActiveShapeWarning
from ..formats import FORMATS, write_dataset
from .folder import inside
from .labels import project_dataset
from .learner import Learner
from .store import Store

_one_at_a_time = threading.Lock()  # warnings can only be caught for the whole process


def formats() -> list[dict[str, str]]:
    return [{"name": kind.name, "title": kind.title} for kind in FORMATS.values()]


def export_marks(store: Store, format: str) -> dict[str, Any]:
    def write(target: Path) -> str:
        write_dataset(dataset := project_dataset(store), target, format)
        return f"Accepted shapes written: {len(dataset):,}."

    kind = FORMATS[format]
    return _export(store, "landmarks" + (kind.suffixes[0] if kind.file_for == "dataset" else ""), write)


def export_model(learner: Learner) -> dict[str, Any]:
    """Waits for the training that takes in the last accepted image."""
    knowledge = learner.caught_up()
    if knowledge.own is None or knowledge.failed:
        raise ActiveShapeError(knowledge.problem or "There is no model yet: accept an image first.")
    model = knowledge.own.model

    def write(target: Path) -> str:
        model.save(target)
        return f"Model saved. Shapes it learned from: {model.training.shapes:,}. {knowledge.problem}".strip()

    return _export(learner.store, "model.asm", write)


def _export(store: Store, name: str, write: Callable[[Path], str]) -> dict[str, Any]:
    with _one_at_a_time, warnings.catch_warnings(record=True, action="always", category=ActiveShapeWarning) as caught:
        stamp = time.strftime("%Y-%m-%d_%H-%M-%S")
        folders = (inside(store.folder, f"exports/{stamp}{f'_{n}' if n > 1 else ''}") for n in itertools.count(1))
        target = next(folder for folder in folders if not folder.exists()) / name
        summary = write(target)
    ours = (str(warning.message) for warning in caught or ())
    prefixes = f"{target}: ", f"{store.folder}: "
    notes = [note.removeprefix(prefix) for note in ours for prefix in prefixes if note.startswith(prefix)]
    return {"summary": summary, "file": str(target), "notes": [f"Note: {note}." for note in notes]}
