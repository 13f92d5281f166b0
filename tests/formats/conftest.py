import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def put(tmp_path):
    """Make a file under the test's folder: from text or bytes, or else a 40 x 30 image."""

    def make(name, content=None):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.fromarray(np.zeros((30, 40), np.uint8)).save(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return make


@pytest.fixture(scope="module")
def trusted_hdf5():
    """For files that the test has written itself, for which a trial process each would take too long."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("activeshape.images.containers._try_hdf5", lambda *_: None)
        yield
