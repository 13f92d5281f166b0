"""A run replaces or removes only what it has a record of having written."""

import os
import shutil
from pathlib import Path

import pytest
from command import assert_refused, run, table

from activeshape._core.ledger import Ledger


@pytest.fixture
def locate(photos, fish_model):
    return lambda *more: run("locate", "photos", "-m", fish_model, "--crop-size", 16, *more)


@pytest.mark.parametrize("option", ["--resume", "--overwrite"])
def test_a_picture_that_is_named_like_a_crop_is_kept_and_is_an_input(locate, photos, option):
    own = shutil.copy(photos / "fish1.png", photos / "fish0-crop1.png")
    for _ in range(2):
        assert locate("--crop", "photos", "-o", "out.csv", option).status == 0
        assert own.read_bytes() == (photos / "fish1.png").read_bytes()
        assert len(table(Path("out.csv").read_text())) == 7


def test_an_edited_crop_is_kept_and_named_and_all_else_is_written(locate):
    arguments = "--crop", "crops", "-o", "out.csv"
    locate(*arguments)
    crop = Path("crops/fish2-crop0.png")
    edited, times = crop.read_bytes()[::-1], crop.stat()
    crop.write_bytes(edited)
    os.utime(crop, ns=(times.st_atime_ns, times.st_mtime_ns))
    outcome = locate(*arguments, "--overwrite")
    assert outcome.status == 1 and "fish2-crop0.png: is kept" in outcome.err and "could not be read" not in outcome.err
    assert crop.read_bytes() == edited and len(list(Path("crops").iterdir())) == 6
    assert [row["ok"] for row in table(Path("out.csv").read_text())] == ["true"] * 6
    crop.unlink()
    assert locate(*arguments, "--resume").status == 0 and crop.read_bytes() == edited[::-1]


def test_pictures_with_no_record_are_left_alone_and_never_adopted(locate, photos):
    locate("--crop", "crops")
    Path(".crops.written").unlink()
    assert locate("--crop", "crops", "--overwrite").status == 0
    (photos / "fish0.png").unlink()
    assert locate("--crop", "crops", "--overwrite").status == 0 and Path("crops/fish0-crop0.png").exists()


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_a_link_in_place_of_a_crop_is_the_users(locate):
    locate("--crop", "crops")
    crop = Path("crops/fish0-crop0.png")
    crop.symlink_to(crop.rename("best.png").resolve())
    assert locate("--crop", "crops", "--overwrite").status == 0 and crop.is_symlink()


def test_crops_and_overlays_that_share_a_folder_are_replaced_separately(locate):
    assert locate("--crop", "results", "--overlay", "results").status == 0
    for option in "--crop", "--overlay":
        assert locate(option, "results", "--overwrite").status == 0
        assert len(list(Path("results").iterdir())) == 12


def test_the_record_moves_with_a_folder_that_is_shared_with_the_user(locate, fish_model):
    locate("--crop", "photos")
    shutil.copytree("photos", "copy", copy_function=shutil.copyfile)
    assert len(table(run("locate", "copy", "-m", fish_model, "--crop", "copy", "--overwrite").out)) == 6


def test_a_long_record_is_read_to_its_end(tmp_path):
    ledger = Ledger(tmp_path / "many")
    for number in range(1100):
        (draft := tmp_path / "draft").touch()
        ledger.place(draft, tmp_path / "many" / str(number))
    assert sum(ledger.remove(entry.path) for entry in ledger) == 1100
    ledger.close()


@pytest.mark.parametrize("name", ["out.tps.partial", ".out.tps.rows"])
@pytest.mark.parametrize("option", ["--resume", "--overwrite"])
def test_a_file_that_is_named_like_an_unfinished_run_is_kept(locate, name, option):
    Path(name).write_text("mine")
    assert_refused(locate("-o", "out.tps", option), name, "is kept")
    assert Path(name).read_text() == "mine"


def test_convert_replaces_its_own_files_and_refuses_before_it_touches_any_of_the_users(locate):
    locate("-o", "found.csv")
    convert = "convert", "found.csv", "points", "--format", "pts", "--overwrite"
    assert run(*convert).status == run(*convert, "--flip-y").status == 0
    for name in "fish3#2.pts", "fish3.pts":
        Path("points", name).write_text("mine")
        before = {path: path.read_bytes() for path in Path("points").iterdir()}
        assert_refused(run(*convert), name, "is kept")
        assert {path: path.read_bytes() for path in Path("points").iterdir()} == before
        Path("points", name).unlink()


def test_the_demo_takes_another_name_than_a_file_of_the_user(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("activeshape-demo.png").write_text("mine")
    for _ in range(2):
        assert "Wrote activeshape-demo-2.png" in run("demo").err
    assert Path("activeshape-demo.png").read_text() == "mine"
