import numpy as np
import pytest
from command import run
from drawn import drawn_dataset
from PIL import Image

import activeshape as asm
from activeshape.formats import FORMATS

TPS = "LM=2\n1.5 2\n3 4\nIMAGE=a.png\nID=0\nLM=2\n5 6\n7 8\nIMAGE=b.png\nID=1\n"


def test_losses_go_to_standard_error(put, tmp_path):
    put("a.png"), put("b.png")
    status, out, err = run("convert", put("a.tps", TPS), tmp_path / "a.xml")
    assert (status, out) == (0, "")
    assert "dlib cannot hold fractions" in err and "2 shapes of 2 points" in err
    assert asm.read_dataset(tmp_path / "a.xml").shapes[0].tolist() == [[2, 28], [3, 26]]


def test_files_go_among_the_images_but_replace_no_labels_unasked(put, tmp_path):
    put("scans/a.png"), put("scans/b.png")
    arguments = "convert", put("a.tps", TPS), tmp_path / "scans", "--format", "pts", "--images", tmp_path / "scans"
    assert run(*arguments).status == 0
    assert np.array_equal(asm.read_dataset(tmp_path / "scans").shapes[1], [[5, 24], [7, 22]])
    assert "--overwrite" in run(*arguments).err
    assert run(*arguments, "--overwrite").status == 0


def test_a_bad_input_or_output_is_one_line(put, tmp_path):
    for source, output in (put("a.tps", TPS), "a.docx"), (put("b.tps", TPS[:9]), "b.csv"):
        status, _, err = run("convert", source, tmp_path / output)
        assert (status, err.count("\n"), (tmp_path / output).exists()) == (1, 1, False)


@pytest.mark.filterwarnings("ignore::activeshape.ActiveShapeWarning")
@pytest.mark.parametrize("output", [None, "a.csv", "a.tps", "a.json", "a.asf"])
def test_what_locate_writes_is_a_dataset_with_its_images(put, tmp_path, monkeypatch, drawn_model, output):
    fish = drawn_dataset(2, seed=3)
    monkeypatch.chdir(tmp_path)
    for index, name in enumerate(["=a é.png", "b.png"]):
        Image.fromarray(fish.image(index)).save(put(f"scans/{name}"))
    put("scans/blank.png")
    drawn_model.save("fish.asm")
    out = run("locate", "scans", "-m", "fish.asm", *(["-o", f"out/{output}"] if output else [])).out
    dataset = asm.read_dataset(f"out/{output}" if output else put("out/printed.csv", out))
    assert [dataset.image(i).sum() for i in range(len(dataset))] == [fish.image(i).sum() for i in range(2)]
    assert np.abs(dataset.shapes - fish.shapes).mean() < 2


def test_an_unknown_format_gets_the_list_of_all():
    assert set(FORMATS) <= set(run("convert", "a.tps", "b", "--format", "list").err.replace(",", " ").split())
