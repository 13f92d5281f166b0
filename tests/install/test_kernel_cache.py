"""Compiled code is reused until something that went into it changes, in whichever file."""

import os
import subprocess
import sys

import pytest

FILES = {
    "__init__.py": "",
    "sizes.py": "FACTOR = 2\nUNUSED = 1\n",
    "inner.py": "from activeshape._core.kernels.jit import helper\n@helper\ndef offset():\n    return 1\n",
    "outer.py": (
        "from activeshape._core.kernels.jit import helper\nfrom . import inner\n"
        "@helper\ndef shifted(x):\n    return x + inner.offset()\n"
    ),
    "main.py": (
        "from activeshape._core.kernels.jit import kernel\nfrom .outer import shifted\nfrom .sizes import FACTOR\n"
        "@kernel\ndef run(x):\n    return FACTOR * shifted(x)\n"
        "print(run(10), 'cached' if run.stats.cache_hits else 'compiled')\n"
    ),
}


@pytest.fixture
def after(tmp_path):
    (tmp_path / "package").mkdir()
    for name, text in FILES.items():
        (tmp_path / "package" / name).write_text(text)

    def printed(name, old, new):
        file = tmp_path / "package" / name
        file.write_text(file.read_text().replace(old, new))
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", "import package.main"]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    return printed


def test_a_change_to_a_helper_or_a_constant_in_another_file_is_noticed(after):
    assert after("sizes.py", "", "") == "22 compiled"
    assert after("sizes.py", "UNUSED = 1", "UNUSED = 5") == "22 cached"
    assert after("inner.py", "return 1", "return 3") == "26 compiled"
    assert after("sizes.py", "FACTOR = 2", "FACTOR = 3") == "39 compiled"


def test_a_cache_that_names_a_class_which_is_gone_is_replaced(after):
    after("sizes.py", "UNUSED = 1", "from collections import namedtuple\nOld = namedtuple('Old', 'x')\nGIVEN = Old(10)")
    after("main.py", "import FACTOR", "import FACTOR, GIVEN")
    assert after("main.py", "(x)\nprint(run(10)", "(x.x)\nprint(run(GIVEN)") == "22 compiled"
    assert after("sizes.py", "Old", "New") == "22 compiled"
    assert after("sizes.py", "", "") == "22 cached"
