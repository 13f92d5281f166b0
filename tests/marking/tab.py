"""The marking page in a browser, worked with the mouse and the keys. Places are in image pixels."""

import numpy as np
from playwright.sync_api import expect

expect.set_options(timeout=30_000)

PRELUDE = """
const { state } = await import("./page/state.js");
const { toScreen } = await import("./page/viewport.js");
const frames = async () => { for (const _ of [1, 2]) await new Promise(requestAnimationFrame); };
"""


class Tab:
    def __init__(self, page):
        self.page = page

    def script(self, body, argument=None):
        return self.page.evaluate(f"async (argument) => {{ {PRELUDE} {body} }}", argument)

    def settle(self):
        """Wait until the images are shown and predicted, and no save is under way."""
        self.page.wait_for_selector(".pane.active[aria-busy]")
        self.script("""
            const busy = () => document.querySelector(".pane[aria-busy=true]:not([hidden]), #saving.saving");
            do await frames(); while (busy());
        """)
        return self

    def on_screen(self, place, pane=0):
        body = """
            const [pane, x, y] = argument, corner = document.querySelectorAll(".surface")[pane].getBoundingClientRect();
            const at = toScreen(state.panes[pane].view, { x, y });
            return [at.x + corner.left, at.y + corner.top];
        """
        return self.script(body, [pane, *map(float, place)])

    def click(self, place, pane=0):
        self.page.mouse.click(*self.on_screen(place, pane))
        return self.settle()

    def drag_on_screen(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=2)
        self.page.mouse.up()
        return self.settle()

    def drag(self, start, end, pane=0):
        return self.drag_on_screen(self.on_screen(start, pane), self.on_screen(end, pane))

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()
        return self

    def row(self, index):
        return self.page.locator("#landmarks .row").nth(index)

    def points(self, pane=0):
        body = """
            const { sheet, object } = state.panes[argument];
            return state.landmarks.points.map(({ id }) => sheet.marks.objects[object]?.points[id] ?? { state: "open" });
        """
        return self.script(body, pane)

    def shape(self, pane=0):
        return np.array([(point.get("x", np.nan), point.get("y", np.nan)) for point in self.points(pane)])

    def states(self, pane=0):
        return [point["state"] for point in self.points(pane)]

    def text(self, selector):
        return self.page.locator(selector).first.inner_text()

    def shows(self, selector, text):
        expect(self.page.locator(selector).first).to_contain_text(text)
        return self.settle()

    def brightness(self, place):
        """Of the image as it is drawn."""
        body = """
            const { x, y } = toScreen(state.panes[0].view, { x: argument[0], y: argument[1] });
            return document.querySelector(".surface canvas").getContext("2d").getImageData(x, y, 1, 1).data[1];
        """
        return self.script(body, [*map(float, place)])
