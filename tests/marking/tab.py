"""The marking page in a browser, worked with the mouse and the keys. Places are in image pixels."""

import json
from pathlib import Path

import numpy as np
from marking.browsers import evaluate
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.remote.command import Command

KEYS = {
    "Enter": Keys.RETURN,
    "Escape": Keys.ESCAPE,
    "Control": Keys.CONTROL,
    "Shift": Keys.SHIFT,
    "Alt": Keys.ALT,
    "Delete": Keys.DELETE,
    "Space": " ",
    "Tab": Keys.TAB,
    "F2": Keys.F2,
    **{f"Arrow{way.title()}": getattr(Keys, way) for way in ("LEFT", "RIGHT", "UP", "DOWN")},
}
PRELUDE = """
const load = (name) => import(new URL(`page/${name}.js`, location.href).href);
const page = await load("state"), { state } = page, { toScreen } = await load("viewport");
const visible = (selector) => [...document.querySelectorAll(selector)].filter((node) => node.offsetWidth);
const PATIENCE = 90_000;
const frame = () => new Promise((resolve) => window.requestAnimationFrame(resolve));
const until = async (condition, what) => {
    const deadline = Date.now() + PATIENCE;
    do await frame(); while (!condition() && Date.now() < deadline);
    if (!condition()) throw new Error(`it never happened: ${what()}`);
};
const busy = () => !document.querySelector(".pane[aria-busy]") || document.querySelector(
    ".pane[aria-busy=true]:not([hidden]), #saving.saving, .reviewing #review:not([aria-busy=false]), "
    + ".proofreading #player[aria-busy=true]");
const settle = () => until(() => !busy(), () => `settling ${busy().outerHTML?.slice(0, 100)}`);
"""
WATCH = """
const note = (text) => sessionStorage.faults = (sessionStorage.faults ?? "") + text;
window.addEventListener("error", ({ message }) => note(message));
window.addEventListener("securitypolicyviolation", ({ blockedURI }) => note(blockedURI));
window.addEventListener("unhandledrejection", ({ reason }) => reason.status || reason.unanswered || note(reason.stack));
"""


class Tab:
    def __init__(self, browser, address):
        self.browser, self.window, self.address = browser, browser.current_window_handle, address
        self.reload()

    def reload(self):
        self.browser.get(self.address)
        self.script(WATCH)
        return self.settle()

    def front(self):
        self.browser.switch_to.window(self.window)
        return self

    def script(self, body, argument=None):
        call = f"(async (argument) => {{ {PRELUDE} {body} }})({json.dumps(argument)})"
        return json.loads(evaluate(self.browser, f"{call}.then((value) => JSON.stringify({{ value }}))")).get("value")

    def faults(self):
        """Script errors, and requests to anywhere else."""
        return self.browser.execute_script("const { faults } = sessionStorage; sessionStorage.clear(); return faults")

    def settle(self):
        """Wait until the images are shown and predicted, and no save is under way."""
        self.script("await settle()")
        return self

    def _act(self, kind, actions):
        self.browser.execute(Command.W3C_ACTIONS, {"actions": [{"type": kind, "id": kind, "actions": actions}]})

    def mouse(self, *steps, holding=None):
        """Each step is a place on the screen to move to, "down", "up", or seconds to pause."""

        def action(step):
            if isinstance(step, str):
                return {"type": f"pointer{step.title()}", "button": 0}
            if isinstance(step, float):
                return {"type": "pause", "duration": round(step * 1000)}
            return {"type": "pointerMove", "duration": 0, "x": round(step[0]), "y": round(step[1])}

        if holding:
            self._act("key", [{"type": "keyDown", "value": KEYS[holding]}])
        self._act("pointer", list(map(action, steps)))
        if holding:
            self._act("key", [{"type": "keyUp", "value": KEYS[holding]}])
        return self

    def scroll(self, at, across, down):
        x, y = map(round, at)
        self._act("wheel", [{"type": "scroll", "x": x, "y": y, "deltaX": across, "deltaY": down}])
        return self.settle()

    def on_screen(self, *places, pane=0):
        body = """
            const [pane, places] = argument;
            const corner = document.querySelectorAll(".surface")[pane].getBoundingClientRect();
            const onPane = places.map(([x, y]) => toScreen(state.panes[pane].view, { x, y }));
            return onPane.map(({ x, y }) => [x + corner.left, y + corner.top]);
        """
        return np.squeeze(self.script(body, [pane, np.array(places, float).tolist()])).astype(float)

    def aim(self, place, pane=0):
        """Where a place is on the screen. Drivers point at whole pixels, so the view is first panned by a fraction."""
        at = self.on_screen(place, pane=pane)
        body = "const pane = state.panes[argument[0]], { scale, x, y } = pane.view;"
        self.script(f"{body} pane.view = {{ scale, x: x + argument[1], y: y + argument[2] }}", [pane, *at.round() - at])
        return at.round()

    def click(self, place, pane=0, off=(0, 0)):
        """`off` is in pixels of the screen."""
        return self.mouse(self.aim(place, pane) + off, "down", "up").settle()

    def drag_on_screen(self, start, end):
        return self.mouse(start, "down", np.add(start, end) / 2, end, "up").settle()

    def drag(self, start, end, pane=0):
        self.mouse(self.aim(start, pane), "down")
        at = self.aim(end, pane)
        return self.mouse(at + 1, at, "up").settle()

    def centre(self, selector, index=0):
        body = """
            const found = () => visible(argument[0])[argument[1]];
            await until(() => found() && !found().disabled, () => `a usable ${argument}`);
            found().scrollIntoView({ block: "nearest" });
            const { x, y, width, height } = found().getBoundingClientRect();
            return [x + width / 2, y + height / 2];
        """
        return np.array(self.script(body, [selector, index]))

    def push(self, selector, index=0, times=1, holding=None):
        """Click an element once it can be seen and used."""
        return self.mouse(self.centre(selector, index), *["down", "up"] * times, holding=holding).settle()

    def command(self, name, times=1):
        return self.push(f"[data-command={name}]", times=times)

    def row(self, index, holding=None):
        return self.push("#landmarks .name", index, holding=holding)

    def choose(self, selector, value):
        self.browser.find_element("css selector", f"{selector} option[value={value}]").click()
        return self.settle()

    def press(self, *chords):
        for chord in chords:
            keys = [KEYS.get(key, key) for key in (chord.split("+") if len(chord) > 1 else chord)]
            down, up = ([{"type": way, "value": key} for key in keys] for way in ("keyDown", "keyUp"))
            self._act("key", down + up[::-1])
            self.settle()
        return self

    def type(self, text):
        self._act("key", [{"type": way, "value": letter} for letter in text for way in ("keyDown", "keyUp")])
        return self

    def points(self, pane=0):
        body = 'return page.landmarkIds().map((id) => page.pointsOf(state.panes[argument])[id] ?? { state: "open" })'
        return self.script(body, pane)

    def shape(self, pane=0):
        return np.array([(point.get("x", np.nan), point.get("y", np.nan)) for point in self.points(pane)])

    def states(self, pane=0):
        return [point["state"] for point in self.points(pane)]

    def texts(self, selector):
        """Of the elements that can be seen, in reading order."""
        body = """
            const nodes = visible(argument);
            const rank = (node) => { const { x, y } = node.getBoundingClientRect(); return Math.round(y) * 1e4 + x };
            return nodes.sort((a, b) => rank(a) - rank(b)).map((node) => node.textContent);
        """
        return self.script(body, selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def shows(self, selector, text):
        body = """
            const now = () => visible(argument[0])[0]?.textContent;
            await until(() => now()?.includes(argument[1]), () => `${argument}, but ${now()}`);
            await settle();
        """
        self.script(body, [selector, text])
        return self

    def export(self, format):
        """The file that is written."""
        self.press("e").choose("#format", format).push("#export-marks").shows("#export-result code", "landmarks")
        file = self.text("#export-result code")
        self.press("Escape")
        return Path(file)

    def brightness(self, place):
        """Of the image as it is drawn."""
        body = """
            const { x, y } = toScreen(state.panes[0].view, { x: argument[0], y: argument[1] });
            return document.querySelector(".surface canvas").getContext("2d").getImageData(x, y, 1, 1).data[1];
        """
        return self.script(body, [*map(float, place)])


def gap(a, b):
    return np.linalg.norm(np.subtract(a, b), axis=-1).max()
