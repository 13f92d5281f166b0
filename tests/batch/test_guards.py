"""Small rules that keep data safe, and that no ordinary run would show to be missing."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from command import assert_refused, run, table

from activeshape import ActiveShapeError
from activeshape.batch import output
from activeshape.batch.job import Job
from activeshape.batch.journal import Journal


@pytest.fixture
def locate(photos, fish_model):
    shutil.copy(fish_model, "fish.asm")
    return lambda *more: run("locate", "photos", "-m", "fish.asm", "-o", "out.csv", "--cores", 1, *more)


@pytest.fixture
def during(monkeypatch):
    """Do something once, just before fish3.png is fitted."""

    def arrange(action):
        original, actions = Job.run, [action]

        def running(job, items):
            if actions and any(item.name.endswith("fish3.png") for item in items):
                actions.pop()()
            return original(job, items)

        monkeypatch.setattr(output, "CHECKPOINT_SECONDS", 0)
        monkeypatch.setattr(Job, "run", running)

    return arrange


def fail():
    raise ActiveShapeError("the disk is full")


def test_an_error_does_not_throw_the_finished_rows_away(locate, during):
    during(fail)
    assert locate().status == 1
    assert len(table(Path("out.csv.partial").read_text())) == 3


def test_a_file_that_is_saved_under_the_outputs_name_during_the_run_is_kept(locate, during):
    during(lambda: Path("out.csv").write_text("mine"))
    assert_refused(locate(), "after this run began")
    assert Path("out.csv").read_text() == "mine"
    Path("out.csv").rename("mine.csv")
    assert locate("--resume").status == 0 and len(table(Path("out.csv").read_text())) == 6


def test_an_edit_that_keeps_the_length_of_the_partial_file_is_noticed(locate, during):
    during(fail)
    locate()
    partial = Path("out.csv.partial")
    partial.write_bytes(edited := partial.read_bytes().replace(b"fish1", b"fish7"))
    assert_refused(locate("--resume"), "out.csv.partial", "was edited")
    assert partial.read_bytes() == edited


def test_a_run_is_not_resumed_with_another_model_of_the_same_name(locate, during, drawn_model):
    during(fail)
    locate()
    replace(drawn_model, training=replace(drawn_model.training, seed=7)).save("fish.asm")
    assert_refused(locate("--resume"), "another --model")


def test_the_journal_vouches_only_for_rows_that_are_on_the_disk(locate, monkeypatch):
    synced, vouched, fsync, note = [0], [], os.fsync, Journal.__setitem__

    def noting(journal, name, value):
        if name == "length":
            vouched.append(value <= synced[-1])
        note(journal, name, value)

    monkeypatch.setattr(output, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.fstat(file).st_size) or fsync(file))
    monkeypatch.setattr(Journal, "__setitem__", noting)
    assert locate().status == 0 and len(vouched) > 6 and all(vouched)


def test_a_model_that_cannot_be_saved_leaves_the_old_one(locate, drawn_model, monkeypatch):
    before = Path("fish.asm").read_bytes()
    monkeypatch.setattr(np, "save", lambda *_, **__: fail())
    with pytest.raises(ActiveShapeError, match="disk is full"):
        drawn_model.save("fish.asm")
    assert Path("fish.asm").read_bytes() == before


def test_inputs_that_differ_only_in_letter_case_get_pictures_of_different_names(locate):
    """On Windows and macOS the second picture would otherwise replace the first."""
    shutil.copy("photos/fish1.png", "photos/FISH0.bmp")
    assert locate("--crop", "crops", "--crop-size", 16).status == 0
    assert len({path.name.casefold() for path in Path("crops").iterdir()}) == 7


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_an_output_that_is_a_link_is_written_through(tmp_path, drawn_model):
    (link := tmp_path / "latest.asm").symlink_to(real := tmp_path / "real.asm")
    drawn_model.save(link)
    assert link.is_symlink() and real.is_file()
