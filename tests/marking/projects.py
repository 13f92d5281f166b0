"""Folders of drawn fish, and a marking server in a thread with a client that talks as the page does."""

import threading
from contextlib import contextmanager
from unittest import mock

import httpx
import numpy as np
from command import run
from drawn import NAMES, drawn_dataset
from PIL import Image

from activeshape.marking.server import Server
from activeshape.marking.starting import open_project

IDS = [f"id-{name}" for name in NAMES]


def fish_folder(folder, count, seed=1):
    """Write fish_1.png and onward, and return their true shapes."""
    dataset = drawn_dataset(count, seed)
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(count):
        Image.fromarray(dataset.image(index)).save(folder / f"fish_{index + 1}.png")
    return dataset.shapes


def landmarks(count=9):
    return {"points": [{"id": IDS[i], "name": NAMES[i]} for i in range(count)], "contours": []}


def points(shape, state="placed"):
    """Rows of NaN are left open."""
    return {IDS[i]: {"x": x, "y": y, "state": state} for i, (x, y) in enumerate(np.array(shape).tolist()) if x == x}


def marks(*objects, accepted=True):
    return {"objects": [{"accepted": accepted, "points": points} for points in objects]}


def mark(*arguments, browser="--no-browser"):
    """Run the command up to the point where it would serve."""
    with mock.patch.object(Server, "run", lambda server: server._socket.close()):
        return run("mark", *arguments, browser)


class Client(httpx.Client):
    def read(self, path):
        return self.get(f"api/{path}").raise_for_status().json()

    def ask(self, path, content=None, **fields):
        response = self.post(f"api/{path}", json=fields if content is None else content)
        assert response.is_success, response.text
        return response.json()

    def image(self, name):
        return next(image for image, known, *_ in self.read("project")["images"] if known == name)

    def statuses(self):
        return [status for _, _, status, *_ in self.read("project")["images"]]

    def objects(self, image):
        return self.read(f"images/{image}/marks")["marks"]["objects"]

    def define(self, landmarks):
        self.ask("save", landmarks=self.read("landmarks") | {"landmarks": landmarks}, sheets=[])

    def names(self):
        return [point.name for point in self.store.landmarks().live]

    def mark(self, image, marks):
        revision = self.read(f"images/{image}/marks")["revision"]
        return self.ask("save", sheets=[{"image": image, "revision": revision, "marks": marks}])


@contextmanager
def serving(folder):
    """Yield a client, whose `server` and `store` are those behind it."""
    with open_project(folder) as (store, present):
        server = Server(store, present)
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            with Client(base_url=server.address, timeout=300, trust_env=False) as client:
                client.server, client.store = server, store
                yield client
        finally:
            server.stop()
            thread.join()


def edit_marks(client, image, **fields):
    client.mark(image, client.read(f"images/{image}/marks")["marks"] | fields)


def correct(client, image, places, others=None):
    """Place some points of the first object, by their index; None is missing. Accept it with the `others` state."""
    ids, (item, *rest) = client.store.landmarks().ids, client.objects(image)
    if others:
        item |= {"accepted": True, "points": {id: point | {"state": others} for id, point in item["points"].items()}}
    for index, place in places.items():
        item["points"][ids[index]] = (
            {"state": "placed", "x": place[0], "y": place[1]} if place else {"state": "missing"}
        )
    edit_marks(client, image, objects=[item, *rest])
