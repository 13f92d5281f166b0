import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from clips import write_clip
from command import assert_refused, run, table, wait_until
from PIL import Image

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
    assert resumed.status == whole.status == 1
    assert resumed.err.count("error: many/40.png") == 1  # the empty file, which was before the stop, is tried again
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


@pytest.fixture
def located(monkeypatch):
    """The names of the inputs that are worked on."""
    names, original = [], Job.run
    monkeypatch.setattr(Job, "run", lambda self, items: names.extend(i.name for i in items) or original(self, items))
    return names


def test_images_may_come_and_go_before_resuming(interrupt, photos):
    again = interrupt()
    (photos / "fish1.png").rename(photos / "a.png")
    assert again("--resume").status == 0
    names = [Path(row["image"]).stem for row in table(Path("out.csv").read_text())]
    assert names == ["a", "fish0", "fish2", "fish3", "fish4", "fish5"]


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
    for option in "--resume", "--overwrite":
        assert_refused(again(option), "out.csv.partial", "was edited")
    Path("out.csv.partial").unlink()
    assert again("--resume").status == 0
    assert len(table(Path("out.csv").read_text())) == 6


def test_resume_may_be_given_every_time(photos, fish_model):
    arguments = "locate", "photos", "-m", fish_model, "-o", "out.csv", "--resume"
    assert run(*arguments).status == 0
    first = Path("out.csv").read_bytes()
    assert "Nothing to resume" in run(*arguments).err
    assert Path("out.csv").read_bytes() == first
    assert_refused(run(*arguments[:4], "--resume"), "-o")


def test_with_both_options_an_unfinished_run_is_finished_and_a_finished_one_replaced(interrupt, located):
    again = interrupt()
    for count in 3, 6:
        located.clear()
        assert again("--resume", "--overwrite").status == 0
        assert (len(located), len(table(Path("out.csv").read_text()))) == (count, 6)


def test_resuming_with_another_folder_is_refused(interrupt, photos, fish_model):
    interrupt()
    shutil.copytree(photos, "others")
    assert_refused(run("locate", "others", "-m", fish_model, "-o", "out.csv", "--resume"), "other inputs", "photos")


@pytest.mark.parametrize("target", ["out.csv", "out.tps"])
def test_after_the_storage_dropped_out_only_the_failed_files_are_done(photos, fish_model, located, target):
    arguments = "locate", "photos", "-m", fish_model, "-o"
    contents = {path: path.read_bytes() for path in (photos / "fish1.png", photos / "fish4.png")}
    for path in contents:
        path.write_bytes(b"")
    assert run(*arguments, target).status == 1
    for left, (path, content) in zip((2, 1), contents.items(), strict=True):
        located.clear()
        path.write_bytes(content)
        assert run(*arguments, target, "--resume").status == left - 1
        assert len(located) == left
    run(*arguments, f"clean-{target}")
    assert Path(target).read_bytes() == Path(f"clean-{target}").read_bytes()
    assert sorted(path.name for path in Path().iterdir()) == [f"clean-{target}", target, "photos"]


def test_a_result_that_was_edited_is_not_replaced_to_try_failed_files_again(photos, fish_model):
    (photos / "fish1.png").write_bytes(b"")
    arguments = "locate", "photos", "-m", fish_model, "-o", "out.tps"
    run(*arguments)
    Path("out.tps").write_text("corrected")
    run(*arguments, "--resume")
    assert Path("out.tps").read_text() == "corrected"


@pytest.mark.parametrize("change", ["added", "removed", "replaced"])
def test_a_finished_output_is_not_passed_off_as_that_of_other_inputs(photos, fish_model, change):
    arguments = "locate", "photos", "-m", fish_model, "-o", "out.csv", "--resume"
    run(*arguments)
    if change == "removed":
        (photos / "fish5.png").unlink()
    else:
        time.sleep(0.02)  # file systems' clocks are coarse
        shutil.copy2(photos / "fish0.png", photos / ("new.png" if change == "added" else "fish1.png"))
    assert_refused(run(*arguments), "out.csv", "--overwrite")


def contents_of(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.mark.parametrize("seed", range(20))
def test_however_it_is_stopped_and_its_inputs_change_a_run_ends_as_a_clean_one(
    photos, fish, fish_model, monkeypatch, seed
):
    rng, original = random.Random(seed), Job.run
    target = rng.choice(["rows.csv", "rows.csv", "rows.tps"])
    write_clip("clip.mp4", [fish.image(0)] * 3)
    shutil.copy("clip.mp4", photos / "m.mp4")

    def locate(folder, *more):
        pictures = "--crop", f"{folder}/crops", "--crop-size", 16, "--overlay", f"{folder}/marked"
        return run("locate", "photos", "-m", fish_model, "-o", f"{folder}/{target}", *pictures, *more)

    def change():
        path = photos / (rng.choice(["", "", "deep/"]) + rng.choice(["a", "fish1", "fish4"]))
        path = path.with_suffix(rng.choice([".png", ".bmp", ".mp4"]))
        path.parent.mkdir(exist_ok=True)
        kind = rng.choice(["one", "one", "two", "none", "damaged", "gone", "crops gone"])
        if kind == "crops gone":
            shutil.rmtree("resumed/crops", ignore_errors=True)
        elif kind == "gone":
            rng.choice([file for file in sorted(photos.rglob("*.*")) if file.stem != "m"]).unlink()
        elif kind == "damaged":
            path.write_bytes(b"nonsense")
        elif path.suffix == ".mp4":
            shutil.copy("clip.mp4", path)
        else:
            parts = [fish.image(rng.randrange(6)) for _ in range(1 + (kind == "two"))]
            Image.fromarray(np.hstack(parts) * (kind != "none")).save(path)

    for _ in range(rng.randint(1, 3)):
        stop, turns = rng.randrange(4), itertools.count()

        def until_stopped(self, items, stop=stop, turns=turns):
            outcomes = original(self, items)
            if items[0].position >= stop and next(turns) >= stop:
                raise KeyboardInterrupt
            return outcomes

        with monkeypatch.context() as patch:
            patch.setattr(output, "CHECKPOINT_SECONDS", rng.choice([0, 0, 0, 100]))
            patch.setattr(Job, "run", until_stopped)
            status = locate("resumed", "--resume").status
        if status != 130:
            break
        for _ in range(rng.randint(1, 4)):
            change()
    resumed, clean = locate("resumed", "--resume"), locate("clean")
    assert resumed.status == clean.status
    found, expected = contents_of("resumed"), contents_of("clean")
    for contents in found, expected:
        for record in f".{target}.journal", ".marked.written", ".crops.written":  # which hold the runs' histories
            contents.pop(Path(record), None)
    assert found == expected


@pytest.mark.parametrize("keeps_times", [False, True])
def test_an_input_that_was_changed_after_it_was_done_is_done_again(interrupt, photos, fish_model, keeps_times):
    for path in photos.iterdir():  # of one size, which then tells nothing
        path.write_bytes(path.read_bytes().ljust(100_000, b"\0"))
    again, times = interrupt(), (photos / "fish1.png").stat()
    time.sleep(0.02)  # file systems' clocks are coarse
    shutil.copyfile(photos / "fish5.png", photos / "fish1.png")
    if keeps_times:
        if os.name == "nt":
            pytest.skip("Windows keeps no time of the last change")
        os.utime(photos / "fish1.png", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert again("--resume").status == run("locate", "photos", "-m", fish_model, "-o", "clean.csv").status == 0
    assert Path("out.csv").read_text() == Path("clean.csv").read_text()


def test_resuming_does_not_replace_a_file_that_has_taken_the_outputs_name(interrupt):
    again = interrupt()
    Path("out.csv").write_text("mine")
    assert_refused(again("--resume"), "out.csv", "after this run began")
    assert Path("out.csv").read_text() == "mine"
    assert again("--resume", "--overwrite").status == 0 and len(table(Path("out.csv").read_text())) == 6
