import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from drawn import drawn_dataset
from scipy.special import erf, softmax
from tiny import BLOCKS, WIDTH, tiny_tensors

import activeshape as asm
from activeshape.pretrained import weights
from activeshape.pretrained.backbone import TOKEN_SCALE

y, x = np.mgrid[:112, :168]
WAVES, DISC = 127 + 120 * np.sin(x / 9 + y / 23), 255 * ((x - 70) ** 2 + (y - 50) ** 2 < 900)
PICTURE = np.dstack([WAVES, DISC, (x // 21 + y // 16) % 2 * 200]).astype(np.uint8)


def standardised(tokens):
    return (tokens - tokens.mean(-1, keepdims=True)) / np.sqrt(tokens.var(-1, keepdims=True) + 1e-6)


def plain_tokens(tensors):
    """The transformer as its paper has it, in floating point."""

    def dense(name, inputs):
        return inputs @ tensors[f"{name}.weight"].reshape(-1, inputs.shape[1]).T + tensors[f"{name}.bias"]

    def norm(name, inputs):
        return standardised(inputs) * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    colours = (PICTURE / 255 - weights.COLOUR_MEAN) / weights.COLOUR_DEVIATION
    patches = colours.reshape(8, 14, 12, 14, 3).transpose(0, 2, 4, 1, 3).reshape(96, -1)
    first, *table = tensors["embeddings.position_embeddings"][0]
    positions = cv2.resize(np.reshape(table, (5, 5, WIDTH)), (12, 8), interpolation=cv2.INTER_CUBIC).reshape(96, -1)
    tokens = dense("embeddings.patch_embeddings.projection", patches) + positions
    tokens = np.vstack([tensors["embeddings.cls_token"][0] + first, tokens])
    for at in (f"encoder.layer.{block}." for block in range(BLOCKS)):
        query, key, value = (
            dense(f"{at}attention.attention.{name}", norm(f"{at}norm1", tokens)).reshape(97, -1, 64).swapaxes(0, 1)
            for name in ("query", "key", "value")
        )
        attended = np.hstack(softmax(query @ key.swapaxes(1, 2) / 8, axis=2) @ value)
        tokens = tokens + dense(f"{at}attention.output.dense", attended) * tensors[f"{at}layer_scale1.lambda1"]
        hidden = dense(f"{at}mlp.fc1", norm(f"{at}norm2", tokens))
        hidden *= (1 + erf(hidden / np.sqrt(2))) / 2
        tokens = tokens + dense(f"{at}mlp.fc2", hidden) * tensors[f"{at}layer_scale2.lambda1"]
        yield standardised(tokens[1:]).reshape(8, 12, -1)


def test_the_backbone_agrees_with_a_plain_transformer(tiny_backbone):
    expected = np.dstack(list(plain_tokens(tiny_tensors())))
    assert np.std(tiny_backbone.describe(PICTURE) / TOKEN_SCALE - expected) < 0.03


def test_the_real_weights_agree_with_the_reference_implementation(monkeypatch):
    """The fixture has every fourth token of PICTURE from `Dinov2Model` of transformers 5.27, at blocks 3, 6 and 9."""
    monkeypatch.delenv("ACTIVESHAPE_WEIGHTS")
    monkeypatch.setattr(weights, "_loaded", {})
    try:
        backbone = weights.load_backbone(lambda what, fraction: None)
    except weights.WeightsError as error:
        pytest.skip(str(error))
    expected = np.load(Path(__file__).with_name("dinov2-tokens.npy")).reshape(-1, 384)
    found = backbone.describe(PICTURE)[::2, ::2].reshape(-1, 384)
    assert (standardised(found) * standardised(expected)).mean(1).min() > 0.97


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_the_backbone_starts_no_thread():
    script = """
import os, numpy, tiny
from activeshape.pretrained.weights import backbone_from
backbone, before = backbone_from(tiny.tiny_tensors(), (2,)), os.listdir("/proc/self/task")
backbone.describe(numpy.zeros((28, 28, 3), "uint8"))
assert os.listdir("/proc/self/task") == before
"""
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[1], env=environment, check=True)


def test_parts_of_other_sizes_are_refused(tiny_backbone):
    block = tiny_backbone.blocks[0]
    for part, change in [
        (tiny_backbone, {"taps": (3,)}),
        (tiny_backbone, {"blocks": (block, "text")}),
        (tiny_backbone, {"summary": np.zeros(3, np.float32)}),
        (block, {"key": block.widen}),
        (block.key, {"scales": block.widen.scales}),
    ]:
        with pytest.raises(asm.ActiveShapeError, match="expected"):
            replace(part, **change)


def test_a_folder_without_the_weights_stops_training(tmp_path, monkeypatch):
    monkeypatch.setenv("ACTIVESHAPE_WEIGHTS", str(tmp_path))
    with pytest.raises(asm.ActiveShapeError, match="expected the weights of facebook/dinov2-small"):
        asm.train(drawn_dataset(1), "pretrained")
