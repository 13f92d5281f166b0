"""A frozen vision transformer, which describes each patch of a picture by a vector: a token.

References:
    Oquab et al. (2023), "DINOv2: learning robust visual features without supervision".

Notes:
    The layers' weights are 8-bit, and their inputs are quantised as they come. The scaling of each branch is folded
    into its last weights, and the normalisation of the colours into the first.
"""

import threading
import weakref
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from .._core.checks import expect, expect_within
from .._core.devices import device
from .._core.errors import ActiveShapeError
from .._core.onnx_graph import CONTRIB, LARGEST_WEIGHT, Graph
from .._core.storage import storable
from ..geometry.warping import cubic_weights

PATCH = 14  # pixels along a token
HEAD_WIDTH = 64  # of each head of attention
EPSILON = 1e-6
TOKEN_SCALE = 16  # a standardised token is kept in 8 bits, in steps of one over this

# Kept apart from the backbones, which must stay fit to pickle. A loaded model has several with the same arrays, so a
# session goes by the identity of the first array.
_SESSIONS: dict[tuple[int, str], Any] = {}
_OPENING = threading.Lock()


@storable("quantised layer")
@dataclass(frozen=True, eq=False)
class Dense:
    """`inputs @ (weights * scales) + bias`."""

    weights: np.ndarray
    scales: np.ndarray
    bias: np.ndarray

    def __post_init__(self) -> None:
        expect("a layer's weights", self.weights, np.int8, None, None)
        expect("a layer's scales", self.scales, np.float32, self.weights.shape[1])
        expect("a layer's bias", self.bias, np.float32, self.weights.shape[1])

    @classmethod
    def quantise(cls, weights: np.ndarray, bias: np.ndarray) -> Dense:
        scales = abs(weights).max(0) / LARGEST_WEIGHT + 1e-20
        rounded = np.ascontiguousarray((weights / scales).round(), np.int8)
        return cls(rounded, scales.astype(np.float32), bias.astype(np.float32))

    def add_to(self, graph: Graph, inputs: str) -> str:
        return graph.add("DynamicQuantizeMatMul", inputs, self.weights, self.scales, "", self.bias, domain=CONTRIB)


@storable("transformer block")
@dataclass(frozen=True, eq=False)
class Block:
    """Self-attention, then a perceptron. `norms` holds the gain and the bias of the normalisation before each."""

    norms: np.ndarray
    query: Dense
    key: Dense
    value: Dense
    merge: Dense
    widen: Dense
    narrow: Dense

    def __post_init__(self) -> None:
        width, hidden = self.widen.weights.shape
        expect("a block's norms", self.norms, np.float32, 2, 2, width)
        for layer in self.query, self.key, self.value, self.merge:
            expect("the weights of attention", layer.weights, np.int8, width, width)
        expect("a perceptron's last weights", self.narrow.weights, np.int8, hidden, width)

    def add_to(self, graph: Graph, tokens: str) -> str:
        normal = graph.add("LayerNormalization", tokens, *self.norms[0], epsilon=EPSILON)
        parts = [layer.add_to(graph, normal) for layer in (self.query, self.key, self.value)]
        heads = self.norms.shape[2] // HEAD_WIDTH
        attended = graph.add("MultiHeadAttention", *parts, domain=CONTRIB, num_heads=heads)
        tokens = graph.add("Add", tokens, self.merge.add_to(graph, attended))
        normal = graph.add("LayerNormalization", tokens, *self.norms[1], epsilon=EPSILON)
        hidden = graph.add("Gelu", self.widen.add_to(graph, normal), domain=CONTRIB)
        return graph.add("Add", tokens, self.narrow.add_to(graph, hidden))


@storable("backbone")
@dataclass(frozen=True, eq=False)
class Backbone:
    """Describes pictures of any size.

    Attributes:
        embedding: (PATCH * PATCH * 3, width) from a patch's RGB bytes to its first token.
        positions: (side, side, width) what is added to each token, stretched over the picture.
        summary: (width,) the class token, which stands for no patch.
        blocks: the transformer.
        taps: after how many blocks the tokens are read.
    """

    embedding: np.ndarray
    positions: np.ndarray
    summary: np.ndarray
    blocks: tuple[Block, ...]
    taps: tuple[int, ...]

    def __post_init__(self) -> None:
        expect("the patch embedding", self.embedding, np.float32, PATCH * PATCH * 3, None)
        width = self.embedding.shape[1]
        expect("the position embedding", self.positions, np.float32, None, None, width)
        expect("the class token", self.summary, np.float32, width)
        whole = self.positions.size and self.taps and width % HEAD_WIDTH == 0
        if not whole or not all(isinstance(block, Block) and block.norms.shape[2] == width for block in self.blocks):
            raise ActiveShapeError(f"expected a backbone whose parts are all {width} wide, found other parts")
        for tap in self.taps:
            expect_within("each tap of the backbone", tap, 1, len(self.blocks), int)

    @property
    def width(self) -> int:
        """The length of a token that `describe` gives."""
        return len(self.taps) * len(self.summary)

    def describe(self, picture: np.ndarray) -> np.ndarray:
        """(rows, columns, width) int8, from uint8 RGB whose sides are multiples of `PATCH`."""
        rows, columns = picture.shape[0] // PATCH, picture.shape[1] // PATCH
        patches = picture.reshape(rows, PATCH, columns, -1).swapaxes(1, 2).reshape(rows * columns, -1)
        positions = _stretching(len(self.positions), rows) @ self.positions.reshape(len(self.positions), -1)
        positions = _stretching(self.positions.shape[1], columns) @ positions.reshape(rows, -1, len(self.summary))
        tokens = patches.astype(np.float32) @ self.embedding + positions.reshape(rows * columns, -1)
        (described,) = self.session.run(None, {"tokens": np.vstack([self.summary, tokens])[None]})
        return np.rint(described[0, 1:]).clip(-127, 127).astype(np.int8).reshape(rows, columns, -1)

    @property
    def session(self) -> Any:
        """On the device in use, made on first use."""
        key = id(self.embedding), device()
        with _OPENING:
            if key not in _SESSIONS:
                graph, tokens = Graph("tokens"), ["tokens"]
                for block in self.blocks:
                    tokens.append(block.add_to(graph, tokens[-1]))
                gain = np.full_like(self.summary, TOKEN_SCALE)
                taps = [graph.add("LayerNormalization", tokens[tap], gain, epsilon=EPSILON) for tap in self.taps]
                _SESSIONS[key] = graph.session(graph.add("Concat", *taps, axis=2), on=key[1])
                weakref.finalize(self.embedding, _SESSIONS.pop, key)
            return _SESSIONS[key]


@lru_cache(maxsize=256)
def _stretching(before: int, after: int) -> np.ndarray:
    """The (after, before) matrix of cubic interpolation."""
    whole, fraction = np.divmod((np.arange(after) + 0.5) * before / after - 0.5, 1)
    matrix = np.zeros((after, before), np.float32)
    for offset, weights in enumerate(cubic_weights(fraction), -1):
        matrix[np.arange(after), (whole.astype(int) + offset).clip(0, before - 1)] += weights
    return matrix
