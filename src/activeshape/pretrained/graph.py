"""Building an ONNX graph in memory, and running it on the calling thread.

A model file holds arrays only, never a graph, so it cannot choose what ONNX Runtime does.

References:
    The field numbers are those of onnx.proto: https://github.com/onnx/onnx/blob/main/onnx/onnx.proto
"""

import os
import struct
from typing import Any

import numpy as np

CONTRIB = "com.microsoft"  # the domain of ONNX Runtime's fused operators
IR_VERSION, OPSET = 8, 17
ELEMENT_TYPES = {"float32": 1, "int8": 3}

Field = int | float | str | bytes | list[Any]


class Graph:
    """Values go by name, and are float32 tensors of any shape."""

    def __init__(self, *inputs: str) -> None:
        self._inputs = inputs
        self._nodes: list[bytes] = []
        self._constants: list[bytes] = []

    def add(self, operator: str, *inputs: str | np.ndarray, domain: str = "", **attributes: float) -> str:
        """Append a node, and return the name of its result. An empty name leaves an optional input out."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = f"value{len(self._nodes)}"
        settings = [_attribute(name, value) for name, value in attributes.items()]
        self._nodes.append(_message({1: names, 2: result, 4: operator, 5: settings, 7: domain}))
        return result

    def session(self, output: str) -> Any:
        """An `InferenceSession` that starts no thread, and that several threads may run at once."""
        # Otherwise, importing it starts a thread that reports to its makers.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        inputs = [_float_tensor(name) for name in self._inputs]
        graph = _message({1: self._nodes, 2: "graph", 5: self._constants, 11: inputs, 12: _float_tensor(output)})
        operator_sets = [_message({1: "", 2: OPSET}), _message({1: CONTRIB, 2: 1})]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every size of picture
        model = _message({1: IR_VERSION, 7: graph, 8: operator_sets})
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant{len(self._constants)}"
        kind = ELEMENT_TYPES[array.dtype.name]
        self._constants.append(_message({1: list(array.shape), 2: kind, 8: name, 9: array.tobytes()}))
        return name


def _attribute(name: str, value: float) -> bytes:
    return _message({1: name, 3: value, 20: 2} if isinstance(value, int) else {1: name, 2: value, 20: 1})


def _float_tensor(name: str) -> bytes:
    return _message({1: name, 2: _message({1: _message({1: ELEMENT_TYPES["float32"]})})})


def _message(fields: dict[int, Field]) -> bytes:
    """Protocol Buffers' wire format, from fields by number. A list is a repeated field."""
    parts = []
    for number, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                parts += [_varint(number << 3), _varint(value)]
            elif isinstance(value, float):
                parts += [_varint(number << 3 | 5), struct.pack("<f", value)]
            else:
                content = value.encode() if isinstance(value, str) else value
                parts += [_varint(number << 3 | 2), _varint(len(content)), content]
    return b"".join(parts)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
