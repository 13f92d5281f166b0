"""The programs that a format belongs to accept what we write."""

import json

import dlib
import numpy as np
import pytest
from drawn import drawn_dataset
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import activeshape as asm

pytestmark = pytest.mark.filterwarnings("ignore::activeshape.ActiveShapeWarning")


def test_dlib_trains_from_our_xml_with_the_points_in_order(tmp_path):
    fish = drawn_dataset(6)
    shapes = np.concatenate([fish.shapes, fish.shapes[:, :3] + 9], axis=1)  # 12 points: "10" sorts before "2"
    shapes[1, 4] = np.nan
    paths = [tmp_path / name for name in ("a&b é.png", "it's.png", "2.png", "3.png", "4.png", "5.png")]
    for index, path in enumerate(paths):
        Image.fromarray(fish.image(index)).save(path)
    scheme = asm.Scheme(names=(*fish.scheme.names, "<a>", "b&c", "é"))
    asm.write_dataset(asm.Dataset.from_arrays(paths, shapes, [[50, 50, 140, 100]] * 6, scheme), tmp_path / "fish.xml")
    options = dlib.shape_predictor_training_options()
    options.cascade_depth, options.num_trees_per_cascade_level, options.tree_depth, options.nu = 4, 40, 3, 0.3
    dlib.train_shape_predictor(str(tmp_path / "fish.xml"), str(tmp_path / "fish.dat"), options)
    found = dlib.shape_predictor(str(tmp_path / "fish.dat"))(fish.image(0), dlib.rectangle(50, 50, 189, 149))
    assert np.abs([(part.x, part.y) for part in found.parts()] - shapes[0]).max() < 3


def test_we_read_what_dlib_saves_again(tmp_path):
    fish = drawn_dataset(2)
    asm.write_dataset(fish, tmp_path / "ours.xml")
    content = dlib.image_dataset_metadata.load_image_dataset_metadata(str(tmp_path / "ours.xml"))
    dlib.image_dataset_metadata.save_image_dataset_metadata(content, str(tmp_path / "theirs.xml"))
    after = asm.read_dataset(tmp_path / "theirs.xml")
    assert after.scheme == fish.scheme and np.array_equal(after.shapes, fish.shapes.round())


def test_pycocotools_loads_and_scores_our_file(tmp_path):
    fish = drawn_dataset(3)
    fish.shapes[0, 2] = np.nan
    asm.write_dataset(fish, path := tmp_path / "fish.json")
    coco = COCO(path)
    annotations = coco.loadAnns(coco.getAnnIds())
    assert coco.loadCats(1)[0]["keypoints"] == list(fish.scheme.names)
    assert coco.loadCats(1)[0]["skeleton"][0] == [1, 2]
    assert [annotation["num_keypoints"] for annotation in annotations] == [8, 9, 9]
    assert np.array_equal(np.reshape(annotations[1]["keypoints"], (9, 3))[:, :2], fish.shapes[1])
    assert (coco.imgs[1]["width"], (tmp_path / coco.imgs[1]["file_name"]).exists()) == (240, True)
    guesses = [annotation | {"score": 1} for annotation in json.loads(path.read_text())["annotations"]]
    scoring = COCOeval(coco, coco.loadRes(guesses), "keypoints")
    scoring.params.kpt_oks_sigmas = np.full(9, 0.05)
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)
