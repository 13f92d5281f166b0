"""Results for the next program. Each file is opened by the library that its own program uses, and then read back."""

import tempfile
from dataclasses import replace
from fractions import Fraction

import h5py
import numpy as np
import pandas as pd
import pynwb
import pytest
import sleap_io
import tifffile
from clips import write_clip
from command import run
from hypothesis import given, settings
from hypothesis import strategies as st
from sleap_io.io import nwb_predictions

import activeshape as asm
from activeshape.formats import TRACK_FORMATS
from activeshape.images import page_of

pytestmark = [
    pytest.mark.usefixtures("trusted_hdf5"),
    pytest.mark.filterwarnings("ignore::activeshape.ActiveShapeWarning", "ignore::DeprecationWarning"),
]
SCHEME = asm.Scheme(names=("snout", "ear", "tail"), contours=((0, 1, 2),))
LENGTH = 8
FRAMES, IDS, NAMES = [1, 1, 2, 5, 5], ["0", "3", "3", "0", "3"], ["Bär", "", "", "Bär", ""]
PER_VIDEO = [name for name, kind in TRACK_FORMATS.items() if kind.file_for == "video"]


def followed(video):
    rng = np.random.default_rng(1)
    shapes, confidence = rng.uniform(5, 40, (5, 3, 2)).round(3), rng.uniform(0.2, 0.9, (5, 3)).round(3)
    shapes[2, 1] = np.nan
    sources = [page_of(video, frame) for frame in FRAMES]
    return asm.Dataset(sources, shapes, SCHEME, confidence=confidence, columns={"object": IDS, "track": NAMES})


def clip(path, aspect=None):
    return write_clip(path, [np.zeros((48, 64), np.uint8)] * LENGTH, aspect=aspect)


@pytest.fixture
def tracks(tmp_path):
    return followed(clip(tmp_path / "clip.mp4"))


def table_of(dataset):
    """(frames, tracks, points, 3), as the other programs should see it."""
    table = np.full((LENGTH, 2, 3, 3), np.nan)
    table[FRAMES, [0, 1, 1, 0, 1]] = np.dstack([dataset.shapes, dataset.confidence])
    return table


@pytest.mark.parametrize("source", ["clip.mp4", "wide.mp4", "stack.tif"])
@pytest.mark.parametrize("name", TRACK_FORMATS)
def test_tracks_are_read_back_the_same(tmp_path, name, source):
    if (video := tmp_path / source).suffix == ".tif":
        tifffile.imwrite(video, np.zeros((LENGTH, 48, 64), np.uint8))
    else:
        clip(video, Fraction(3, 2) if source == "wide.mp4" else None)
    before, path = followed(video), video.with_suffix(TRACK_FORMATS[name].suffixes[0])
    asm.write_dataset(before, path, name)
    after = asm.read_dataset(path)
    assert (after.sources, after.scheme.names, after.faults) == (before.sources, SCHEME.names, {})
    np.testing.assert_allclose(after.shapes, before.shapes, atol=1e-5)
    placed = before.placed_by == asm.PlacedBy.MODEL
    np.testing.assert_allclose(after.confidence[placed], before.confidence[placed], atol=1e-6)
    assert (after.columns["track"], after.columns["object"]) == (tuple(NAMES), ("", "3", "3", "", "3"))


@pytest.mark.parametrize("file", ["x.csv", "x.h5"])
def test_pandas_opens_deeplabcuts_results(tracks, tmp_path, file):
    asm.write_dataset(tracks, tmp_path / "tracks.csv")
    path = tmp_path / file
    assert run("convert", tmp_path / "tracks.csv", path, "--format", "deeplabcut").status == 0
    table = pd.read_hdf(path) if file == "x.h5" else pd.read_csv(path, header=[0, 1, 2, 3], index_col=0)
    assert table.columns.names == ["scorer", "individuals", "bodyparts", "coords"]
    assert table.columns[-1] == ("activeshape", "individual3", "tail", "likelihood")
    assert table.index.tolist() == list(range(LENGTH))
    np.testing.assert_allclose(table.to_numpy(), table_of(tracks).reshape(LENGTH, -1))


@pytest.mark.parametrize("file", ["x.slp", "x.analysis.h5"])
def test_sleap_io_opens_ours(tracks, tmp_path, file):
    asm.write_dataset(tracks, tmp_path / file)
    labels = sleap_io.load_file(str(tmp_path / file))
    assert [track.name for track in labels.tracks] == ["Bär", "individual3"]
    assert labels.skeleton.edge_inds == [(0, 1), (1, 2)] and labels[0].image.shape[:2] == (48, 64)
    np.testing.assert_allclose(labels.numpy(return_confidence=True), table_of(tracks), rtol=1e-6)


def test_nwb_is_valid_and_has_the_videos_clock(tracks, tmp_path):
    asm.write_dataset(tracks, path := tmp_path / "x.nwb")
    assert not pynwb.validate(path=str(path))
    with pynwb.NWBHDF5IO(path) as file:
        series = file.read().processing["SLEAP_VIDEO_000"]["track=individual3"]["tail"]
        assert series.rate == asm.Video(tmp_path / "clip.mp4").rate
        np.testing.assert_allclose(np.column_stack([series.data, series.confidence]), table_of(tracks)[:, 1, 2])
    points = [instance.numpy() for frame in sleap_io.load_nwb(str(path)) for instance in frame]
    np.testing.assert_allclose(points, tracks.shapes, rtol=1e-6)


def test_nwb_that_sleap_io_wrote(tracks, tmp_path):
    def through_sleap_io(dataset, name):
        asm.write_dataset(dataset, tmp_path / "x.slp")
        labels, metadata = sleap_io.load_slp(str(tmp_path / "x.slp")), {"video_timestamps": np.arange(LENGTH) * 1.0}
        nwb_predictions.write_nwb(labels, tmp_path / name, None, metadata)
        return asm.read_dataset(tmp_path / name)

    before = replace(tracks, shapes=np.nan_to_num(tracks.shapes)).subset([1, 2, 4])
    after = through_sleap_io(before, "a.nwb")
    assert after.sources == before.sources
    np.testing.assert_allclose(after.shapes, before.shapes)
    with pytest.raises(asm.ActiveShapeError, match="found gaps"):  # it rounds a rate of one in four frames to 0
        through_sleap_io(tracks, "b.nwb")


def test_deeplabcuts_own_hdf5_is_read_and_no_code_in_it_is_run(tracks, tmp_path):
    asm.write_dataset(tracks, tmp_path / "x.h5")
    path = tmp_path / "clipDLC_resnet50.h5"
    pd.read_hdf(tmp_path / "x.h5").to_hdf(path, key="df_with_missing", format="table")
    after = asm.read_dataset(path)
    assert after.sources == tracks.sources
    np.testing.assert_allclose(after.shapes, tracks.shapes)
    with h5py.File(path, "r+") as file:
        file["df_with_missing/table"].attrs["values_block_0_kind"] = np.bytes_(b"cbuiltins\nlist\n(tR.")
    with pytest.raises(asm.ActiveShapeError, match="Python objects"):
        asm.read_dataset(path)


@pytest.mark.parametrize("name", PER_VIDEO)
def test_each_video_has_a_file_and_images_are_refused(tracks, tmp_path, put, name):
    both, suffix = asm.Dataset.join([tracks, followed(clip(tmp_path / "b.mp4"))]), TRACK_FORMATS[name].suffixes[0]
    asm.write_dataset(both, tmp_path / "out", name)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [f"b{suffix}", f"clip{suffix}"]
    with pytest.raises(asm.ActiveShapeError, match="expected a folder for the tracks of 2 videos"):
        asm.write_dataset(both, tmp_path / f"x{suffix}", name)
    with pytest.raises(asm.ActiveShapeError, match="found single images"):
        asm.write_dataset(asm.Dataset.from_arrays([put("a.png")], [[[1, 2]]]), tmp_path / f"x{suffix}", name)


@pytest.mark.parametrize("name", [name for name in PER_VIDEO if TRACK_FORMATS[name].save])
def test_a_file_that_is_cut_short_or_too_long_is_refused(tracks, tmp_path, name):
    path = tmp_path / f"clip{TRACK_FORMATS[name].suffixes[0]}"
    asm.write_dataset(tracks, path, name)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(asm.ActiveShapeError, match=path.name):
        asm.read_dataset(path)
    with pytest.raises(asm.ActiveShapeError, match="found 999,999,999 frames"):
        asm.write_dataset(replace(tracks.subset([0]), sources=[f"{tmp_path}/clip.mp4#999999998"]), path, name)


def test_a_track_with_only_a_name_gets_one_id_in_our_csv(tracks, tmp_path):
    asm.write_dataset(replace(tracks, columns={"track": "abbab"}), tmp_path / "x.csv")
    assert asm.read_dataset(tmp_path / "x.csv").columns["object"] == tuple("01101")


def test_a_corrected_point_has_full_confidence_and_a_track_has_one_object_a_frame(tracks, tmp_path):
    tracks.confidence[0, 0] = np.nan
    asm.write_dataset(tracks, tmp_path / "x.h5")
    assert pd.read_hdf(tmp_path / "x.h5").iloc[1, 2] == 1
    with pytest.raises(asm.ActiveShapeError, match=r"clip.mp4#1: expected one object for each track"):
        asm.write_dataset(replace(tracks, columns={"track": "aaaaa"}), tmp_path / "x.h5")


@pytest.mark.parametrize("name", TRACK_FORMATS)
@settings(max_examples=6, deadline=None)
@given(st.sets(st.tuples(st.integers(0, 30), st.sampled_from(["0", "2", "10"])), min_size=1))
def test_any_gaps_and_ids_survive(name, cells):
    rows = sorted(cells, key=lambda cell: (cell[0], int(cell[1])))
    shapes = np.arange(len(rows) * 6.0).reshape(-1, 3, 2) + 0.5
    with tempfile.TemporaryDirectory() as folder:
        sources, ids = [f"{folder}/absent.mp4#{frame}" for frame, _ in rows], tuple(id for _, id in rows)
        before = asm.Dataset(sources, shapes, SCHEME, confidence=shapes[..., 0] / 1000, columns={"object": ids})
        asm.write_dataset(before, path := f"{folder}/absent{TRACK_FORMATS[name].suffixes[0]}", name)
        after = asm.read_dataset(path)
    found = after.columns.get("object", ids[:1] * len(ids))  # DeepLabCut does not name a lone individual
    assert sorted(zip(after.sources, found, after.shapes.tolist(), strict=True)) == sorted(
        zip(before.sources, ids, shapes.tolist(), strict=True)
    )
