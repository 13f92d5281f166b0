"""Active Shape Models: mark a few images, train in seconds, and locate the same landmarks in thousands more."""

import lazy_loader

__version__ = "0.2.0"

# The public names are listed in __init__.pyi and imported on first use, so that `--help` never waits for Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
