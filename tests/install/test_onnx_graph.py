import numpy as np
from scipy.signal import correlate2d

from activeshape._core.onnx_graph import Graph


def test_a_graph_takes_every_kind_of_attribute_and_pictures_of_any_size():
    rng = np.random.default_rng(0)
    kernel = rng.normal(size=(1, 1, 3, 3)).astype(np.float32)
    graph = Graph("bytes", dtype=np.uint8)
    filtered = graph.add("Conv", graph.add("Cast", "bytes", to=1), kernel, pads=[1, 1, 1, 1], strides=(2, 2))
    doubled = graph.add(
        "Resize", graph.add("LeakyRelu", filtered, alpha=0.5), "", np.float32([1, 1, 2, 2]), mode="nearest"
    )
    session = graph.session(filtered, doubled)
    for shape in (1, 1, 8, 6), (3, 1, 4, 10):
        pictures = rng.integers(0, 256, shape, np.uint8)
        first, second = session.run(None, {"bytes": pictures})
        expected = correlate2d(pictures[-1, 0], kernel[0, 0], "same")[::2, ::2]
        assert np.allclose(first[-1, 0], expected, atol=1e-3) and second.shape == shape
        assert np.allclose(second[-1, 0, 1::2, 1::2], np.maximum(expected, expected / 2), atol=1e-3)
