import subprocess
import sys

import pytest
from command import points_of, run, table
from PIL import Image

import activeshape as asm
from activeshape.cli import COMMANDS


def modules_after(*arguments):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import activeshape.__main__"
    return set(subprocess.check_output([sys.executable, "-c", script, *arguments], text=True).splitlines()[-1].split())


def test_help_imports_nothing_heavy():
    assert not modules_after("--help") & {"numpy", "numba", "cv2", "rich", "PIL"}


def test_one_photo_imports_only_what_it_needs(portrait):
    assert not modules_after("locate", portrait) & {"matplotlib", "scipy.linalg", "rich", "distributed", "starlette"}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(name):
    outcome = run(name, "--help")
    assert (outcome.status, outcome.out.split()[:3]) == (0, ["Usage:", "activeshape", name])


def test_version():
    assert run("--version") == (0, f"activeshape {asm.__version__}\n", "")


def test_wrong_usage_has_its_own_status():
    assert run("locate", "--max-objects", 0, "photo.jpg").status == 2


def test_a_photo_needs_no_set_up(portrait):
    [row] = table(run("locate", portrait).out)
    assert points_of(row) == pytest.approx(asm.locate(portrait)[0].points, abs=1e-3)


def test_a_closed_pipe_ends_the_run_quietly(portrait):
    command = [sys.executable, "-m", "activeshape", "locate", portrait]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.close()
        assert "Error" not in process.stderr.read()
    assert process.returncode == 1


def test_compiling_is_announced_once(capsys):
    import numba

    from activeshape.cli.console import announcing_compilation

    with announcing_compilation():
        double = numba.njit(lambda x: 2 * x)
        assert (double(1), double(1.5)) == (2, 3)
    assert capsys.readouterr().err.count("Compiling") == 1


def test_demo_writes_a_picture_and_can_be_repeated(tmp_path, monkeypatch, portrait):
    monkeypatch.chdir(tmp_path)
    assert run("demo").status == 0
    assert "76 points" in run("demo").out
    assert Image.open("activeshape-demo.png").size == Image.open(portrait).size
