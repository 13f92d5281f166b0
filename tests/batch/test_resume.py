import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from command import assert_refused, run, table, wait_until

from activeshape.batch import output
from activeshape.batch.job import Job

# The real command, but with frequent checkpoints and one image that never ends, so that it is surely stopped midway.
STALLING = """
import pathlib, signal, time
from activeshape.batch import job, local, output
from activeshape.cli import main

signal.signal(signal.SIGINT, signal.default_int_handler)
output.CHECKPOINT_SECONDS, local.LONG_BATCH = 0.02, 1000
run = job.Job.run

def stalling(self, items):
    if any(item.name.endswith("200.png") for item in items):
        pathlib.Path("stalled").touch()
        while pathlib.Path("stalled").exists():
            time.sleep(0.01)
    return run(self, items)

job.Job.run = stalling
main()
"""


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_is_finished_with_no_row_lost_or_doubled(many, fish_model, stop):
    arguments = ["locate", "many", "-m", str(fish_model), "-o", "out.csv"]
    with subprocess.Popen([sys.executable, "-c", STALLING, *arguments], stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(Path("stalled").exists)
            assert_refused(run(*arguments, "--resume"), "another run")
            process.send_signal(getattr(signal, stop))
            Path("stalled").unlink()
            messages = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    if stop == "SIGINT":
        assert (process.returncode, "--resume" in messages, "Traceback" in messages) == (130, True, False)
    assert not Path("out.csv").exists()
    with Path("out.csv.partial").open("a") as partial:
        partial.write("many/199.png,0,0,tr")

    assert_refused(run(*arguments), "--resume")
    resumed = run(*arguments, "--resume")
    whole = run(*arguments[:-1], "whole.csv")
    assert Path("out.csv").read_bytes() == Path("whole.csv").read_bytes()
    assert resumed.status == whole.status == 1  # the empty file, which was before the stop, still counts
    assert "error" not in resumed.err
    assert "in 299 images" in resumed.err
    assert [path.name for path in Path().glob("out*")] == ["out.csv"]


@pytest.fixture
def interrupt(photos, fish_model, monkeypatch):
    """Run until fish3.png, and return a function that runs the same command with more arguments."""

    def interrupted(target="out.csv"):
        arguments, original = ["locate", "photos", "-m", fish_model, "-o", target], Job.run

        def until_fish3(self, items):
            if items[0].name.endswith("fish3.png"):
                raise KeyboardInterrupt
            return original(self, items)

        with monkeypatch.context() as patch:
            patch.setattr(output, "CHECKPOINT_SECONDS", 0)
            patch.setattr(Job, "run", until_fish3)
            assert run(*arguments).status == 130
        return lambda *more: run(*arguments, *more)

    return interrupted


def test_images_may_come_and_go_before_resuming(interrupt, photos):
    again = interrupt()
    (photos / "fish1.png").rename(photos / "a.png")
    assert again("--resume").status == 0
    names = [Path(row["image"]).stem for row in table(Path("out.csv").read_text())]
    assert names == ["fish0", "fish1", "fish2", "a", "fish3", "fish4", "fish5"]


def test_other_formats_resume_too(interrupt):
    assert interrupt("out.tps")("--resume").status == 0
    assert Path("out.tps").read_text().count("LM=9") == 6


def test_resuming_with_other_settings_is_refused_and_loses_nothing(interrupt):
    again = interrupt()
    assert_refused(again("--resume", "--max-objects", 1), "--max-objects")
    assert again("--resume").status == 0
    assert len(table(Path("out.csv").read_text())) == 6


def test_a_shortened_partial_file_is_noticed(interrupt):
    again = interrupt()
    os.truncate("out.csv.partial", 400)
    assert_refused(again("--resume"), "out.csv.partial", "--overwrite")
    assert again("--overwrite").status == 0
    assert len(table(Path("out.csv").read_text())) == 6


def test_resume_may_be_given_every_time(photos, fish_model):
    arguments = "locate", "photos", "-m", fish_model, "-o", "out.csv", "--resume"
    assert run(*arguments).status == 0
    first = Path("out.csv").read_bytes()
    assert "Nothing to resume" in run(*arguments).err
    assert Path("out.csv").read_bytes() == first
    assert_refused(run(*arguments[:4], "--resume"), "-o")


def test_with_both_options_an_unfinished_run_is_finished_and_a_finished_one_replaced(interrupt, photos):
    again = interrupt()
    (photos / "fish0.png").unlink()
    for rows in 6, 5:
        assert again("--resume", "--overwrite").status == 0
        assert len(table(Path("out.csv").read_text())) == rows
