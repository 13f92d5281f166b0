import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

import pytest
from command import run, wait_until

from activeshape._core.threads import _quotas
from activeshape.batch import local
from activeshape.batch.job import Job


@pytest.mark.parametrize("dies", [False, True])
def test_threads_and_processes_give_the_output_of_one_core(many, fish_model, monkeypatch, dies):
    expected = run("locate", "many", "-m", fish_model, "--cores", 1)
    spread_out, original, on_threads = local._Cores._spread_out, Job.run, []

    def spread_out_and_wait(self, example):
        spread_out(self, example)
        wait_until(lambda: not self._idle.empty())
        for process in multiprocessing.active_children() if dies else ():
            process.kill()

    monkeypatch.setattr(local._Cores, "_spread_out", spread_out_and_wait)
    monkeypatch.setattr(Job, "run", lambda self, items: on_threads.extend(items) or original(self, items))
    outcome = run("locate", "many", "-m", fish_model, "--cores", 2, "--crop", "crops", "--crop-size", 16)
    assert (outcome.status, outcome.out) == (expected.status, expected.out)
    assert len(list(Path("crops").iterdir())) == 299
    assert (len(on_threads) == 300) == dies
    assert not multiprocessing.active_children()


WAITING = """
import pathlib, time
from activeshape.batch import local
from activeshape.cli import main

def enlist(*_):
    pathlib.Path("ready").touch()

spread_out = local._Cores._spread_out
local._Cores._enlist, local._Cores._spread_out = enlist, lambda *arguments: spread_out(*arguments) or time.sleep(600)
main()
"""


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
def test_no_process_outlives_a_killed_command(many, fish_model):
    psutil = pytest.importorskip("psutil")
    command = [sys.executable, "-c", WAITING, "locate", "many", "-m", fish_model, "--cores", "2"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(Path("ready").exists)
            children = psutil.Process(process.pid).children(recursive=True)
        finally:
            process.kill()

    def has_ended(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert children
    wait_until(lambda: all(map(has_ended, children)))


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, [2]),
        ("0::/", {"cpu.max": "max 100000"}, []),
        ("0::/jobs/7", {"jobs/cpu.max": "400000 100000", "jobs/7/cpu.max": "max 100000"}, [4]),
        (
            "3:cpu,cpuacct:/docker/a",
            {"cpu,cpuacct/cpu.cfs_quota_us": "500", "cpu,cpuacct/cpu.cfs_period_us": "1000"},
            [1],
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1000"}, []),
    ],
)
def test_a_container_s_quota_is_read(tmp_path, groups, files, expected):
    for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{n}": t for n, t in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert _quotas(tmp_path) == expected
