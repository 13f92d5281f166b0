"""DINOv2-small: which file it is, and how its tensors become a backbone."""

import math
from collections.abc import Mapping

import numpy as np

from .._core.downloads import PinnedWeights, read_tensors
from .._core.downloads import WeightsError as WeightsError
from .._core.threads import Progress
from .backbone import Backbone, Block, Dense
from .settings import SETTINGS

DINOV2 = PinnedWeights(
    repository="facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    size=88_249_960,
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    credit="DINOv2-small (Meta AI, Apache-2.0)",
)
COLOUR_MEAN, COLOUR_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # of ImageNet, as the weights expect

# One object for the whole process, so that its session and the features cached for it are used again.
_loaded: dict[PinnedWeights, Backbone] = {}


def load_backbone(progress: Progress) -> Backbone:
    if DINOV2 not in _loaded:
        _loaded[DINOV2] = backbone_from(read_tensors(DINOV2, progress), SETTINGS.taps)
    return _loaded[DINOV2]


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
