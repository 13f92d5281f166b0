"""Getting DINOv2-small: from a folder that the user names, from the cache, or once from huggingface.co."""

import functools
import hashlib
import http.client
import json
import math
import os
import sys
import urllib.request
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from .._core.errors import ActiveShapeError
from .._core.files import replacing
from .._core.threads import Progress
from .backbone import Backbone, Block, Dense
from .settings import SETTINGS

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
FILE = "model.safetensors"
SIZE = 88_249_960
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
NOTICE = "Downloading DINOv2-small (Meta AI, Apache-2.0, 88 MB) once, to {path}"
ACTIVITY = "Downloading"
FOLDER_VARIABLE = "ACTIVESHAPE_WEIGHTS"
PATIENCE = 5  # seconds of silence from the server
CHUNK = 1 << 18
COLOUR_MEAN, COLOUR_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # of ImageNet, as the weights expect


class WeightsError(ActiveShapeError):
    """The weights cannot be had."""


def load_backbone(progress: Progress) -> Backbone:
    if folder := os.environ.get(FOLDER_VARIABLE):
        return _read(Path(folder).expanduser() / FILE)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = cache / "activeshape" / "dinov2-small" / FILE
    try:
        return _read(path)
    except WeightsError:  # not there yet, or damaged
        _download(path, progress)
        return _read(path)


def backbone_from(tensors: Mapping[str, np.ndarray], taps: tuple[int, ...]) -> Backbone:
    """From tensors named as the `transformers` library names them. Blocks past the last tap are left out."""
    filters = tensors["embeddings.patch_embeddings.projection.weight"].transpose(2, 3, 1, 0)
    filters = filters / np.array(COLOUR_DEVIATION)[:, None]
    bias = tensors["embeddings.patch_embeddings.projection.bias"] - np.dot(COLOUR_MEAN, filters).sum((0, 1))
    summary, positions = np.split(tensors["embeddings.position_embeddings"][0], [1])
    side = math.isqrt(len(positions))
    return Backbone(
        embedding=np.ascontiguousarray(filters.reshape(-1, len(bias)) / 255, np.float32),
        positions=(positions + bias).reshape(side, side, -1).astype(np.float32),
        summary=(tensors["embeddings.cls_token"] + summary).ravel(),
        blocks=tuple(_block(tensors, f"encoder.layer.{number}.") for number in range(max(taps))),
        taps=taps,
    )


def _block(tensors: Mapping[str, np.ndarray], prefix: str) -> Block:
    def pair(name: str) -> tuple[np.ndarray, np.ndarray]:
        return tensors[f"{prefix}{name}.weight"], tensors[f"{prefix}{name}.bias"]

    def dense(name: str, scaling: str | None = None) -> Dense:
        weights, bias = pair(name)
        factors = tensors[f"{prefix}{scaling}.lambda1"] if scaling else 1
        return Dense.quantise(weights.T * factors, bias * factors)

    return Block(
        norms=np.array([pair("norm1"), pair("norm2")]),
        query=dense("attention.attention.query"),
        key=dense("attention.attention.key"),
        value=dense("attention.attention.value"),
        merge=dense("attention.output.dense", "layer_scale1"),
        widen=dense("mlp.fc1"),
        narrow=dense("mlp.fc2", "layer_scale2"),
    )


@functools.lru_cache(maxsize=1)
def _read(path: Path) -> Backbone:
    try:
        with path.open("rb") as file:
            content = file.read(SIZE + 1)
    except OSError as error:
        raise WeightsError(f"{path}: expected the weights of {REPOSITORY}: {error.strerror}") from error
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise WeightsError(f"{path}: expected the weights of {REPOSITORY}, found a damaged or other file")
    return backbone_from(_tensors(content), SETTINGS.taps)


def _tensors(content: bytes) -> dict[str, np.ndarray]:
    """Those of a safetensors file that is known to be sound, and all float32."""
    start = 8 + int.from_bytes(content[:8], "little")
    entries = json.loads(content[8:start])
    entries.pop("__metadata__", None)
    data = memoryview(content)[start:]
    return {
        name: np.frombuffer(data[slice(*entry["data_offsets"])], "<f4").reshape(entry["shape"])
        for name, entry in entries.items()
    }


def _download(path: Path, progress: Progress) -> None:
    server = os.environ.get("HF_ENDPOINT") or "https://huggingface.co"
    address = f"{server.rstrip('/')}/{REPOSITORY}/resolve/{REVISION}/{FILE}"
    try:
        if os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "on", "yes", "true"):
            raise ValueError("HF_HUB_OFFLINE is set")
        print(NOTICE.format(path=path), file=sys.stderr)  # also where no progress is shown
        content = _fetch(address, progress)
        with replacing(path) as draft:
            draft.write_bytes(content)
    except (OSError, ValueError, http.client.HTTPException, ActiveShapeError) as error:
        raise WeightsError(
            f"cannot download DINOv2-small ({getattr(error, 'reason', error)}): "
            f"save {address} in a folder, and set {FOLDER_VARIABLE} to that folder"
        ) from error


def _fetch(address: str, progress: Progress) -> bytearray:
    progress(ACTIVITY, 0)
    content = bytearray()
    with urllib.request.urlopen(address, timeout=PATIENCE) as response:
        while len(content) <= SIZE and (chunk := response.read(CHUNK)):
            content += chunk
            progress(ACTIVITY, min(len(content) / SIZE, 1))
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise ValueError("what came is incomplete, or another file")
    return content
