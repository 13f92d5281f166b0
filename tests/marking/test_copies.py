"""A copy of the imported file with the person's changes, and everything else as it is."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from drawn import NAMES
from marking.projects import correct, edit_marks, mark, serving
from PIL import Image

import activeshape as asm
from activeshape.formats import FORMATS
from activeshape.marking import read_project
from activeshape.marking.patching import PATCHERS

pytestmark = [pytest.mark.usefixtures("untaught"), pytest.mark.filterwarnings("ignore::activeshape.ActiveShapeWarning")]


def imported(file, content, *options, encoding="utf-8"):
    file.write_bytes(content.encode(encoding))
    outcome = mark(file.parent, "--annotations", file, *options)
    assert outcome.status == 0, outcome.err
    return file


def written(folder, shapes, format, numbers=(3, 1, 2)):
    file, images = folder / f"fish{FORMATS[format].suffixes[0]}", [folder / f"fish_{n}.png" for n in numbers]
    dataset = asm.Dataset(images, shapes[np.subtract(numbers, 1)].round(), asm.Scheme(names=NAMES))
    asm.write_dataset(dataset, file, format)
    assert mark(folder, "--annotations", file, "--format", format).status == 0
    return file, dataset


def add(client, image, shape):
    ids = client.store.landmarks().ids
    points = {id: {"state": "placed", "x": x, "y": y} for id, (x, y) in zip(ids, np.array(shape).tolist(), strict=True)}
    edit_marks(client, image, objects=[*client.objects(image), {"accepted": True, "points": points}])


def copy(client, **options):
    return Path(client.ask("export", format="copy", **options)["file"])


def by_image(dataset):
    return sorted(
        (source.name, np.nan_to_num(shape, nan=-9).round(2).tolist())
        for source, shape in zip(dataset.sources, dataset.shapes, strict=True)
    )


@pytest.mark.parametrize("format", PATCHERS)
@pytest.mark.parametrize("turned", [False, True])
def test_the_copy_has_the_marks_of_the_project_and_the_file_is_untouched(folder, shapes, format, turned):
    if turned:
        (exif := Image.Exif())[274] = 3
        for number in 1, 4:
            Image.open(folder / f"fish_{number}.png").save(folder / f"fish_{number}.png", exif=exif)
    file, _ = written(folder, shapes, format)
    before = file.read_bytes()
    with serving(folder) as client:
        assert copy(client).read_bytes() == before
        correct(client, 1, {2: (50, 60), 4: None})
        edit_marks(client, 2, objects=[], empty=True)
        add(client, 3, shapes[5].round() - 30)
        add(client, 4, shapes[3].round())
        assert "1 changed, 2 added, 1 removed" in client.ask("cautions", format="copy")[0]
        first = copy(client)
        assert file.read_bytes() == before
        assert by_image(asm.read_dataset(first, format)) == by_image(read_project(folder))
        file.write_bytes(first.read_bytes())
        assert by_image(asm.read_dataset(copy(client), format)) == by_image(read_project(folder))


@pytest.mark.parametrize("format", PATCHERS)
def test_the_edits_of_another_program_stay_and_so_does_a_correction_on_a_skipped_image(folder, shapes, format):
    file, dataset = written(folder, shapes, format)
    with serving(folder) as client:
        correct(client, 1, {2: (50, 60)})
        edit_marks(client, 1, skipped=True)
    theirs = dataset.subset([2, 1, 1])
    theirs = replace(theirs, sources=[*theirs.sources[:2], folder / "fish_6.png"])
    theirs.shapes[:2, 0] += 7
    asm.write_dataset(theirs, file, format)
    assert mark(folder, "--annotations", file, "--format", format).status == 0
    theirs.shapes[1, 2] = 50, 60
    with serving(folder) as client:
        assert by_image(asm.read_dataset(copy(client), format)) == by_image(theirs)


def test_an_object_that_another_program_put_in_place_of_ours_is_not_taken_for_it(folder, shapes):
    header = "image,a_x,a_y,b_x,b_y\n"
    file = imported(folder / "fish.csv", header + "fish_1.png,10,10,30,10\nfish_2.png,10,10,30,10\n")
    file.write_text(theirs := header + "fish_1.png,110,150,130,150\nfish_2.png,110,150,130,150\n")
    with serving(folder) as client:
        correct(client, 1, {1: (31, 12)})
        edit_marks(client, 2, objects=[])
        assert copy(client).read_text() == theirs + "fish_1.png,10,10,31,12\n"


def test_the_objects_of_another_imported_file_do_not_enter_the_copy(folder, shapes):
    imported(folder / "first.csv", "image,a_x,a_y,b_x,b_y\nfish_1.png,10,10,30,10\n")
    file = imported(folder / "second.csv", "image,a_x,a_y,b_x,b_y\nfish_2.png,10,10,30,10\n")
    with serving(folder) as client:
        correct(client, 1, {1: (31, 12)})
        assert copy(client).read_bytes() == file.read_bytes()


def test_the_record_of_an_image_that_has_gone_stays_and_that_is_said(folder, shapes):
    file, _ = written(folder, shapes, "tps")
    with serving(folder) as client:
        correct(client, 1, {1: (31, 12)})
        (folder / "fish_1.png").unlink()
        assert "not in the folder now (1), such as fish_1.png" in " ".join(client.ask("cautions", format="copy"))
        assert copy(client).read_bytes() == file.read_bytes()


def coco(*more_categories):
    fish = {"id": 40, "image_id": 7, "category_id": 5, "keypoints": [10, 10, 1, 90, 50, 2], "segmentation": [[1, 2, 3]]}
    ball = {"id": 41, "image_id": 7, "category_id": 2, "bbox": [0, 0, 200, 200]}
    return {
        "info": {"year": 2020, "by": "Zoë"},
        "licenses": [{"id": 3}],
        "categories": [{"id": 2, "name": "ball"}, {"id": 5, "name": "fish", "keypoints": ["a", "b"]}, *more_categories],
        "images": [{"id": 7, "file_name": "fish_1.png", "license": 3}, {"id": 9, "file_name": "fish_2.png"}],
        "annotations": [ball, fish],
    }


def test_coco_keeps_other_categories_ids_and_headers_and_a_new_object_has_the_category(folder, shapes):
    content = coco()
    imported(folder / "all.json", json.dumps(content, indent=1, ensure_ascii=False))
    with serving(folder) as client:
        correct(client, 1, {0: (12.5, 11)})
        add(client, 1, [(100, 150), (180, 150)])
        found = json.loads((file := copy(client)).read_text())
        exported = json.loads(Path(client.ask("export", format="coco")["file"]).read_text())
    new = found["annotations"].pop()
    content["annotations"][1]["keypoints"][:2] = 12.5, 11
    assert found == content and file.read_text().startswith('{\n "info": {\n  "year": 2020,\n  "by": "Zoë"')
    assert (new["id"], new["image_id"], new["category_id"], new["bbox"]) == (42, 7, 5, [100, 150, 80, 0])
    assert [category["name"] for category in exported["categories"]] == ["fish"]


def test_a_category_that_was_not_chosen_stays(folder, shapes):
    content = coco({"id": 6, "name": "crab", "keypoints": ["claw", "eye"]})
    content["annotations"].insert(0, {"id": 1, "image_id": 7, "category_id": 6, "keypoints": [10, 10, 2, 90, 50, 2]})
    imported(folder / "all.json", json.dumps(content), "--only", "fish")
    with serving(folder) as client:
        correct(client, 1, {1: (91, 52)})
        add(client, 2, [(100, 150), (180, 150)])
        found = json.loads(copy(client).read_text())
    content["annotations"][2]["keypoints"][3:5] = 91, 52
    assert found["annotations"].pop()["category_id"] == 5 and found == content


TEXTS = {
    "spreadsheet": (
        "fish.csv",
        '\ufeffMy fish\r\n\r\nnote;Image;a_x;a_y;b_x;b_y\r\n"wet;\r\ncold";fish_1.png;10,50;10,00;90,0;50,0\r\n'
        "dry;fish_9.png;1,5;2;3;4\r\n;Mean;5;5;5;5\r\n",
        ("90,0;50,0", "91,5;52"),
        ";fish_2.png;100;150;180;150\r\n",
    ),
    "row names of R": (
        "fish.txt",
        '"x1" "y1" "x2" "y2"\n"fish_1.png" 10 10 90 50\n',
        ("90 50", "91.5 52"),
        "fish_2.png 100 150 180 150\n",
    ),
    "a row a point": (
        "fish.csv",
        "image,landmark,x,y,by\nfish_1.png,b,90,50,me\nfish_1.png,a,10,10,you\n",
        ("90,50", "91.5,52"),
        "fish_2.png,a,100,150,\nfish_2.png,b,180,150,\n",
    ),
    "deeplabcut": (
        "CollectedData_me.csv",
        "scorer,,,me,me,me,me\nbodyparts,,,a,a,b,b\ncoords,,,x,y,x,y\nlabeled-data,fish,fish_1.png,10.0,10.0,90.0,50.0\n",
        ("90.0,50.0", "91.5,52"),
        "labeled-data,fish,fish_2.png,100,150,180,150\n",
    ),
    "tps": (
        "fish.tps",
        "Spring survey\r\nLM=2\r\n10.00000 190.00000\r\n90.00000 150.00000\r\nIMAGE=fish_1.png\r\nID=7\r\nTANK=4\r\n"
        "LM=2\r\n1 2\r\n3 4\r\nIMAGE=fish_9.png\r\nCOMMENT=lost\r\n",
        ("90.00000 150.00000", "91.50000 148.00000"),
        "LM=2\r\n100 50\r\n180 50\r\nIMAGE=fish_2.png\r\nID=fish_2\r\n",
    ),
}


@pytest.mark.parametrize("name", TEXTS)
def test_only_the_changed_numbers_differ(folder, shapes, name):
    file, text, change, new = TEXTS[name]
    imported(folder / file, text)
    with serving(folder) as client:
        correct(client, 1, {1: (91.5, 52)})
        add(client, 2, [(100, 150), (180, 150)])
        assert copy(client).read_bytes().decode() == text.replace(*change) + new


def test_dlib_keeps_its_comments_labels_and_ignored_boxes(folder, shapes):
    text = """<?xml version='1.0' encoding='ISO-8859-1'?>
<dataset><name>Zoë's</name><!-- <box top='1'/> -->
<images><image file='fish_1.png'><box top='1' left='1' width='9' height='9' ignore='1'/>
  <box top='5' left='5' width='99' height='99'><label>cod</label>
    <part name="b" y="50" x="90"/><part name='a' x='10' y='10'/></box></image>
  <image file='fish_2.png'/>
</images></dataset>"""
    imported(folder / "fish.xml", text, encoding="latin-1")
    with serving(folder) as client:
        correct(client, 1, {1: (91, 52)})
        assert copy(client).read_bytes() == text.replace('y="50" x="90"', 'y="52" x="91"').encode("latin-1")
        add(client, 2, [(100, 150), (180, 150)])
        assert copy(client).read_text("latin-1").count("fish_2.png") == 1
        assert asm.read_dataset(copy(client)).shapes[1].tolist() == [[100, 150], [180, 150]]


def test_a_file_keeps_its_encoding_and_its_landmarks(folder, shapes):
    text = "image,é_x,é_y,b_x,b_y\nfish_1.png,10,10,90,50\n"
    imported(folder / "fish.csv", text, "--encoding", "cp1252", encoding="cp1252")
    with serving(folder) as client:
        correct(client, 1, {1: (91, 52)})
        edit = client.read("landmarks")["landmarks"]
        client.define(edit | {"points": [{"id": "new", "name": "gill"}, *edit["points"][::-1]]})
        cautions = " ".join(client.ask("cautions", format="copy"))
        assert "the file does not have (1), such as gill" in cautions and "in the file's order" in cautions
        assert copy(client).read_bytes() == text.replace("90,50", "91,52").encode("cp1252")


def test_a_listed_specimen_is_filled_in_its_place_and_gets_the_ruler(folder, shapes):
    imported(folder / "fish.tps", "LM=0\nIMAGE=fish_2.png\nID=d\nSCALE=0.5\nLM=2\n1 2\n30 4\nIMAGE=fish_1.png\nID=a\n")
    with serving(folder) as client:
        add(client, 2, [(100, 150), (180, 150)])
        edit_marks(client, 1, ruler={"ends": [[0, 0], [3, 4]], "length": 10})
        found = asm.read_dataset(copy(client))
    assert (found.ids, found.scales.tolist()) == (("d", "a"), [0.5, 2]) and found.shapes[0, 0].tolist() == [100, 150]


def test_a_copy_that_would_read_back_wrongly_is_refused(folder, shapes):
    """This file of the MUCT set counts from the middle of the image."""
    (folder / "fish_1.png").rename(folder / "i000qa-fn.png")
    imported(folder / "muct.csv", "name,tag,x00,y00,x01,y01\ni000qa-fn,0000,-200,200,-100,250\n")
    with serving(folder) as client:
        correct(client, client.image("i000qa-fn.png"), {1: (91, 52)})
        assert "as a new file instead" in client.post("api/export", json={"format": "copy"}).json()["error"]
    assert not [path for path in folder.glob("exports/**/*") if path.is_file()]
