"""Running an ONNX graph through PyTorch, for a GPU. It knows only the operators that our graphs use."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn import functional


def _attention(*parts: torch.Tensor, num_heads: int) -> torch.Tensor:
    query, key, value = (part.unflatten(2, (num_heads, -1)).transpose(1, 2) for part in parts)
    return functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)


OPERATORS: dict[str, Callable[..., torch.Tensor]] = {
    "Add": torch.add,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": lambda x, weights, bias, strides, pads: functional.conv2d(x, weights, bias, strides, pads[:2]),
    "DequantizeLinear": lambda x, scale, zero: (x.float() - zero) * scale,
    "DynamicQuantizeMatMul": lambda x, weights, scales, _, bias: torch.addcmul(bias, x @ weights.float(), scales),
    "Gelu": functional.gelu,
    "LayerNormalization": lambda x, gain, bias=None, *, epsilon: functional.layer_norm(
        x, gain.shape, gain, bias, epsilon
    ),
    "MaxPool": lambda x, kernel_shape, strides, pads: functional.max_pool2d(x, kernel_shape, strides, pads[:2]),
    "MultiHeadAttention": _attention,
    "Relu": torch.relu,
    "Resize": lambda x, *_, **__: functional.interpolate(x, scale_factor=2.0),
    "Transpose": lambda x, perm: x.permute(perm),
}

Node = tuple[str, Sequence[str], str, Mapping[str, Any]]  # the operator, its inputs, its result and its attributes


class TorchSession:
    """Stands in for ONNX Runtime's `InferenceSession`."""

    def __init__(
        self, nodes: Sequence[Node], constants: Mapping[str, np.ndarray], outputs: Sequence[str], device: str
    ) -> None:
        self._nodes, self._outputs, self._device = nodes, outputs, device
        self._constants = {"": None} | {name: torch.tensor(array, device=device) for name, array in constants.items()}
        self._last_uses = {name: result for _, inputs, result, _ in nodes for name in inputs}

    @torch.inference_mode()
    def run(self, _: None, inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        values: dict[str, Any] = {name: torch.tensor(array, device=self._device) for name, array in inputs.items()}
        values |= self._constants
        for operator, names, result, attributes in self._nodes:
            values[result] = OPERATORS[operator](*(values[name] for name in names), **attributes)
            for name in names:  # the GPU's memory is scarce
                if self._last_uses[name] == result and name not in self._outputs:
                    values.pop(name, None)
        return [values[name].cpu().numpy() for name in self._outputs]
