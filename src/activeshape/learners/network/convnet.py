"""A trained network as arrays, and running it without PyTorch."""

import threading
import weakref
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._core.checks import expect, expect_within
from ..._core.devices import device
from ..._core.errors import ActiveShapeError
from ..._core.onnx_graph import CONTRIB, LARGEST_WEIGHT, Graph
from ..._core.storage import storable
from .architecture import CONTRAST, GREY, forward

# How many pixels go through the network at once: on a CPU they should stay in its cache.
CPU_BATCH, GPU_BATCH = 40_000, 4_000_000

# Kept apart from the networks, which must stay fit to pickle.
_SESSIONS: weakref.WeakKeyDictionary[ConvNet, dict[str, Any]] = weakref.WeakKeyDictionary()
_OPENING = threading.Lock()


@storable("convolution")
@dataclass(frozen=True, eq=False)
class Convolution:
    """(outputs, inputs, size, size) weights, with any batch normalisation folded in."""

    weights: np.ndarray
    bias: np.ndarray

    def __post_init__(self) -> None:
        expect("a convolution's weights", self.weights, np.float16, None, None, None, None)
        expect("a convolution's bias", self.bias, np.float32, len(self.weights))


@storable("convolutional network")
@dataclass(frozen=True, eq=False)
class ConvNet:
    """The `architecture` with its weights.

    Attributes:
        layers: by name.
        ranges: the least and the greatest result of each layer. With them it runs in 8 bits on a CPU.
    """

    layers: dict[str, Convolution]
    ranges: dict[str, tuple[float, float]]

    def __post_init__(self) -> None:
        if not all(isinstance(layer, Convolution) for layer in self.layers.values()):
            raise ActiveShapeError("expected convolutions as a network's layers, found another part")
        forward(_Checks(self), 3, self.outputs)

    @property
    def outputs(self) -> int:
        return len(self.layers["output"].bias)

    def run(self, pictures: np.ndarray) -> np.ndarray:
        """(count, outputs, rows, columns) from (count, height, width, 3) uint8 pictures."""
        # A GPU takes longer to start its work than the CPU takes for a few windows.
        session = self._session(where := device() if pictures.size > 3 * CPU_BATCH else "cpu")
        count = max((CPU_BATCH if where == "cpu" else GPU_BATCH) * 3 // pictures[0].size, 1)
        parts = [session.run(None, {"pictures": pictures[k : k + count]})[0] for k in range(0, len(pictures), count)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _session(self, where: str) -> Any:
        with _OPENING:
            sessions = _SESSIONS.setdefault(self, {})
            if where not in sessions:
                layers = _GraphLayers(self, in_8_bits=bool(self.ranges) and where == "cpu")
                sessions[where] = layers.graph.session(forward(layers, layers.pictures, self.outputs).name, on=where)
            return sessions[where]


class _Value(NamedTuple):
    """A value of the graph. In 8 bits, it is `step` times a byte's difference from `zero`."""

    name: str
    step: np.ndarray
    zero: np.ndarray


class _GraphLayers:
    """For 8 bits, each result is quantised and dequantised. ONNX Runtime fuses that into its integer operators."""

    def __init__(self, network: ConvNet, in_8_bits: bool) -> None:
        self.graph, self._network, self._in_8_bits = Graph("pictures", dtype=np.uint8), network, in_8_bits
        coding = np.array(1 / CONTRAST, np.float32), np.array(GREY, np.uint8)
        planes = self.graph.add("Transpose", "pictures", perm=(0, 3, 1, 2))
        self.pictures = _Value(self.graph.add("DequantizeLinear", planes, *coding), *coding)

    def convolve(self, name: str, x: _Value, width: int, size: int, stride: int = 1, rectify: bool = True) -> _Value:
        layer, add = self._network.layers[name], self.graph.add
        weights: Any = layer.weights.astype(np.float32)
        bias: Any = layer.bias
        is_last = name == "output"  # its answers need more than 8 bits
        if self._in_8_bits and not is_last:
            steps = np.maximum(abs(weights).max((1, 2, 3)) / LARGEST_WEIGHT, abs(bias) / x.step / 2**30) + 1e-12
            rounded = np.rint(weights / steps[:, None, None, None]).astype(np.int8)
            weights = add("DequantizeLinear", rounded, steps, np.zeros(width, np.int8), axis=0)
            bias = add("DequantizeLinear", np.rint(bias / steps / x.step).astype(np.int32), steps * x.step, axis=0)
        result = add("Conv", x.name, weights, bias, strides=(stride,) * 2, pads=(size // 2,) * 4)
        return x._replace(name=result) if is_last else self._result(name, add("Relu", result) if rectify else result, x)

    def add(self, name: str, x: _Value, y: _Value) -> _Value:
        return self._result(name, self.graph.add("Relu", self.graph.add("Add", x.name, y.name)), x)

    def pool(self, x: _Value) -> _Value:
        add = self.graph.add
        window: dict[str, Any] = {"kernel_shape": (3, 3), "strides": (2, 2), "pads": (1,) * 4}
        if not self._in_8_bits:
            return x._replace(name=add("MaxPool", x.name, **window))
        # ONNX Runtime's usual pooling of bytes would take a quarter of the whole time.
        pixels = add("Transpose", add("QuantizeLinear", x.name, x.step, x.zero), perm=(0, 2, 3, 1))
        planes = add("Transpose", add("NhwcMaxPool", pixels, domain=CONTRIB, **window), perm=(0, 3, 1, 2))
        return x._replace(name=add("DequantizeLinear", planes, x.step, x.zero))

    def enlarge(self, x: _Value) -> _Value:
        options = {"mode": "nearest", "nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}
        return self._coded(self.graph.add("Resize", x.name, "", np.array([1, 1, 2, 2], np.float32), **options), x)

    def _result(self, name: str, result: str, x: _Value) -> _Value:
        if self._in_8_bits:
            low, high = self._network.ranges[name]
            step = max(high - low, 1e-6) / 255
            x = _Value(result, np.array(step, np.float32), np.array(round(-low / step), np.uint8))
        return self._coded(result, x)

    def _coded(self, result: str, like: _Value) -> _Value:
        for operator in ("QuantizeLinear", "DequantizeLinear") * self._in_8_bits:
            result = self.graph.add(operator, result, like.step, like.zero)
        return like._replace(name=result)


class _Checks:
    """Refuses arrays that do not suit the architecture. Its values are numbers of channels."""

    def __init__(self, network: ConvNet) -> None:
        self._network = network

    def convolve(self, name: str, x: int, width: int, size: int, stride: int = 1, rectify: bool = True) -> int:
        expect(f"the weights of {name}", self._network.layers[name].weights, np.float16, width, x, size, size)
        return self.add(name, width, width)

    def add(self, name: str, x: int, y: int) -> int:
        low, high = self._network.ranges[name] if self._network.ranges else (0, 0)
        expect_within(f"the least result of {name}", low, -1e6, 0)
        expect_within(f"the greatest result of {name}", high, 0, 1e6)
        return x

    def pool(self, x: int) -> int:
        return x

    enlarge = pool
