"""A transformer with random weights, small enough to train on in a moment, in the layout of DINOv2's file."""

import numpy as np

WIDTH, HIDDEN, BLOCKS = 128, 64, 2


def tiny_tensors(seed=0):
    rng = np.random.default_rng(seed)
    sizes = {
        "embeddings.cls_token": ((1, 1, WIDTH), 0, 1),
        "embeddings.position_embeddings": ((1, 26, WIDTH), 0, 0.05),
        "embeddings.patch_embeddings.projection.weight": ((WIDTH, 3, 14, 14), 0, 0.04),
        "embeddings.patch_embeddings.projection.bias": ((WIDTH,), 0, 1),
    }
    layers = {f"attention.attention.{name}": (WIDTH, WIDTH) for name in ("query", "key", "value")}
    layers |= {"attention.output.dense": (WIDTH, WIDTH), "mlp.fc1": (HIDDEN, WIDTH), "mlp.fc2": (WIDTH, HIDDEN)}
    for block in range(BLOCKS):
        at = f"encoder.layer.{block}."
        for name, shape in layers.items():
            sizes |= {f"{at}{name}.weight": (shape, 0, shape[1] ** -0.5), f"{at}{name}.bias": (shape[:1], 0, 0.1)}
        for k in 1, 2:
            sizes[f"{at}norm{k}.weight"], sizes[f"{at}norm{k}.bias"] = ((WIDTH,), 1, 0.2), ((WIDTH,), 0, 0.1)
            sizes[f"{at}layer_scale{k}.lambda1"] = (WIDTH,), 0.6, 0.1
    return {name: rng.normal(mean, spread, shape).astype(np.float32) for name, (shape, mean, spread) in sizes.items()}
