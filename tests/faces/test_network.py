import dataclasses

import numpy as np
import pytest

import activeshape as asm
from activeshape._core.kernels.jit import allocating_kernel
from activeshape._core.kernels.linear import Linear
from activeshape.learners.confidence.perceptron import FitPerceptron, forward


def test_the_fit_network_agrees_with_plain_arithmetic():
    rng = np.random.default_rng(0)
    local, hidden, output = rng.normal(size=(6, 81, 8)), rng.normal(size=(1, 49, 16)), rng.normal(size=(1, 17, 4))
    local, hidden = local / 9, hidden / 7
    descriptors = rng.normal(size=(6, 80)).astype(np.float32)
    codes = np.maximum(np.einsum("pi,pik->pk", descriptors, local[:, :-1]) + local[:, -1], 0)
    units = np.maximum(codes.ravel() @ hidden[0, :-1] + hidden[0, -1], 0)
    odds = units @ output[0, :-1] + output[0, -1]
    network = FitPerceptron(*(Linear.pack(layer, np.int8) for layer in (local, hidden, output)))
    fit_odds, *uncovered = allocating_kernel(forward)(network.packed(), descriptors.reshape(2, 3, 80))
    assert fit_odds == pytest.approx(odds[0], abs=0.1)
    assert uncovered == pytest.approx(odds[1:], abs=0.1)


def test_a_network_of_another_size_is_refused():
    scoring = asm.load_model("face").confidence_model
    for part, size in {"local": (136, 81, 8), "hidden": (1, 136 * 8 + 1, 64), "output": (1, 65, 69)}.items():
        other = dataclasses.replace(scoring.network, **{part: Linear.pack(np.ones(size), np.int8)})
        with pytest.raises(asm.ActiveShapeError, match="expected"):
            dataclasses.replace(scoring, network=other)
