"""The network, described once. Training runs this description on PyTorch, and a saved model on an ONNX graph.

References:
    He et al. (2016), "Deep residual learning for image recognition".

Notes:
    The trunk is the first block of each of ResNet-18's first three stages, at half their width, and under the names
    that its weights have. The rest looks further around at a sixteenth of the picture's size, and then works back to
    a quarter, as a U-Net does. It is all part of the file format.
"""

from typing import Protocol

STRIDE = 4  # pixels along a cell of the output
UNIT = 16  # a picture's sides are multiples of this
GREY, CONTRAST = 115, 57.0  # the mean and deviation of ImageNet's pixels


class Layers[Value](Protocol):
    def convolve(self, name: str, x: Value, width: int, size: int, stride: int = 1, rectify: bool = True) -> Value: ...

    def add(self, name: str, x: Value, y: Value) -> Value:
        """The rectified sum."""

    def pool(self, x: Value) -> Value:
        """The maximum of 3 x 3, at every other place."""

    def enlarge(self, x: Value) -> Value:
        """Each place repeated 2 x 2 times."""


def forward[Value](layers: Layers[Value], pictures: Value, outputs: int) -> Value:
    """From standardised pictures to `outputs` numbers a cell."""
    x = layers.pool(layers.convolve("conv1", pictures, 32, 7, stride=2))
    fine = _block(layers, "layer1.0", x, 32, 1)
    middle = _block(layers, "layer2.0", fine, 64, 2)
    x = layers.convolve("narrow", _block(layers, "layer3.0", middle, 128, 2), 64, 1)
    for name in "context1", "context2":
        x = layers.add(f"{name}.sum", x, layers.convolve(name, x, 64, 3, rectify=False))
    for name, detail, width in ("middle", middle, 64), ("fine", fine, 32):
        x = layers.enlarge(layers.convolve(f"{name}.up", x, width, 1, rectify=False))
        x = layers.add(f"{name}.sum", x, layers.convolve(f"{name}.across", detail, width, 1, rectify=False))
        x = layers.convolve(name, x, width, 3)
    return layers.convolve("output", x, outputs, 1, rectify=False)


def _block[Value](layers: Layers[Value], name: str, x: Value, width: int, stride: int) -> Value:
    branch = layers.convolve(f"{name}.conv1", x, width, 3, stride)
    branch = layers.convolve(f"{name}.conv2", branch, width, 3, rectify=False)
    if stride > 1:
        x = layers.convolve(f"{name}.downsample.0", x, width, 1, stride, rectify=False)
    return layers.add(name, x, branch)
