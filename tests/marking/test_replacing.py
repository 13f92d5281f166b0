"""An export in the place of the file that was imported."""

import numpy as np
import pytest
from marking.projects import mark, points, serving

import activeshape as asm
from activeshape.marking import read_project

pytestmark = pytest.mark.usefixtures("untaught")


@pytest.fixture
def file(folder, shapes):
    """Specimens on images 3, 9 (which the folder lacks), 1 and 2, and image 4 listed with no points."""
    images = [folder / f"fish_{number}.png" for number in (3, 1, 2)]
    asm.write_dataset(
        asm.Dataset.from_arrays(images, shapes[[2, 0, 1]].round(), ids="cab"), file := folder / "fish.tps"
    )
    first, *others = (f"LM={block}" for block in file.read_text().split("LM=")[1:])
    absent = first.replace("fish_3", "fish_9").replace("ID=c", "ID=z")
    file.write_text("".join([first, absent, *others, "LM=0\nIMAGE=fish_4.png\nID=d\nSCALE=0.5\n"]))
    assert mark(folder, "--annotations", file).status == 0
    return file


def accept(client, image, shape):
    placed = dict(zip(client.store.landmarks().ids, points(shape).values(), strict=True))
    client.mark(image, {"objects": [{"accepted": True, "points": placed}]})


def test_with_no_edit_the_file_stays_the_same_also_for_images_that_are_not_there(file, folder):
    before = file.read_bytes()
    with serving(folder) as client:
        client.mark(2, client.read("images/2/marks")["marks"] | {"skipped": True})
        assert "stay as they were: 3" in client.ask("cautions", format="tps", replace=True)[0]
        for _ in range(2):
            assert client.ask("export", format="tps", replace=True)["file"] == str(file)
    assert file.read_bytes() == before


def test_a_listed_image_keeps_its_place_and_a_new_one_goes_last(file, folder, shapes):
    with serving(folder) as client:
        accept(client, 5, shapes[4])
        accept(client, 4, shapes[3])
        client.mark(2, {"objects": [], "empty": True})
        client.ask("export", format="tps", replace=True)
    keys = [line for line in file.read_text().splitlines() if line.startswith(("ID", "SCALE"))]
    assert keys == ["ID=c", "ID=z", "ID=a", "ID=d", "SCALE=0.5", "ID=fish_5"]


def test_a_new_order_is_written_and_is_right_for_an_image_that_comes_later(file, folder, shapes):
    with serving(folder) as client:
        edit = client.read("landmarks")["landmarks"]
        client.define(edit | {"points": edit["points"][::-1]})
        client.ask("export", format="tps", replace=True)
    (folder / "fish_6.png").rename(folder / "fish_9.png")
    assert "of 1 image;" in mark(folder, "--annotations", file).err
    dataset = read_project(folder)
    assert dataset.ids == ("c", "z", "a", "b")
    np.testing.assert_allclose(dataset.shapes, shapes[[2, 2, 0, 1], ::-1].round())
    np.testing.assert_allclose(asm.read_dataset(file).shapes, dataset.shapes)


def test_a_file_that_was_changed_elsewhere_is_not_replaced(file, folder):
    file.write_text(changed := file.read_text() + "COMMENT=new\n")
    with serving(folder) as client:
        assert "found it changed" in client.post("api/export", json={"format": "tps", "replace": True}).json()["error"]
    assert file.read_text() == changed
