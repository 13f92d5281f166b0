"""Long random runs of clicks, keys, undo, reloads and restarts. ACTIVESHAPE_STEPS makes them longer still."""

import os
import random
from contextlib import ExitStack

import msgspec
import numpy as np
import pytest
from marking.projects import serving

from activeshape.marking.landmarks import Landmarks
from activeshape.marking.marks import FINISHED, SETTLED, Marks, having
from activeshape.marking.starting import adopt_model
from activeshape.marking.store import Store

STEPS = int(os.environ.get("ACTIVESHAPE_STEPS", "110"))
LOOKING = ["a", "d", "u", "w", ".", "i", "p", "x", "b", "b", "t", "Escape", "f", "z"]
EDITING = ["Enter", "Enter", "Shift+Enter", "s", "m", "Delete", "Space", "r", "o", "Shift+o", "n", "j", "y", "ArrowUp"]
SHOWN = """
    const texts = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent);
    const pane = page.activePane();
    return {
        saving: texts("#saving")[0], tally: texts("#tally")[0], names: texts("#landmarks .name"),
        notes: texts("#landmarks .note"), image: pane.sheet.id, object: page.objectIndex(pane),
        status: state.view.review ? null : document.querySelector(".pane.active .standing").dataset.status,
        list: state.list.content,
        sheets: [...state.sheets.values()].map(({ id, content, shown }) => [id, content, shown]),
    };
"""


def decisions(marks):
    """All of the marks that is a person's."""
    objects = [(item.accepted, having(item.points, SETTLED)) for item in marks.objects]
    return marks.empty, marks.skipped, marks.ruler, [each for each in objects if any(each)]


class Run:
    def __init__(self, folder, visit, seed, model):
        self.folder, self.random, self.server, self.log = folder, random.Random(seed), ExitStack(), []
        self.client = self.server.enter_context(serving(folder))
        if model:
            adopt_model(self.client.store, model, "fish.asm")
            self.client.server.learner.notify()
        self.tab = visit(self.client)
        self.orders = [self.order()]
        self.undone_to = self.stored()

    def order(self):
        with Store(self.folder) as store:
            return [point.id for point in store.landmarks().points]

    def stored(self):
        with Store(self.folder) as store:
            return store.landmarks(), [decisions(sheet.marks) for _, sheet in store.sheets()]

    def somewhere(self):
        """On a marker, just beside one, or anywhere."""
        shape = self.tab.shape()
        markers = shape[~np.isnan(shape[:, 0])] if len(shape) else []
        if len(markers) and self.tab.texts("#editor") and self.random.random() < 0.6:
            at = self.tab.on_screen(self.random.choice(markers), pane=self.tab.script("return state.active"))
            return np.clip(at + np.array([self.random.choice([0, 0, 7, 30]), 0]), (250, 100), (980, 640))
        return np.array([self.random.uniform(250, 980), self.random.uniform(100, 640)])

    def push_any(self, selector):
        if count := len(self.tab.texts(selector)):
            self.tab.push(selector, self.random.randrange(count))

    def click(self):
        self.tab.mouse(self.somewhere(), *["down", "up"] * self.random.choice([1, 1, 1, 2])).settle()

    def drag(self):
        start = self.somewhere()
        self.tab.drag_on_screen(start, start + self.random.choice([3, -20, 40]))

    def edit(self):
        self.log.append(key := self.random.choice(EDITING))
        self.tab.press(key)

    def hurry(self):
        """Keys that do not wait for the page."""
        self.log.append(keys := "".join(self.random.choices("admrs.w ", k=5)))
        self.tab.type(keys).settle()

    def look(self):
        before = self.stored()
        self.log.append(key := self.random.choice(LOOKING))
        self.tab.press(key)
        assert self.stored() == before

    def remove(self):
        self.push_any("#landmarks .name")
        self.tab.press("Shift+Delete")

    def restore(self):
        self.push_any("#removed button")

    def reorder(self):
        self.push_any("#landmarks .name")
        self.tab.press(self.random.choice("[]"))

    def undo(self):
        self.tab.press(*["Control+z"] * self.random.randint(1, 3), *["Control+y"] * self.random.randint(0, 1))

    def reload(self):
        before = self.undone_to = self.stored()
        self.tab.reload()
        assert self.stored() == before

    def restart(self):
        """With edits made while the server is down."""
        self.server.close()
        self.drag()
        self.edit()
        self.close_dialogs()
        self.client = self.server.enter_context(serving(self.folder))
        self.tab.script('await (await load("saving")).save()')

    def close_dialogs(self):
        if self.tab.texts("#rest-accept:enabled"):
            self.tab.push("#rest-accept")
        if self.tab.texts("dialog[open], #finished"):
            self.tab.press("Escape")

    def step(self):
        weights = {"click": 9, "drag": 4, "edit": 9, "hurry": 2, "look": 5, "undo": 5, "remove": 1.5, "restore": 2}
        weights |= {"reorder": 1, "reload": 0.8, "restart": 0.8}
        self.log.append(name := self.random.choices(list(weights), weights.values())[0])
        getattr(self, name)()
        self.close_dialogs()
        self.check_saved()
        self.check_order(name)

    def check_saved(self):
        """A prediction may arrive between the two looks, so they are taken again if the page has changed."""
        shown = None
        while shown != (shown := self.tab.shows("#saving", "Saved").script(SHOWN)) or shown["saving"] != "Saved":
            with Store(self.folder) as store:
                landmarks, sheets = store.landmarks(), {sheet.image: sheet.marks for _, sheet in store.sheets()}
                statuses = {image: status for image, _, status in store.images()}
        assert msgspec.convert(shown["list"], Landmarks) == landmarks
        for image, content, drawn in shown["sheets"]:
            assert msgspec.convert(content, Marks) == sheets[image]
            assert decisions(msgspec.convert(drawn, Marks)) == decisions(sheets[image])
        assert shown["names"] == [point.name for point in landmarks.live]
        assert shown["status"] in (statuses[shown["image"]], None)
        assert shown["tally"] == f"{sum(status in FINISHED for status in statuses.values())} of 6 done"
        objects = sheets[shown["image"]].objects
        states = [
            point and point.state
            for point in map((objects[shown["object"]].points if objects else {}).get, landmarks.ids)
        ]
        checked = "placed", "accepted", "missing"
        assert [note * (note in checked) for note in shown["notes"]] == [s if s in checked else "" for s in states]

    def check_order(self, name):
        order, before = self.order(), self.orders[-1]
        allowed = self.orders if name == "undo" else [before]
        same = ([id for id in order if id in old] == [id for id in old if id in order] for old in allowed)
        assert name == "reorder" or any(same)
        self.orders.append(order)

    def undo_everything(self):
        while self.tab.script('return (await load("edits")).history.undo.length'):
            self.tab.press("Control+z")
        self.check_saved()
        assert self.stored() == self.undone_to


@pytest.mark.parametrize("seed", range(int(os.environ.get("ACTIVESHAPE_SEEDS", "2"))))
def test_what_is_shown_as_saved_is_stored_and_no_landmark_changes_its_place(
    folder, shapes, drawn_model, visit, seed, request
):
    """Even seeds start from nothing and train. Odd ones start from a model."""
    if seed % 2:
        request.getfixturevalue("untaught")
    run = Run(folder, visit, seed, drawn_model if seed % 2 else None)
    try:
        for _ in range(STEPS):
            run.step()
        run.undo_everything()
    finally:
        print(*run.log)
        run.server.close()
