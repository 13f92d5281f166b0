"""Building an ONNX graph in memory, and running it on the calling thread or on a GPU.

A model file holds arrays only, never a graph, so it cannot choose what ONNX Runtime does.
"""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

CONTRIB = "com.microsoft"  # the domain of ONNX Runtime's fused operators
IR_VERSION, OPSET = 8, 17
# Processors with only AVX2 add two 8-bit products in 16 bits, which overflows with weights that are any larger.
LARGEST_WEIGHT = 64


class Graph:
    """Values go by name. The inputs have the type `dtype`, and any shape."""

    def __init__(self, *inputs: str, dtype: type = np.float32) -> None:
        self._inputs, self._dtype = inputs, np.dtype(dtype)
        self._nodes: list[Any] = []
        self._domains: list[str] = []
        self._constants: dict[str, np.ndarray] = {}

    def add(
        self, operator: str, *inputs: str | np.ndarray, domain: str = "", **attributes: float | str | Sequence[float]
    ) -> str:
        """Append a node, and return the name of its result. An empty name leaves an optional input out."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = f"value{len(self._nodes)}"
        self._nodes.append((operator, names, result, attributes))
        self._domains.append(domain)
        return result

    def session(self, *outputs: str, on: str = "cpu") -> Any:
        """An `InferenceSession` on a device. It starts no thread, and several threads may run it at once."""
        if on != "cpu":
            from .torch_graph import TorchSession

            return TorchSession(self._nodes, self._constants, outputs, on)
        # Without this variable, importing ONNX Runtime starts a thread that reports to its makers.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from onnx import helper, numpy_helper

        onnxruntime.disable_telemetry_events()
        element_type = helper.np_dtype_to_tensor_dtype(self._dtype)
        graph = helper.make_graph(
            [
                helper.make_node(operator, names, [result], None, None, domain, None, **attributes)
                for (operator, names, result, attributes), domain in zip(self._nodes, self._domains, strict=True)
            ],
            "graph",
            [helper.make_tensor_value_info(name, element_type, None) for name in self._inputs],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [numpy_helper.from_array(array, name) for name, array in self._constants.items()],
        )
        operator_sets = [helper.make_opsetid("", OPSET), helper.make_opsetid(CONTRIB, 1)]
        model = helper.make_model(graph, ir_version=IR_VERSION, opset_imports=operator_sets)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every size of picture
        return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant{len(self._constants)}"
        self._constants[name] = np.asarray(array)
        return name
