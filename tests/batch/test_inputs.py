import os
from pathlib import Path

import pytest

from activeshape._core.files import scratch_database
from activeshape.batch.inputs import Inputs, find_inputs


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [
        "b10.jpg",
        "b2.JPG",
        "a/x.png",
        "a/x.jpg",
        "c/x.png",
        "notes.md",
        "clip.mp4",
        "._b2.jpg",
        ".cache/y.png",
    ]:
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).touch()


def listed(*arguments):
    with scratch_database() as database:
        return list(Inputs(database, find_inputs(arguments)))


def names(*arguments):
    return [Path(item.name).as_posix() for item in listed(*arguments)]


def test_a_folder_gives_its_visible_images_and_videos_in_natural_order():
    assert names("in") == ["in/a/x.jpg", "in/a/x.png", "in/b2.JPG", "in/b10.jpg", "in/c/x.png", "in/clip.mp4"]


def test_arguments_keep_their_order_and_each_file_comes_once():
    assert names("in/c", "./in/a/x.png", "in/a", "in/c/x.png") == ["in/c/x.png", "in/a/x.png", "in/a/x.jpg"]


def test_patterns_match_images_and_videos():
    assert names("in/**/x.png") == ["in/a/x.png", "in/c/x.png"]
    assert names("in/*.m*") == ["in/clip.mp4"]


def test_a_name_that_exists_is_never_a_pattern_or_a_camera():
    Path("[1].png").touch()
    Path("0").touch()
    assert [(item.fault, item.is_camera) for item in find_inputs(["[1].png", "0", "1"])] == [
        ("", False),
        ("", False),
        ("", True),
    ]


def test_a_list_as_windows_saves_it():
    Path("list.txt").write_bytes('\ufeffin/b10.jpg\r\n\r\n"é b.png"\r\nin/c \r\n'.encode())
    assert names("list.txt") == ["in/b10.jpg", "é b.png", "in/c/x.png"]


@pytest.mark.parametrize("content", [b"", "a.png".encode("utf-16"), b"x" * 100_000], ids=["empty", "utf16", "long"])
def test_a_list_that_is_none_is_one_faulty_input(content):
    Path("list.txt").write_bytes(content)
    [item] = find_inputs(["list.txt"])
    assert item.fault.startswith("list.txt: expected")


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_links_are_followed_but_not_in_circles():
    Path("in/c/up").symlink_to("..")
    Path("in/c/self").symlink_to("self")
    Path("linked").mkdir()
    Path("linked/a").symlink_to("../in/a")
    assert len(names("in")) == 6
    assert names("linked") == ["linked/a/x.jpg", "linked/a/x.png"]


def test_no_two_inputs_share_a_stem():
    assert [item.stem for item in listed("in/a", "in/c", "in/b2.JPG")] == ["x", "x~2", "x~3", "b2"]
    assert [item.stem for item in listed("in")] == ["a/x", "a/x~2", "b2", "b10", "c/x", "clip"]


def test_dicom_without_an_extension_is_taken_and_keeps_its_whole_name():
    for name in "1.2.840.7", "IM000001":
        Path("in/c", name).write_bytes(bytes(128) + b"DICM")
    assert [item.stem for item in listed("in/c")] == ["1.2.840.7", "IM000001", "x"]
