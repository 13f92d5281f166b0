"""Halving the width of ResNet-18 by keeping the channels that matter most (structured pruning).

In the same time, the narrow network sees nearly three times as many samples, and ends up more accurate.
"""

from collections.abc import Mapping

import numpy as np

from ..confidence.logistic import sigmoid

NORM_PARTS = "weight", "bias", "running_mean", "running_var"


def norm_of(convolution: str) -> str:
    """The name of the batch normalisation that follows it."""
    return convolution.replace("conv", "bn").replace("downsample.0", "downsample.1")


def pruned(tensors: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The trunk's tensors, under the names that the `timm` library gives them."""

    def gain(convolution: str) -> np.ndarray:
        return abs(tensors[f"{norm_of(convolution)}.weight"])

    def strongest(sizes: np.ndarray, reader: str) -> np.ndarray:
        """The half of the channels that add most to the results of the next convolution."""
        scales = gain(reader) / np.sqrt(tensors[f"{norm_of(reader)}.running_var"] + 1e-5)
        uses = np.sqrt(np.einsum("oiyx,o->i", tensors[f"{reader}.weight"] ** 2, scales**2))
        return np.sort(np.argsort(-sizes * uses, stable=True)[: len(sizes) // 2])

    kept = {}

    def keep(convolution: str, outputs: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        kept[f"{convolution}.weight"] = tensors[f"{convolution}.weight"][outputs][:, inputs]
        for name in (f"{norm_of(convolution)}.{part}" for part in NORM_PARTS):
            kept[name] = tensors[name][outputs]
        return outputs

    channels = keep("conv1", strongest(gain("conv1"), "layer1.0.conv1"), np.arange(3))
    for stage in "layer1", "layer2", "layer3":
        first, second, shortcut = (f"{stage}.0.{name}" for name in ("conv1", "conv2", "downsample.0"))
        share_active = sigmoid(1.7 * tensors[f"{norm_of(first)}.bias"] / (gain(first) + 1e-6))
        inner = keep(first, strongest(gain(first) * np.sqrt(share_active), second), channels)
        if stage != "layer1":
            channels = keep(shortcut, strongest(gain(second) + gain(shortcut), f"{stage}.1.conv1"), channels)
        keep(second, channels, inner)
    return kept
