import shutil

import numpy as np
import pytest

import activeshape as asm


def table(*names):
    return "image,x0,y0\n" + "".join(f"{name},{number},0\n" for number, name in enumerate(names))


@pytest.mark.parametrize(
    ("written", "actual"),
    [
        ("a&b é.jpg", "labels/a&b é.jpg"),
        ("a\\b.png", "labels/a/b.png"),
        ("A\\B.PNG", "labels/a/b.png"),
        (".\\b.png", "labels/b.png"),
        ("b", "labels/B.JPG"),
        ("b.1", "labels/b.1.png"),
        ("b.png", "labels/Images/b.png"),
        ("b.png", "img/b.png"),
        ("..\\shots\\b.png", "shots/b.png"),
        ("shots/b.png", "shots/b.png"),
        ("C:\\Users\\me\\project\\a\\b.png", "labels/a/b.png"),
    ],
)
def test_an_image_is_found_near_its_file(put, written, actual):
    image = put(actual)
    assert asm.read_dataset(put("labels/a.csv", table(written))).sources == (image,)


def test_images_are_found_at_any_depth_under_a_given_folder(put, tmp_path):
    images = put("all/2023/v1/1.png"), put("all/2023/v2/1.png"), put("all/other/2.png")
    put("2.png")
    path = put("a.csv", table("D:\\x\\v1\\1.png", "data/v2/1.png", "2.png"))
    assert asm.read_dataset(path, images=tmp_path / "all").sources == images


def test_pts_pairs_by_stem_in_any_letter_case(put, tmp_path):
    image = put("images/BioID_0001.pgm")
    put("points/bioid_0001.pts", "1 2\n")
    assert asm.read_dataset(tmp_path / "points").sources == asm.read_dataset(tmp_path).sources == (image,)


def test_a_deleted_image_is_named_and_shifts_nothing(put):
    first, last = put("a/1.png"), put("a/3.png")
    put("2.png"), put("images/2.png")
    dataset = asm.read_dataset(put("a.csv", table("a/1.png", "a/2.png", "a/3.png")))
    assert (dataset.sources[::2], dataset.shapes[:, 0, 0].tolist()) == ((first, last), [0, 1, 2])
    with pytest.raises(asm.ActiveShapeError, match=r"a.2\.png: image not found"):
        dataset.image(1)


@pytest.mark.parametrize(
    ("written", "present", "under"),
    [
        (["b"], ["b.jpg", "b.png"], None),
        (["b.png"], ["images/b.png", "jpg/b.png"], None),
        (["b.png"], ["all/x/b.png", "all/y/b.png"], "all"),
        (["day1/b.png", "day2/b.png"], ["b.png"], None),
        (["x/b.png"], ["all/x/c.png", "all/y/b.png"], "all"),
    ],
)
def test_there_is_no_guess_between_candidates(put, tmp_path, written, present, under):
    for name in present:
        put(name)
    dataset = asm.read_dataset(put("a.csv", table(*written)), images=under and tmp_path / under)
    for index in range(len(written)):
        with pytest.raises(asm.ActiveShapeError, match=r"b\.png"):
            dataset.image(index)


def test_a_written_project_can_be_moved(put, tmp_path):
    dataset = asm.Dataset.from_arrays([put("project/scans/a.png")], np.ones((1, 1, 2)))
    asm.write_dataset(dataset, tmp_path / "project/labels/a.xml")
    shutil.move(tmp_path / "project", tmp_path / "moved")
    assert asm.read_dataset(tmp_path / "moved/labels/a.xml").sources == (tmp_path / "moved/scans/a.png",)


def test_our_csv_may_name_images_from_the_working_directory(put, tmp_path, monkeypatch):
    monkeypatch.chdir(put("here/a.png").parent)
    path = put("there/out.csv", "image,frame,object,ok,score,p_x,p_y,p_confidence\na.png,0,0,true,1,2,3,1\n")
    assert asm.read_dataset(path).image(0).shape == (30, 40)


@pytest.mark.parametrize("folder", ["siteB", "/home/me/siteB", "D:\\siteB"])
def test_an_image_of_the_same_name_in_another_folder_is_never_taken_in_silence(put, tmp_path, folder):
    image, _ = put("images/1.png"), put("siteA/2.png")
    with pytest.warns(asm.ActiveShapeWarning, match=r"images.1\.png is taken for siteB/1\.png"):
        assert asm.read_dataset(put("a.csv", table(f"{folder}/1.png"))).sources == (image,)
    assert asm.read_dataset(tmp_path / "a.csv", images=image.parent).sources == (image,)
    for images in None, tmp_path:
        dataset = asm.read_dataset(put("a.csv", table(f"{folder}/1.png", "siteA/2.png")), images=images)
        with pytest.raises(asm.ActiveShapeError, match=r"siteB.1\.png: image not found.*images.1\.png has that name"):
            dataset.image(0)


def test_two_names_that_lead_to_one_image_are_both_named(put):
    put("1.png")
    with pytest.raises(asm.ActiveShapeError, match=r"could be .*day1/1\.png or .*day2/1\.png"):
        asm.read_dataset(put("a.csv", table("day1/1.png", "day2/1.png"))).image(0)
