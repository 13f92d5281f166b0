"""Who may use the server, what it refuses, and what it sends."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from marking.projects import IDS, landmarks, marks, points, serving
from PIL import Image

import activeshape as asm
from activeshape.formats import FORMATS
from activeshape.marking import server
from activeshape.marking.folder import file_names


def test_the_token_host_and_origin_are_checked(client):
    root, token = str(client.base_url.join("/")), client.base_url.path.strip("/")
    assert client.base_url.host == "127.0.0.1" and len(token) >= 32
    assert client.get("", headers={"Origin": root.rstrip("/")}).status_code == 200
    for path in "", "api/project", "page/main.js", f"{token[:-1]}/api/project", f"{token}x/", "é/":
        assert client.get(root + path).status_code == 403
    for name, value in ("Host", "example.org"), ("Host", "localhost.example.org"), ("Origin", "null"):
        refused = client.post("api/view", json={"order": "doubt"}, headers={name: value})
        assert refused.status_code == 403 and value in refused.json()["error"]
    assert client.get("", headers={"Origin": "http://127.0.0.1"}).status_code == 403
    assert client.read("project")["view"] == {}


def test_the_browsers_address_leads_to_the_page_once(client):
    address = client.server.single_use_address
    assert client.get(address, headers={"Origin": "null"}).status_code == 403
    page = client.get(address, follow_redirects=True)
    assert (page.status_code, str(page.url)) == (200, client.server.address)
    assert client.get(address).status_code == 403


def test_nothing_outside_the_folder_is_served(folder, shapes, tmp_path):
    outside = (folder / "fish_6.png").rename(tmp_path / "outside.png")
    (folder / "link.png").symlink_to(outside)
    (folder / "linked").symlink_to(tmp_path)
    with pytest.warns(asm.ActiveShapeWarning, match="link.png"), serving(folder) as client:
        assert len(client.statuses()) == 5
        (folder / "fish_1.png").unlink()
        (folder / "fish_1.png").symlink_to(outside)
        for response in client.get("api/images/1/pixels"), client.post("api/find", json={"image": 1}):
            assert response.status_code == 400 and "leads out of it" in response.text
        for path in "page/..%2Fserver.py", "page/%2E%2E", "fish_2.png", "activeshape.sqlite":
            assert client.get(path).status_code == 404


def sheet(point, image=1, revision=0):
    return {"sheets": [{"image": image, "revision": revision, "marks": marks({IDS[0]: point}, accepted=False)}]}


def renamed(name, revision=1):
    edit = landmarks(2)
    edit["points"][1]["name"] = name
    return {"sheets": [], "landmarks": {"revision": revision, "landmarks": edit}}


POINT = {"x": 1, "y": 2, "state": "placed"}
BAD_REQUESTS = [
    ("save", "{", 400, "truncated"),
    ("save", '{"a":' + "[" * 100_000, 400, "save: "),
    ("save", [], 400, "Expected `object`, got `array`"),
    ("save", {}, 400, "missing required field `sheets`"),
    ("save", sheet(POINT | {"x": float("nan")}), 400, "malformed"),
    ("save", sheet(POINT | {"x": 1e10}), 400, "Expected `float` <="),
    ("save", sheet(POINT | {"y": "2"}), 400, "got `str`"),
    ("save", sheet({"state": "placed"}), 400, "Expected x and y"),
    ("save", sheet(POINT | {"state": "guessed"}), 400, "'guessed'"),
    ("save", sheet(POINT, image=10**30), 404, "no such image"),
    ("save", sheet(POINT, revision=3), 409, "another tab"),
    ("save", renamed("snout"), 400, "a different, printable name"),
    ("save", renamed("a\nb"), 400, "a different, printable name"),
    ("save", renamed("crown", revision=0), 409, "another tab"),
    ("find", {"image": True}, 400, "Expected `int`, got `bool`"),
    ("view", {"contrast": {"deep": {"low": 2, "high": 1, "gamma": 1}}}, 400, "low below high"),
    ("start", {"name": "scheme.json"}, 400, "expected one of muct76"),
    ("start", {"name": "imm58"}, 400, "expected the 9 landmarks that"),
    ("tile", {"image": 1, "size": [9, 9], "pose": [0, 0, 1, 1]}, 400, "a pose with a size"),
    ("export", {"format": "../csv"}, 400, "format: expected one of csv"),
    ("export", {"format": "csv"}, 400, "expected accepted marks"),
    ("export", {"format": "model"}, 400, "no model yet"),
    ("project", {}, 405, "Method Not Allowed"),
]


def test_bad_requests_get_their_cause_and_change_nothing(client):
    before = client.read("project")
    for path, body, status, cause in BAD_REQUESTS:
        response = client.post(f"api/{path}", content=body if isinstance(body, str) else json.dumps(body))
        assert (response.status_code, cause in response.json()["error"]) == (status, True), response.text
    assert client.read("project") == before


def test_a_request_past_the_limit_is_refused(client, monkeypatch):
    monkeypatch.setattr(server, "MAX_REQUEST_BYTES", 1000)
    assert client.post("api/save", content=" " * 1001).status_code == 413


WORDS = st.sampled_from(
    [
        *["image", "points", "start", "guide", "sheets", "landmarks", "marks", "objects", "x", "y", "state", "placed"],
        *IDS[:2],
    ]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
)
FIXED = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@FIXED
@given(body=st.dictionaries(WORDS, JSON))
def test_no_request_gets_a_server_error(client, body):
    for path in "save", "view", "start", "open", "find", "find_at", "predict", "mirror", "review", "tile", "export":
        assert client.post(f"api/{path}", content=json.dumps({"image": 1} | body)).status_code < 500


def test_a_refused_save_keeps_none_of_its_parts(client):
    edits = sheet(POINT, image=1)["sheets"] + sheet(POINT, image=2, revision=5)["sheets"]
    assert client.post("api/save", json=renamed("crown") | {"sheets": edits}).status_code == 409
    assert client.objects(1) == [] and len(client.names()) == 9


def test_a_save_can_be_sent_twice_but_not_from_a_stale_revision(client):
    assert client.ask("save", **sheet(POINT))["sheets"] == client.ask("save", **sheet(POINT))["sheets"] == [1]
    assert client.post("api/save", json=sheet(POINT | {"x": 9})).status_code == 409
    assert client.objects(1)[0]["points"][IDS[0]] == POINT


@pytest.mark.parametrize(
    "pixels",
    [
        np.arange(12, dtype=np.uint16).reshape(3, 4) * 5000,
        np.arange(12, dtype=np.float32).reshape(3, 4) - 5.5,
        np.arange(36, dtype=np.uint8).reshape(3, 4, 3),
    ],
)
def test_pixels_reach_the_page_in_their_own_depth(folder, pixels):
    folder.mkdir()
    Image.fromarray(pixels).save(folder / "scan.tif")
    with serving(folder) as client:
        response = client.get("api/images/1/pixels")
    layout = json.loads(response.headers["X-Samples"])
    received = np.frombuffer(response.content, layout["type"]).reshape(layout["height"], layout["width"], -1)
    np.testing.assert_array_equal(received, np.atleast_3d(pixels))


def test_every_format_is_exported_and_no_export_replaces_another(client, shapes, folder, recwarn):
    for image in 1, 2:
        client.mark(image, marks(points(shapes[image - 1])))
    client.mark(3, marks(points(shapes[2]), accepted=False))
    answers = {name: client.ask("export", format=name) for name in FORMATS}
    assert len({Path(answer["file"]).parent for answer in answers.values()}) == len(FORMATS)
    assert "cannot hold" in client.ask("cautions", format="dlib")[-1]
    assert "fish_3.png" in client.ask("cautions", format="csv")[0]
    for name, answer in answers.items():
        dataset = asm.read_dataset(answer["file"], format=name, images=None if name == "yolo" else folder)
        np.testing.assert_allclose(dataset.shapes, shapes[:2], atol=0.5 if name == "dlib" else 0.01, err_msg=name)
    assert len(file_names(folder)) == 6
