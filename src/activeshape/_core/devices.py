"""Where networks run: on the CPU through ONNX Runtime, or on a GPU through PyTorch."""

import ctypes
import functools
import os
import platform
import sys
from importlib.util import find_spec

from .errors import ActiveShapeError

VARIABLE = "ACTIVESHAPE_DEVICE"  # so that worker processes follow too
INSTALL_TORCH = 'install the extra `torch`: in your clone of activeshape, run pip install ".[torch]"'


def use_device(name: str | None) -> None:
    """Run networks on "cpu", "cuda" or "mps" from now on. None changes nothing.

    Until then they take the GPU if PyTorch is installed and sees one. "cuda:1" is the second GPU.
    "cpu:0" is the CPU through PyTorch, which serves to test the GPU's path.
    """
    if name is not None:
        os.environ[VARIABLE] = _checked(name)


def device() -> str:
    """The name that PyTorch has for it. On "cpu", only training needs PyTorch."""
    return _checked(name) if (name := os.environ.get(VARIABLE)) else _default()


def has_torch() -> bool:
    return find_spec("torch") is not None


@functools.cache
def _checked(name: str) -> str:
    name = name.strip().lower()
    if name.partition(":")[0] not in ("cpu", "cuda", "mps"):
        raise ActiveShapeError(f"expected the device cpu, cuda or mps, found {name!r}")
    if name == "cpu":
        return name
    if not has_torch():
        raise ActiveShapeError(f"the device {name} needs PyTorch. To get it, {INSTALL_TORCH}")
    import torch

    try:
        torch.zeros(1, device=name)
    except (RuntimeError, AssertionError) as error:
        raise ActiveShapeError(f"PyTorch cannot use the device {name}: {str(error).splitlines()[0]}") from error
    return name


@functools.cache
def _default() -> str:
    if not (_has_gpu_driver() and has_torch()):  # importing PyTorch takes seconds
        return "cpu"
    import torch

    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def _has_gpu_driver() -> bool:
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    try:
        return bool(ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"))
    except OSError:
        return False
