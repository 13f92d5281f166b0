"""The head: from each token, the chance that each landmark lies on it, and the way from it to the landmark.

References:
    Papandreou et al. (2017), "Towards accurate multi-person pose estimation in the wild": heat maps with offsets.

Notes:
    It is a perceptron with one hidden layer, the same for every token. The backbone has already looked around, so
    convolutions gain nothing over the differences between a token's neighbours.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._core.checks import expect, expect_within
from .._core.storage import storable
from ..learners.confidence.logistic import sigmoid

POSITIONS = 4  # inputs that say where in its window a token lies
HEAT_BIAS = -5.0  # in log odds: few tokens lie on any one landmark


@storable("token projection")
@dataclass(frozen=True, eq=False)
class Projection:
    """From the backbone's tokens to a head's inputs.

    Attributes:
        centre: (width,) the mean token.
        components: (width, k) its principal components, largest first, partly whitened.
        slopes: of how many components the differences across and down are inputs too.
        positional: whether a token's place in its window is. If not, those inputs are zero.
    """

    centre: np.ndarray
    components: np.ndarray
    slopes: int
    positional: bool

    def __post_init__(self) -> None:
        expect("the mean token", self.centre, np.float32, None)
        expect("the tokens' components", self.components, np.float32, len(self.centre), None)
        expect_within("the number of slopes", self.slopes, 0, self.components.shape[1], int)

    @property
    def length(self) -> int:
        return self.components.shape[1] + 2 * self.slopes + POSITIONS + 1

    def apply(self, tokens: np.ndarray) -> np.ndarray:
        """(rows * columns, length) from (rows, columns, width). The last input is 1, and carries the biases."""
        rows, columns, width = tokens.shape
        scores = ((tokens.reshape(-1, width) - self.centre) @ self.components).reshape(rows, columns, -1)
        padded = np.pad(scores[..., : self.slopes] / 2, ((1, 1), (1, 1), (0, 0)), "edge")
        across, down = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]
        x, y = np.meshgrid(np.linspace(-2, 2, columns), np.linspace(-2, 2, rows))
        positions = np.dstack([x, y, x * x - 1, y * y - 1]) * self.positional
        inputs = np.concatenate([scores, across, down, positions, np.ones((rows, columns, 1))], 2, dtype=np.float32)
        return inputs.reshape(rows * columns, -1)


@storable("token head")
@dataclass(frozen=True, eq=False)
class Head:
    """Its outputs are a heat for each of `heats` landmarks, and then the x and y of some vectors."""

    projection: Projection
    hidden: np.ndarray
    output: np.ndarray
    heats: int

    def __post_init__(self) -> None:
        expect("a head's hidden weights", self.hidden, np.float32, self.projection.length, None)
        expect("a head's output weights", self.output, np.float32, self.hidden.shape[1], None)

    @classmethod
    def mean_of(cls, heads: Sequence[Head]) -> Head:
        """One wide head whose outputs are the mean of theirs. They share a projection."""
        hidden, output = np.hstack([head.hidden for head in heads]), np.vstack([head.output for head in heads])
        return replace(heads[0], hidden=hidden, output=output / len(heads))

    def check(self, width: int, heats: int, vectors: int) -> None:
        """Refuse a head that does not suit its backbone and its use."""
        expect("the mean token", self.projection.centre, np.float32, width)
        expect_within("the number of heats", self.heats, max(heats, 1), heats, int)
        expect("a head's output weights", self.output, np.float32, None, heats + 2 * vectors)

    def apply(self, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(tokens, heats) chances and (tokens, vectors) complex vectors."""
        outputs = np.maximum(self.projection.apply(tokens) @ self.hidden, 0) @ self.output
        vectors = np.ascontiguousarray(outputs[:, self.heats :]).view(np.complex64)
        return sigmoid(outputs[:, : self.heats] + HEAT_BIAS), vectors
