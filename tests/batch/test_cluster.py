import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from command import assert_refused, run, wait_until

import activeshape as asm

distributed = pytest.importorskip("distributed")

from activeshape.batch import cluster, output  # noqa: E402


@pytest.fixture
def dask(tmp_path_factory):
    """The address of a real scheduler on loopback, its process, and those of two workers."""
    home = tmp_path_factory.mktemp("dask")  # not the command's folder, so relative names must be resolved for them
    file, processes = home / "scheduler.json", []

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--scheduler-file", str(file)]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        processes.append(subprocess.Popen(command, cwd=home, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--no-nanny", "--nthreads", "1", "--local-directory", str(home))
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, *processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def after_rows(monkeypatch, count, action):
    finish = output.Output.finish

    def finishing(self, *arguments):
        finish(self, *arguments)
        if self.tally["inputs"] == count:
            action()

    monkeypatch.setattr(output.Output, "finish", finishing)


def test_a_cluster_gives_the_local_output_whatever_dies(dask, many, fish_model, monkeypatch):
    address, scheduler, worker, _ = dask
    arguments = "locate", "many", "-m", fish_model, "-o"
    run(*arguments, "local.csv")
    expected = Path("local.csv").read_bytes()

    assert run(*arguments, "far.csv", "--cluster", address, "--crop", "crops", "--crop-size", 16).status == 1
    assert Path("far.csv").read_bytes() == expected
    assert len(os.listdir("crops")) == 299  # noqa: PTH208
    with distributed.Client(address, set_as_default=False) as client:
        seen = client.run(lambda dask_worker: (dask_worker.state.executed_count, list(dask_worker.plugins)))
    for executed, plugins in seen.values():
        assert executed > 0
        assert not any(name.startswith("activeshape") for name in plugins)

    with monkeypatch.context() as patch:
        patch.setattr(cluster, "__version__", "0.0.1")
        assert_refused(run(*arguments, "mixed.csv", "--cluster", address), "expected activeshape release 0.0.1")
        patch.setattr(distributed.Client, "run", lambda *_: None)  # as if the workers had joined after that check
        assert_refused(run(*arguments, "mixed.csv", "--cluster", address), f"found {asm.__version__}")
    assert not Path("mixed.csv").exists()

    with monkeypatch.context() as patch:
        after_rows(patch, 100, worker.kill)
        run(*arguments, "survived.csv", "--cluster", address)
    assert worker.wait(10) != 0
    assert Path("survived.csv").read_bytes() == expected

    with monkeypatch.context() as patch:
        patch.setattr(output, "CHECKPOINT_SECONDS", 0)
        after_rows(patch, 20, scheduler.kill)
        outcome = run(*arguments, "resumed.csv", "--cluster", address)
    assert outcome.status == 1
    assert f"error: {address}: lost the connection" in outcome.err
    run(*arguments, "resumed.csv", "--resume")
    assert Path("resumed.csv").read_bytes() == expected


def test_an_unreachable_scheduler_is_one_line(photos, fish_model, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    assert_refused(run("locate", "photos", "-m", fish_model, "-o", "out.csv", "--cluster", address), address)
    assert not list(Path().glob("out*"))
