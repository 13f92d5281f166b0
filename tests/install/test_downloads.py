"""Pretrained weights, from a local server that stands for huggingface.co."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.numpy

from activeshape import ActiveShapeWarning
from activeshape._core import downloads
from activeshape._core.downloads import PinnedWeights, WeightsError, read_tensors, weights_path


def pinned(name, seed):
    tensors = {"filters": np.random.default_rng(seed).random((800, 1000), np.float32), "steps": np.array(7)}
    content = safetensors.numpy.save(tensors)
    return content, PinnedWeights(f"maker/{name}", "abc", len(content), hashlib.sha256(content).hexdigest(), "MIT")


CONTENT, WEIGHTS = pinned("net", 0)


def ignore(what, fraction):
    pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Each of `breaks` ends one response after so many bytes. With `stalls`, the connection then stays open."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(self.headers["Range"].strip("bytes=-")) if server.resumes else 0
            server.requests.append((self.path, start))
            self.send_response(404 if not server.content else 206 if server.resumes else 200)
            self.send_header("Content-Length", len(server.content) - start)
            self.end_headers()
            self.wfile.write(server.content[start:][: server.breaks.pop(0) if server.breaks else None])
            if server.stalls:
                self.rfile.read(1)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    vars(server).update(content=CONTENT, requests=[], breaks=[], resumes=True, stalls=False)
    monkeypatch.setattr(downloads, "RETRY_PAUSE", 0)
    monkeypatch.setattr(downloads, "_temporary_folders", [])
    monkeypatch.setattr(downloads, "user_cache_path", lambda name, appauthor: tmp_path / "cache")
    monkeypatch.delenv("ACTIVESHAPE_WEIGHTS")
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "older"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_weights_are_downloaded_once_with_progress_and_again_if_damaged(hub, capsys):
    fractions = []
    tensors = read_tensors(WEIGHTS, lambda what, fraction: fractions.append(fraction))
    assert tensors["filters"].shape == (800, 1000) and tensors["steps"] == 7
    assert fractions == sorted(fractions) and len(fractions) > 3 and fractions[-1] == 1
    notice, *lines = capsys.readouterr().err.splitlines()
    assert "MIT" in notice and 3 <= len(lines) <= 10 and lines[-1] == "Downloaded 100%"
    path = weights_path(WEIGHTS, ignore)
    assert hub.requests == [("/maker/net/resolve/abc/model.safetensors", 0)]
    path.write_bytes(CONTENT[::-1])
    assert weights_path(WEIGHTS, ignore).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("stalls", "resumes", "starts"), [(True, True, [0, 500, 500]), (False, True, [0, 500, 500]), (False, False, [0, 0])]
)
def test_a_download_that_stalls_or_breaks_goes_on(hub, monkeypatch, stalls, resumes, starts):
    monkeypatch.setattr(downloads, "TIMEOUT", 1)
    hub.stalls, hub.resumes, hub.breaks = stalls, resumes, [500, 0][: len(starts) - 1]
    assert weights_path(WEIGHTS, ignore).read_bytes() == CONTENT
    assert [start for _, start in hub.requests][: len(starts)] == starts


def test_a_slow_download_is_given_up(hub, monkeypatch):
    hub.breaks = [2000] * 1000
    monkeypatch.setattr(downloads, "time", SimpleNamespace(monotonic=lambda: len(hub.requests), sleep=lambda _: None))
    with pytest.raises(WeightsError, match="slower than"):
        weights_path(WEIGHTS, ignore)
    assert len(hub.requests) < 60


def test_a_long_download_that_keeps_its_pace_is_not_given_up(hub, monkeypatch):
    hub.breaks = [50_000] * 1000
    monkeypatch.setattr(downloads, "time", SimpleNamespace(monotonic=lambda: len(hub.requests), sleep=lambda _: None))
    assert weights_path(WEIGHTS, ignore).read_bytes() == CONTENT and len(hub.requests) > 60


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "Not Found"), (CONTENT[:1000], "incomplete"), (CONTENT[::-1], "damaged")],
    ids=["absent", "short", "other"],
)
def test_a_failed_download_leaves_nothing_and_says_what_to_do(hub, tmp_path, monkeypatch, content, cause):
    hub.content = content
    monkeypatch.setattr(downloads, "time", SimpleNamespace(monotonic=count().__next__, sleep=lambda _: None))
    with pytest.raises(WeightsError, match=f"{cause}.*ACTIVESHAPE_WEIGHTS"):
        weights_path(WEIGHTS, ignore)
    assert not list(tmp_path.iterdir())


def test_the_weights_are_used_if_the_cache_cannot_be_written(hub, tmp_path):
    (tmp_path / "cache").write_text("not a folder")
    with pytest.warns(ActiveShapeWarning, match="cannot be written.*download them again"):
        assert weights_path(WEIGHTS, ignore).read_bytes() == CONTENT
    assert read_tensors(WEIGHTS, ignore)["steps"] == 7 and len(hub.requests) == 1


def test_weights_in_the_cache_of_an_earlier_release_are_found(hub, tmp_path):
    path = tmp_path / "older/activeshape/net/model.safetensors"
    path.parent.mkdir(parents=True)
    path.write_bytes(CONTENT)
    assert weights_path(WEIGHTS, ignore) == path and not hub.requests


def test_a_named_folder_or_offline_mode_keeps_off_the_network(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(WeightsError, match="HF_HUB_OFFLINE"):
        weights_path(WEIGHTS, ignore)
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.setenv("ACTIVESHAPE_WEIGHTS", str(tmp_path))
    (tmp_path / "model.safetensors").write_bytes(CONTENT)
    assert weights_path(WEIGHTS, ignore) == tmp_path / "model.safetensors"
    content, second = pinned("second", 1)
    with pytest.raises(WeightsError, match="expected the weights of maker/second"):
        weights_path(second, ignore)
    (tmp_path / "second").mkdir()
    (tmp_path / "second/model.safetensors").write_bytes(content)
    assert weights_path(second, ignore).read_bytes() == content and not hub.requests
