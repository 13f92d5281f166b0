"""`activeshape mark`, mostly as a process of its own."""

import base64
import itertools
import json
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace

import httpx
import numpy as np
import pytest
from marking.projects import IDS, Client, landmarks, mark, marks, points, serving

import activeshape as asm
from activeshape.marking import is_project, read_project


@contextmanager
def marking(folder):
    arguments = [sys.executable, "-m", "activeshape", "mark", folder, "--no-browser"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            with Client(base_url=process.stdout.readline().strip(), timeout=60, trust_env=False) as client:
                yield process, client
        finally:
            process.kill()


def test_kill_9_in_the_middle_of_edits_loses_none_that_was_acknowledged(folder, shapes):
    acknowledged, enough = {}, threading.Semaphore(0)

    def edit(client, image):
        with suppress(httpx.TransportError):
            for count in itertools.count(1):
                client.mark(image, marks(points(np.full((9, 2), count)), accepted=False))
                acknowledged[image] = count
                if count == 10:
                    enough.release()

    with marking(folder) as (process, client):
        client.define(landmarks())
        editors = [threading.Thread(target=edit, args=(client, image)) for image in (1, 2, 3, 4)]
        for editor in editors:
            editor.start()
        assert all(enough.acquire(timeout=60) for _ in editors)
        process.kill()
        for editor in editors:
            editor.join()
    with serving(folder) as client:
        for image, count in acknowledged.items():
            stored = {client.objects(image)[0]["points"][landmark]["x"] for landmark in IDS}
            assert stored in ({count}, {count + 1})


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_quietly_even_during_training(folder, shapes):
    with marking(folder) as (process, client):
        client.define(landmarks())
        client.mark(1, marks(points(shapes[0])))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0 and process.stderr.read().count("\n") == 1
    assert len(read_project(folder)) == 1


def test_after_a_kill_the_same_address_works_again_but_not_for_a_copy(folder, shapes, tmp_path):
    addresses = []
    for where in folder, folder, tmp_path / "copy":
        if where != folder:
            shutil.copytree(folder, where)
        with marking(where) as (_, client):
            addresses.append(client.base_url)
            assert client.statuses() == ["unmarked"] * 6
    assert addresses[0] == addresses[1] and addresses[2].path != addresses[0].path
    assert addresses[0].path.strip("/").encode() not in (folder / "activeshape.sqlite").read_bytes()


def test_the_address_is_printed_and_the_browser_is_not_given_its_token(folder, shapes, monkeypatch):
    opened, done = [], threading.Event()
    monkeypatch.setattr("webbrowser.open", lambda address: (opened.append(address), done.set()))
    outcome = mark(folder, browser="--browser")
    root, token, _ = outcome.out.strip().rsplit("/", 2)
    assert done.wait(60) and root.startswith("http://127.0.0.1:")
    assert len(opened) == 1 and opened[0].startswith(f"{root}/") and token not in opened[0]


def test_annotations_are_taken_in_without_replacing_marks(folder, shapes):
    shapes[1, 3] = np.nan
    images = [folder / f"fish_{number}.png" for number in (1, 2, 2)]
    dataset = asm.Dataset.from_arrays(images, shapes[:3], scales=[0.5, np.nan, 2], ids=["a", "b", "c"])
    asm.write_dataset(dataset, folder / "old.tps")
    assert "of 2 images; 0 already" in mark(folder, "--annotations", folder / "old.tps").err
    asm.write_dataset(replace(dataset, shapes=dataset.shapes + 5), folder / "old.tps")
    assert "of 0 images; 2 already" in mark(folder, "--annotations", folder / "old.tps").err
    taken = read_project(folder)
    np.testing.assert_allclose(taken.shapes, shapes[:3], atol=0.01)
    np.testing.assert_array_equal(taken.scales, dataset.scales)
    assert taken.ids == ("a", "b", "c") and taken.sources == tuple(images)


def test_an_image_inside_its_annotation_file_can_be_marked_and_resumed(folder, shapes, tmp_path, untaught):
    (only := tmp_path / "only").mkdir()
    asm.write_dataset(asm.Dataset.from_arrays([folder / "fish_1.png"], shapes[:1]), only / "a.json", "labelme")
    content = json.loads((only / "a.json").read_text())
    content |= {"imagePath": "gone.png", "imageData": base64.b64encode((folder / "fish_1.png").read_bytes()).decode()}
    (only / "a.json").write_text(json.dumps(content))
    assert "of 1 image;" in mark(only, "--annotations", only / "a.json").err
    with serving(only) as client:
        assert client.statuses() == ["done"]
        assert client.get("api/images/1/pixels").content == asm.read_image(folder / "fish_1.png").tobytes()


def test_the_starting_model_stays_with_the_project(folder, shapes, drawn_model, tmp_path):
    drawn_model.save(tmp_path / "fish.asm")
    assert mark(folder, "--model", tmp_path / "fish.asm").status == 0
    (tmp_path / "fish.asm").unlink()
    with serving(folder) as client:
        assert client.server.learner.caught_up().starter.model.scheme == drawn_model.scheme
    assert "expected the 9 landmarks that" in mark(folder, "--scheme", "imm58").err


def test_mistakes_get_one_line_and_leave_no_project(folder, shapes, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "other.png").write_bytes((folder / "fish_1.png").read_bytes())
    asm.write_dataset(asm.Dataset.from_arrays([tmp_path / "other.png"], shapes[:1]), tmp_path / "other.csv")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, cause in [
            ([tmp_path / "absent"], "expected a folder or a video, found nothing"),
            ([tmp_path / "empty"], "expected a folder of images or videos, found none"),
            ([folder, "--scheme", "nonesuch"], "nonesuch"),
            ([folder, "--model", folder / "fish_1.png"], "fish_1.png"),
            ([folder, "--annotations", tmp_path / "other.csv"], "other.png"),
            ([folder, "--port", taken.getsockname()[1]], "cannot be used"),
        ]:
            outcome = mark(*arguments)
            assert outcome.status == 1 and cause in outcome.err and outcome.err.count("\n") == 1
            assert not is_project(arguments[0])
