import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

import activeshape as asm
from activeshape.formats import FORMATS
from activeshape.formats.interface import Holds

pytestmark = pytest.mark.filterwarnings("ignore::activeshape.ActiveShapeWarning")

AWKWARD = [
    "=1+1",
    "-a",
    "+b",
    "@c",
    "'=d",
    "a,b",
    "a;b",
    'a"b',
    "é ü",
    "<a&b>",
    "x",
    "Y",
    "a_x",
    "0",
    "007",
    "nan",
    "#1",
]
WORDS = st.sampled_from(AWKWARD) | st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=6)


@st.composite
def datasets(draw, folder, kind):
    whole, words = Holds.FRACTIONS not in kind.holds, WORDS.filter(lambda word: not set(word) & set("<>"))
    names = draw(st.lists(words if kind.name == "stereomorph" else WORDS, min_size=1, max_size=6, unique=True))
    stems = draw(
        st.lists(
            st.sampled_from([word for word in AWKWARD if "<" not in word] + ["a&b"]),
            min_size=1,
            max_size=3,
            unique=True,
        )
    )
    # A format with a file for each image gives them back in the order of their names.
    paths = [folder / f"{stem}.png" for stem in stems for _ in range(draw(st.integers(1, 2)))]
    for path in paths:
        Image.new("L", (40, 30)).save(path)
    count = len(paths)
    values = st.sampled_from([0, -1, 31]) | st.integers(-9_000, 900_000).map(lambda n: n // 100 if whole else n / 100)
    shapes = draw(arrays(float, (count, len(names), 2), elements=values))
    if Holds.POINTS_OUTSIDE not in kind.holds:
        shapes %= 29
    missing = draw(arrays(bool, shapes.shape[:2]))
    shapes[missing & ~missing.all(1, keepdims=True)] = np.nan
    for shape in shapes:
        marked = np.flatnonzero(np.isfinite(shape[:, 0]))
        if shape[marked[0], 0] in (0, -1) and not np.ptp(shape[marked]):  # or it would be a placeholder
            shape[marked[1:]] = 7
    chain = tuple(draw(st.permutations(range(len(names)))))
    contours = draw(st.sampled_from([(), (chain,), ((*sorted(chain), 0),)])) if len(names) > 2 else ()
    texts = st.none() | st.lists(WORDS, min_size=count, max_size=count)
    dataset = asm.Dataset.from_arrays(
        paths,
        shapes,
        boxes=draw(
            st.sampled_from(
                [None, [[-100, -100, 9_200, 9_300] if Holds.POINTS_OUTSIDE in kind.holds else [2, 3, 36, 25]] * count]
            )
        ),
        scheme=asm.Scheme(
            names=tuple(names), contours=contours, mirror=draw(st.sampled_from([None, range(len(names))]))
        ),
        groups=draw(texts),
        scales=draw(st.none() | arrays(float, count, elements=st.sampled_from([0.001, 2.5, 1.234]))),
        ids=draw(texts),
    )
    columns = draw(st.dictionaries(st.sampled_from(["species", "comment", "realm", "a,b=c"]), texts.filter(bool)))
    confidence = draw(st.none() | arrays(float, shapes.shape[:2], elements=st.sampled_from([0.25, 1])))
    return replace(dataset, columns=columns, confidence=confidence)


def names_of(dataset):
    return [source.name for source in dataset.sources]


def written_and_read(dataset, folder, name, **options):
    kind = FORMATS[name]
    path = folder / f"out{kind.suffixes[0]}" if kind.file_for == "dataset" else folder / "out"
    asm.write_dataset(dataset, path, name)
    return asm.read_dataset(path, format="pts0" if name == "pts0" else None, **options)


@pytest.mark.usefixtures("trusted_hdf5")
@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=30)
@given(st.data())
def test_a_dataset_keeps_all_that_the_format_holds(name, data):
    kind = FORMATS[name]
    with tempfile.TemporaryDirectory() as folder:
        before = data.draw(datasets(Path(folder), kind))
        after = written_and_read(before, Path(folder), name, images=None if Holds.IMAGE_NAMES in kind.holds else folder)
    if kind.file_for != "dataset":
        after = after.subset(sorted(range(len(after)), key=lambda i: names_of(before).index(after.sources[i].name)))
    assert names_of(after) == names_of(before) and not after.faults
    assert after.sources == before.sources or kind.index
    np.testing.assert_allclose(after.shapes, before.shapes, atol=2e-6, rtol=0)
    kept = {
        Holds.POINT_NAMES: lambda d: d.scheme.names,
        Holds.CONTOURS: lambda d: d.scheme.contours,
        Holds.WHOLE_SCHEME: lambda d: d.scheme,
        Holds.BOXES: lambda d: d.all_boxes().round(6),
        Holds.SUBJECTS: lambda d: d.groups,
        Holds.SCALES: lambda d: d.scales,
        # TPS tells apart two objects of one image that have the same id.
        Holds.IDS: lambda d: before.ids and [name.removesuffix("#2") for name in d.ids],
        Holds.COLUMNS: lambda d: d.columns,
        Holds.CONFIDENCE: lambda d: d.confidence,
    }
    held = kind.holds | (kind.also_holds(before.scheme) if kind.also_holds else Holds.NOTHING)
    held = held if name != "tps" else kind.holds  # numbers for names are not kept as they were padded
    for feature in filter(held.__contains__, kept):
        np.testing.assert_equal(kept[feature](after), kept[feature](before), str(feature))


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("names", [[str(i) for i in range(12)], [f"{i:02}" for i in range(194)]], ids=len)
def test_numbered_points_keep_their_order_and_fractions(tmp_path, name, names):
    shapes = np.arange(2 * len(names) * 2).reshape(2, -1, 2) + np.array([10.25, 20.75])
    images = [np.full((800, 800), level, np.uint8) for level in (50, 200)]
    after = written_and_read(asm.Dataset.from_arrays(images, shapes, scheme=asm.Scheme(names=names)), tmp_path, name)
    np.testing.assert_allclose(after.shapes, shapes.round() if name == "dlib" else shapes, atol=1e-7, rtol=0)
    assert [after.image(i)[0, 0] for i in range(2)] == [50, 200]
    assert [int(point) for point in after.scheme.names] == list(range(len(names)))


@pytest.mark.parametrize("name", ["csv", "plain", "deeplabcut", "dlib", "coco", "labelme", "ljson", "muct", "yolo"])
def test_a_built_in_scheme_is_known_again(tmp_path, name):
    dataset = asm.Dataset.from_arrays([np.zeros((9, 9))], np.ones((1, 76, 2)), scheme="muct76")
    with warnings.catch_warnings(action="error"):
        assert written_and_read(dataset, tmp_path, name).scheme == dataset.scheme


@pytest.mark.parametrize("name", ["pts", "tps"])
def test_a_count_alone_is_no_scheme(tmp_path, name):
    dataset = asm.Dataset.from_arrays([np.zeros((9, 9))], np.ones((1, 68, 2)))
    assert written_and_read(dataset, tmp_path, name).scheme == asm.Scheme.numbered(68)


@pytest.mark.parametrize(
    ("name", "loss"),
    [
        ("dlib", "fractions"),
        ("pts", r"missing points \(1 written as nan"),
        ("pts", "image names"),
        ("asf", "missing points"),
        ("tps", "point names, contours, boxes, subjects$"),
        ("yolo", "hold subjects, scales$"),
        ("stereomorph", "hold contours, boxes, subjects, image names"),
        ("imagej", "hold point names, contours, boxes, subjects, scales"),
        ("coco", "hold subjects, scales$"),
        ("deeplabcut", "contours, boxes, subjects, scales"),
    ],
)
def test_a_loss_is_said(put, tmp_path, name, loss):
    scheme = asm.Scheme(names=("a", "b"), contours=((0, 1),))
    shapes = [[[1.5, 2], [np.nan, np.nan]]]
    dataset = asm.Dataset.from_arrays([put("far/a.png")], shapes, [[0, 0, 9, 9]], scheme, groups=["s"], scales=[2])
    with pytest.warns(asm.ActiveShapeWarning, match=loss):
        asm.write_dataset(dataset, tmp_path / "out", name)


@pytest.mark.parametrize("name", ["pts", "ljson", "asf", "labelme", "stereomorph", "imagej"])
def test_images_of_one_name_keep_their_own_files(put, tmp_path, name):
    paths = [put(f"photos/{image}") for image in ("a/1.jpg", "a/1.png", "b/1.png", "b/2#2.png", "b/2.png", "b/2.png")]
    before = asm.Dataset.from_arrays(paths, np.arange(12).reshape(6, 1, 2))
    after = written_and_read(before, tmp_path, name, images=tmp_path / "photos")
    order = np.argsort(after.shapes[:, 0, 0])
    assert [after.sources[i] for i in order] == paths


def test_a_failure_leaves_no_file_half_written(put, tmp_path):
    old = put("out.tps", "earlier")
    with pytest.raises(asm.ActiveShapeError, match=r"out\.tps: .*gone\.png"):
        asm.write_dataset(asm.Dataset.from_arrays([put("a.png"), tmp_path / "gone.png"], np.ones((2, 1, 2))), old)
    with pytest.raises(asm.ActiveShapeError, match="one line"):
        asm.write_dataset(asm.Dataset.from_arrays([put("a.png")] * 2, np.ones((2, 1, 2)), ids=["a", "b\nLM=1"]), old)
    assert old.read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.png", "out.tps"]
