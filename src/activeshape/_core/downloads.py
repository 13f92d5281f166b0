"""Getting pretrained weights: from a folder that the user names, from the cache, or once from huggingface.co."""

import atexit
import hashlib
import http.client
import os
import shutil
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy
from platformdirs import user_cache_path

from .errors import ActiveShapeError, warn
from .files import replacing
from .threads import Progress

FOLDER_VARIABLE = "ACTIVESHAPE_WEIGHTS"
TIMEOUT = 15  # seconds of silence that end a connection
RETRY_PAUSE = 1  # seconds
# A download fails when its next megabyte takes longer than this. So 88 MB cannot take much more than an hour.
SECONDS_PER_MEGABYTE = 45
MEGABYTE = 1_000_000

_temporary_folders: list[Path] = []  # they stand in for a cache that cannot be written


class WeightsError(ActiveShapeError):
    """Pretrained weights cannot be had. The message gives the cause and what to do."""


@dataclass(frozen=True)
class PinnedWeights:
    """One exact safetensors file on huggingface.co. `credit` names the model, its makers and its licence."""

    repository: str
    revision: str
    size: int
    sha256: str
    credit: str
    file: str = "model.safetensors"

    @property
    def address(self) -> str:
        server = os.environ.get("HF_ENDPOINT") or "https://huggingface.co"
        return f"{server.rstrip('/')}/{self.repository}/resolve/{self.revision}/{self.file}"

    @property
    def subpath(self) -> Path:
        """Its place in the cache."""
        return Path(self.repository.rpartition("/")[2], self.file)


def read_tensors(weights: PinnedWeights, progress: Progress) -> dict[str, np.ndarray]:
    return safetensors.numpy.load_file(weights_path(weights, progress))


def weights_path(weights: PinnedWeights, progress: Progress) -> Path:
    """A local file that has the right checksum. It is downloaded if need be."""
    if named := os.environ.get(FOLDER_VARIABLE):
        folder = Path(named).expanduser()
        if found := _find(weights, [folder]):
            return found
        raise WeightsError(
            f"{folder}: expected the weights of {weights.repository} in this folder, which {FOLDER_VARIABLE} names, "
            f"found no intact copy: save {weights.address} as {folder / weights.subpath}"
        )
    cache = user_cache_path("activeshape", appauthor=False)
    older_cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "activeshape").expanduser()
    if found := _find(weights, [cache, older_cache, *_temporary_folders]):
        return found
    try:
        return _keep(_download(weights, cache, progress), cache, weights.subpath)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise WeightsError(
            f"cannot download {weights.credit}: {getattr(error, 'reason', error)}. Try again, or save "
            f"{weights.address} in a folder and set {FOLDER_VARIABLE} to that folder"
        ) from error


def _find(weights: PinnedWeights, folders: Iterable[Path]) -> Path | None:
    """Files are recognised by their checksum, because different models come under the same file name."""
    for folder in folders:
        for path in *folder.glob("*.safetensors"), *folder.glob("*/*.safetensors"):
            with suppress(OSError), path.open("rb") as file:
                if (
                    path.stat().st_size == weights.size
                    and hashlib.file_digest(file, "sha256").hexdigest() == weights.sha256
                ):
                    return path
    return None


def _keep(content: bytearray, cache: Path, subpath: Path) -> Path:
    try:
        with replacing(path := cache / subpath) as draft:
            draft.write_bytes(content)
    except ActiveShapeError as error:
        warn(f"{error}. The weights are used now, but the next run will have to download them again")
        _temporary_folders.append(folder := Path(tempfile.mkdtemp(prefix="activeshape-")))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        (path := folder / subpath.name).write_bytes(content)
    return path


def _download(weights: PinnedWeights, cache: Path, progress: Progress) -> bytearray:
    if os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "on", "yes", "true"):
        raise ValueError("HF_HUB_OFFLINE is set")
    activity = f"Downloading {weights.credit}, {weights.size / MEGABYTE:.0f} MB"
    print(f"{activity}, once, to {cache}", file=sys.stderr)
    progress(activity, 0)
    content, tenths_said = bytearray(), 0
    for _ in _receive(weights, content):
        progress(activity, fraction := min(len(content) / weights.size, 1))
        if (tenths := int(10 * fraction)) > tenths_said and not sys.stderr.isatty():  # a log shows no progress bar
            print(f"Downloaded {fraction:.0%}", file=sys.stderr)
            tenths_said = tenths
    if hashlib.sha256(content).hexdigest() != weights.sha256:
        raise ValueError("the server sent a damaged or different file")
    return content


def _receive(weights: PinnedWeights, content: bytearray) -> Iterator[None]:
    """Fill `content`, and yield as it grows. A connection that stalls or breaks is opened again where it stopped."""
    milestone, deadline = MEGABYTE, time.monotonic() + SECONDS_PER_MEGABYTE
    while True:
        request = urllib.request.Request(weights.address, headers={"Range": f"bytes={len(content)}-"})
        try:
            with urllib.request.urlopen(request, timeout=TIMEOUT) as response:
                if response.status != http.HTTPStatus.PARTIAL_CONTENT:  # this server starts from the beginning
                    content.clear()
                while chunk := response.read1(MEGABYTE):
                    content += chunk
                    yield
                    if len(content) >= weights.size:
                        return
                    if len(content) >= milestone:
                        milestone, deadline = len(content) + MEGABYTE, time.monotonic() + SECONDS_PER_MEGABYTE
                    if time.monotonic() > deadline:
                        raise TimeoutError(f"the connection is slower than 1 MB in {SECONDS_PER_MEGABYTE} seconds")
            raise ConnectionError("the server sent an incomplete file")
        except OSError, http.client.HTTPException:
            # If nothing has come at all, there is probably no network, and the user should not wait.
            if not content or time.monotonic() > deadline:
                raise
            time.sleep(RETRY_PAUSE)
