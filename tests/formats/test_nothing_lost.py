"""All of a file's problems are told at once, and nothing is dropped unsaid."""

import json
from dataclasses import replace

import numpy as np
import pytest
from command import run

import activeshape as asm
from activeshape.formats import FORMATS

pytestmark = pytest.mark.filterwarnings("ignore::activeshape.ActiveShapeWarning")

SPECIMENS = (
    "LM=2\r\n10.00000 9.00000\r\n-1.00000 -1.00000\r\nCURVES=1\r\nPOINTS=2\r\n1.00000 1.00000\r\n3.00000 1.00000\r\n"
    "IMAGE=C:\\wings\\B.PNG\r\nID=7 \r\nVARIABLES=OrigNum=8\r\nSCALE=0.003890\r\nCOMMENT=torn, left\r\n\r\n",
    "LM=0\r\nIMAGE=c.png\r\n",
    "lm=2\r\n290. 108.\r\n1,5 2,5\r\nCURVES=1\r\nPOINTS=3\r\n1 1\r\n2 5\r\n3 1\r\n"
    "OUTLINES=1\r\nCHAIN=4\r\n1 1\r\n0123\r\n"
    "IMAGE=a.png\r\n",
)
TPS = "".join(SPECIMENS)


@pytest.fixture
def wings(put):
    put("a.png"), put("b.png"), put("c.png")
    return put("a.tps", TPS)


def rewritten(dataset, path):
    asm.write_dataset(dataset, path)
    return path.read_bytes().decode()


@pytest.mark.parametrize("output", ["b.tps", "far/away/b.tps"])
def test_tps_to_tps_changes_no_byte(wings, tmp_path, output):
    assert run("convert", wings, tmp_path / output).status == 0
    assert (tmp_path / output).read_bytes() == TPS.encode()
    assert asm.read_dataset(tmp_path / output).sources == asm.read_dataset(wings).sources


def test_a_name_that_would_lead_to_another_image_is_not_kept(wings, put, tmp_path):
    put("other/a.png")
    assert "IMAGE=../a.png" in rewritten(asm.read_dataset(wings), tmp_path / "other/b.tps")
    for folder in "xy":
        put(f"both/{folder}/1.png"), put(f"both/{folder}/a.tps", "LM=1\n1 2\nIMAGE=1.png\n")
    assert "IMAGE=both/y/1.png" in rewritten(asm.read_dataset(tmp_path / "both"), tmp_path / "joined.tps")


def test_one_moved_point_is_one_line_also_from_the_exports_of_a_project(wings, tmp_path):
    dataset = asm.read_dataset(wings, keep_empty=True)
    dataset.shapes[0, 0] += 0.25, 1
    path = tmp_path / "exports/today/b.tps"
    assert rewritten(dataset, path) == TPS.replace("10.00000 9.00000", "10.25000 8.00000")
    assert [source.name for source in asm.read_dataset(path).sources] == ["b.png", "a.png"]
    assert not asm.read_dataset(path).faults


def test_a_landmark_added_after_the_curves_leaves_them_curves(wings, tmp_path):
    dataset = asm.read_dataset(wings).subset([0])
    scheme = replace(dataset.scheme, names=(*dataset.scheme.names, "new"))
    dataset = replace(dataset, scheme=scheme, shapes=np.hstack([dataset.shapes, [[[5, 6]]]]))
    expected = SPECIMENS[0].replace("LM=2", "LM=3").replace("CURVES", "5.00000 24.00000\r\nCURVES")
    assert rewritten(dataset, tmp_path / "b.tps") == expected
    assert "5 24\nCURVES=1\nPOINTS=3" in rewritten(replace(dataset, origins=None), tmp_path / "b.tps")


def test_a_scale_replaces_or_adds_one_line(wings, put, tmp_path):
    assert (
        run("convert", wings, tmp_path / "b.tps", "--scale", put("s.csv", "image,scale\na.png,2\nb.png,3\n")).status
        == 0
    )
    assert (tmp_path / "b.tps").read_bytes().decode() == TPS.replace("0.003890", "3") + "SCALE=2\r\n"


def test_unequal_curves_are_resampled_or_left_out_and_said(wings, put, tmp_path):
    with pytest.warns(asm.ActiveShapeWarning) as said:
        curves = asm.read_dataset(wings).shapes[:2, 2:].tolist()
    assert curves == [[[1, 29], [2, 29], [3, 29]], [[1, 29], [2, 25], [3, 29]]]
    assert "resampled" in str(said[0].message) and "CHAIN=" in str(said[-1].message)
    text = SPECIMENS[0] + "LM=2\r\n1 2\r\n3 4\r\nIMAGE=a.png\r\n"
    with pytest.warns(asm.ActiveShapeWarning, match="differ in how many"):
        dataset = asm.read_dataset(put("a.tps", text))
    assert len(dataset.scheme) == 2 and rewritten(dataset, tmp_path / "b.tps") == text


def test_objects_of_one_image_or_one_stem_get_ids_of_their_own(put, tmp_path):
    dataset = asm.Dataset.from_arrays([put("a.png"), put("a.png"), put("b/a.png")], np.ones((3, 1, 2)))
    asm.write_dataset(dataset, tmp_path / "a.tps")
    assert asm.read_dataset(tmp_path / "a.tps").ids == ("a", "a#2", "a#3")


def test_columns_and_comments_go_through_or_are_named(wings, put, tmp_path):
    assert asm.read_dataset(wings).columns == {"comment": ("torn, left", ""), "OrigNum": ("8", "")}
    path = put("0.csv", "image,species,mass,x0,y0\nb.png,mel,-3.5,1,2\na.png,=sim,,1,2\n")
    for name in "1.tps", "2.json", "3.csv", "4.tsv":
        assert run("convert", path, path := tmp_path / name).status == 0
    assert path.read_text().endswith("b.png\tmel\t-3.5\t1\t2\na.png\t'=sim\t\t1\t2\n")
    assert "columns (species, mass)" in run("convert", path, tmp_path / "5.xml").err


def test_predictions_keep_their_columns_and_may_keep_their_failures(put, tmp_path):
    text = "image,frame,object,ok,score,a_x,a_y,a_confidence,reason,time,x1\nv.mp4,3,7,true,0.9,1,2,0.5,,0.1,4\n"
    path = put("a.csv", text + "v.mp4,4,,false,,,,,nothing found,0.2,\n")
    asm.write_dataset(asm.read_dataset(path), tmp_path / "b.csv")
    after = asm.read_dataset(tmp_path / "b.csv")
    assert (after.sources[0].name, after.confidence.tolist()) == ("v.mp4#3", [[0.5]])
    assert after.columns == {"frame": ("3",), "object": ("7",), "score": ("0.9",), "time": ("0.1",), "x1": ("4",)}
    assert asm.read_dataset(path, keep_empty=True).columns["reason"] == ("", "nothing found")


def test_what_is_not_read_is_named(put, tmp_path):
    shapes = [{"label": "a", "points": [[1, 2]], "shape_type": kind} for kind in ("point", "linestrip", "polygon")]
    with pytest.warns(asm.ActiveShapeWarning, match="'linestrip': 1; .*'polygon': 1"):
        asm.read_dataset(put("a.json", json.dumps({"shapes": shapes})))
    content = {
        "images": [{"id": 0, "file_name": "a.png"}],
        "categories": [{"id": 1, "keypoints": ["a", "b"], "skeleton": [[1, 2], [2, 5]]}],
        "annotations": [
            {"image_id": 0, "category_id": 1, "keypoints": [1, 2, 1, np.nan, 4, 0], "segmentation": [[1, 2]]}
        ],
    }
    err = run("convert", put("b.json", json.dumps(content)), tmp_path / "b.xml").err
    assert "the edge [2, 5]" in err and "segmentations, which points are hidden" in err
    assert "(SPECIES=)" in run("convert", put("c.tps", "LM=1\n1 2\nSPECIES=mel\n"), tmp_path / "c.csv").err
    assert asm.read_dataset(tmp_path / "b.xml").scheme.contours == ((0, 1),)


@pytest.mark.parametrize("name", [name for name, kind in FORMATS.items() if kind.write])
def test_nine_bad_records_are_named_at_once_and_can_be_skipped(put, tmp_path, name):
    kind, bad = FORMATS[name], np.arange(30) % 3 == 1
    bad[1] = False
    shapes = np.where(bad[:, None, None], [[35, 15], [1, 1]], np.ones((30, 2, 2)))
    dataset = asm.Dataset.from_arrays([put(f"{number}.png") for number in range(30)], shapes)
    asm.write_dataset(dataset, path := tmp_path / ("out" + kind.suffixes[0] * (kind.file_for == "dataset")), name)
    for file in [path] if path.is_file() else path.rglob(f"*{kind.suffixes[0]}"):
        text = file.read_text().replace("35.0", '"oops"').replace("0.875", "oops").replace("36 16", "oops 16")
        file.write_text(text.replace("35", "oops"))
    arguments = "convert", path, tmp_path / "b.tsv", "--from", name, *([] if kind.index else ["--images", tmp_path])
    status, _, err = run(*arguments)
    assert (status, err.count("\n")) == (1, 10) and "9 problems; --skip-bad goes on with the 21 good" in err
    status, _, err = run(*arguments, "--skip-bad")
    assert (status, err.count("warning: left out:")) == (0, 9)
    assert [int(source.stem) for source in asm.read_dataset(tmp_path / "b.tsv").sources] == np.flatnonzero(
        ~bad
    ).tolist()


def test_missing_images_are_named_together_and_can_be_skipped(put):
    put("a.png")
    path = put("a.csv", "image,x0,y0\nb.png,1,2\na.png,3,4\nc.png,5,6\n")
    with pytest.raises(asm.ActiveShapeError, match=r"b\.png: image not found.*c\.png.*--skip-bad"):
        asm.read_dataset(path).image(0)
    dataset = asm.read_dataset(path, skip_bad=True)
    assert (dataset.shapes.tolist(), dataset.faults) == ([[[3, 4]]], {})


@pytest.mark.filterwarnings("ignore")
def test_an_image_written_again_keeps_no_earlier_object_and_others_keep_theirs(put, tmp_path):
    dataset = asm.Dataset.from_arrays([put("a.png")] * 2 + [put("b.png")] * 2, np.arange(16).reshape(4, 2, 2))
    asm.write_dataset(dataset, tmp_path / "out", "pts")
    asm.write_dataset(dataset.subset([1]), tmp_path / "out", "pts")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.pts", "b#2.pts", "b.pts"]


@pytest.mark.filterwarnings("ignore")
def test_only_what_is_on_record_is_removed(put, tmp_path):
    dataset = asm.Dataset.from_arrays([put("a.png")] * 2, np.arange(8).reshape(2, 2, 2))
    asm.write_dataset(dataset, tmp_path / "out", "pts")
    mine = {put(name, "1 2\n3 4\n") for name in ("out/a#2.pts", "out/a#3.pts", ".a.tps.images")}
    with pytest.warns(asm.ActiveShapeWarning, match="already held 2 other"):
        asm.write_dataset(dataset.subset([0]), tmp_path / "out", "pts")
    asm.write_dataset(dataset, tmp_path / "a.tps")
    assert {path.read_text() for path in mine} == {"1 2\n3 4\n"}


@pytest.mark.filterwarnings("ignore")
def test_a_signpost_of_ours_goes_when_it_is_not_needed(put, tmp_path):
    put("far/deep/a.png")
    dataset = asm.read_dataset(put("far/deep/a.tps", "LM=1\n1 2\nIMAGE=a.png\n"))
    asm.write_dataset(dataset, tmp_path / "b.tps")
    assert (tmp_path / ".b.tps.images").exists()
    asm.write_dataset(asm.Dataset.from_arrays([put("c.png")], [[[1, 2]]]), tmp_path / "b.tps")
    assert not (tmp_path / ".b.tps.images").exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tps", "LM=2\n0 0\n3 4\nIMAGE=a.png\nLM=2\n0 0\n0 0\nIMAGE=b.png\n"),
        ("a.csv", "image,x0,y0,x1,y1\na.png,0,0,3,4\nb.png,0,0,0,0\n"),
    ],
)
def test_an_object_of_nothing_but_zeros_is_not_marked_yet(put, tmp_path, name, text):
    put("a.png"), put("b.png")
    with pytest.warns(asm.ActiveShapeWarning, match="not marked yet .*: 1"):
        assert len(asm.read_dataset(put(name, text))) == 1
    with pytest.warns(asm.ActiveShapeWarning, match="not marked yet .*: 1"):
        dataset = asm.read_dataset(tmp_path / name, keep_empty=True)
    assert np.isnan(dataset.shapes).all((1, 2)).tolist() == [False, True]
    if name == "a.tps":
        asm.write_dataset(dataset, tmp_path / "b.tps")
        assert (tmp_path / "b.tps").read_text() == text


def test_one_outline_at_two_sizes_is_one_shape(put):
    """A step along a diagonal is longer than a straight one, so the points of a traced outline are unevenly spaced."""
    outlines = [[(x, max(0, x - size)) for x in range(2 * size + 1)] for size in (10, 20)]
    lines = (f"LM=0\nCURVES=1\nPOINTS={len(each)}\n" + "".join(f"{x} {y}\n" for x, y in each) for each in outlines)
    with pytest.warns(asm.ActiveShapeWarning, match="resampled"):
        assert asm.measure(asm.read_dataset(put("a.tps", "".join(lines)))).distances.max() < 1e-9
