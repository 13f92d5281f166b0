// Every action once: its keys, its line in the help sheet, and what any button that names it does.

import { autoContrast, resetContrast } from "./contrast.js";
import { byId, element } from "./dom.js";
import * as editing from "./editing.js";
import { showExport } from "./exporting.js";
import { stacks } from "./history.js";
import { startRenaming } from "./landmarks.js";
import { activate, openNextToMark, step, togglePair, undoOrRedo } from "./navigation.js";
import { activePane, changed, onChange, select, shownPanes, state, toggle } from "./state.js";
import { join, pair, pairAll, removeLandmarks } from "./structure.js";
import { setFraming, zoom } from "./viewport.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const CONTROL = navigator.platform.startsWith("Mac") ? "⌘" : "Ctrl";

// Marks are edited only while their image can be seen.
const onImage = (action) => () => activePane().picture && activePane().wanted === activePane().sheet.id && action();
const flag = (key) => ({ run: () => toggle(key), pressed: () => state[key] });
const tool = (name) => ({
  run: () => setTool(state.tool === name ? "points" : name),
  pressed: () => state.tool === name,
});
const history = (direction) => ({ run: () => undoOrRedo(direction), enabled: () => stacks[direction].length > 0 });

function setTool(name) {
  state.tool = name;
  changed();
}

const GROUPS = {
  Images: {
    accept: { keys: ["Enter"], help: "Accept and go to the next", run: onImage(editing.accept) },
    empty: { keys: ["Shift Enter"], help: "Accept as having no object", run: onImage(editing.acceptAsEmpty) },
    next: { keys: ["D", "PageDown"], help: "Next image", run: () => step(1), repeats: true },
    previous: { keys: ["A", "PageUp"], help: "Previous image", run: () => step(-1), repeats: true },
    unmarked: { keys: ["U"], help: "Next image that is not done", run: openNextToMark },
    jump: { keys: ["G"], help: "Go to an image by name", run: () => byId("search").focus() },
    paired: { keys: ["P"], help: "Two images side by side", run: togglePair, pressed: () => state.paired },
    swap: {
      keys: ["X"],
      help: "Work on the other of the two",
      run: () => state.paired && activate(state.panes[1 - state.active]),
    },
    export: { keys: ["E"], help: "Export marks or the model", run: showExport },
  },
  Points: {
    doubt: { keys: ["W"], help: "Select the least sure point", run: onImage(editing.selectLeastSure) },
    later: { keys: ["."], help: "Select the next point", run: onImage(() => editing.stepSelection(1)), repeats: true },
    earlier: {
      keys: [","],
      help: "Select the previous point",
      run: onImage(() => editing.stepSelection(-1)),
      repeats: true,
    },
    nudge: { keys: ["Arrows"], help: "Nudge 1 px; Shift 10, Alt 0.1" },
    pin: { keys: ["Space"], help: "Pin a prediction where it is", run: onImage(editing.pinSelected) },
    missing: { keys: ["M"], help: "Mark as missing", run: onImage(editing.toggleMissing) },
    delete: { keys: ["Delete", "Backspace"], help: "Delete the point", run: onImage(editing.deleteSelected) },
    predict: { keys: ["R"], help: "Predict the rings afresh", run: onImage(editing.predictAgain) },
    refit: { keys: ["Shift R"], help: "Refit the rings after each edit", ...flag("refit") },
    undo: { keys: ["Ctrl Z"], help: "Undo", ...history("undo"), repeats: true },
    redo: { keys: ["Ctrl Shift Z", "Ctrl Y"], help: "Redo", ...history("redo"), repeats: true },
  },
  Objects: {
    shape: { keys: ["T"], help: "Move, turn and scale the shape", ...tool("shape") },
    object: { keys: ["O"], help: "Add an object", run: onImage(editing.addObject) },
    cycle: { keys: ["I"], help: "Work on the next object", run: onImage(editing.nextObject) },
    discard: { keys: ["Shift O"], help: "Remove the object", run: onImage(editing.removeObject) },
  },
  Landmarks: {
    add: { keys: ["N"], help: "Add landmarks by clicking", ...tool("add") },
    rename: { keys: ["F2"], help: "Rename; Tab goes on to the next", run: () => startRenaming() },
    join: { keys: ["J"], help: "Join, close or undo a contour", run: join },
    pair: { keys: ["Y"], help: "Pair mirror partners", run: pair },
    mirror: { keys: ["Shift Y"], help: "Pair all from the shape's symmetry", run: pairAll },
    remove: { keys: ["Shift Delete"], help: "Remove from the whole project", run: removeLandmarks },
  },
  View: {
    fit: { keys: ["F"], help: "Show whole images", run: () => setFraming("image", shownPanes()) },
    close: { keys: ["Z"], help: "Zoom to the shape on each image", run: () => setFraming("shape", shownPanes()) },
    in: { keys: ["+", "="], help: "Zoom in", run: () => zoom(activePane(), Math.SQRT2), repeats: true },
    out: { keys: ["-"], help: "Zoom out", run: () => zoom(activePane(), Math.SQRT1_2), repeats: true },
    actual: { keys: ["1"], help: "Zoom to 100%", run: onImage(() => zoom(activePane(), 1 / activePane().view.scale)) },
    magnifier: { keys: ["V"], help: "Magnifier", ...flag("magnifier") },
    names: { keys: ["L"], help: "Show names", ...flag("names") },
    bare: { keys: ["H"], help: "Hide the marks", ...flag("bare") },
    contrast: { keys: ["C"], help: "Automatic contrast", run: onImage(autoContrast) },
    plain: { keys: ["Shift C"], help: "Reset the contrast", run: onImage(resetContrast) },
    escape: { keys: ["Escape"], help: "Leave the tool, select nothing", run: () => (setTool("points"), select()) },
    help: { keys: ["?"], help: "This sheet", run: () => byId("help").showModal() },
  },
  Mouse: {
    click: { keys: ["Click"], help: "Place the selected open point or ring" },
    drag: { keys: ["Drag"], help: "Move a point, or pan" },
    several: { keys: ["Shift Click"], help: "Select several points" },
    wheel: { keys: ["Wheel"], help: "Zoom" },
  },
};
const COMMANDS = Object.assign({}, ...Object.values(GROUPS));

function chordOf({ key, ctrlKey, metaKey, shiftKey }) {
  const name = key === " " ? "Space" : key.length === 1 ? key.toUpperCase() : key;
  const shifted = shiftKey && /^[A-Z]/.test(name); // a symbol already says whether Shift made it
  return `${ctrlKey || metaKey ? "Ctrl " : ""}${shifted ? "Shift " : ""}${name}`;
}

function onKey(event) {
  const typing = event.target.matches("input, select") || document.querySelector("dialog[open]");
  const pressing = event.target.matches("button") && ["Enter", " "].includes(event.key);
  if (typing || pressing || state.dragging) return;
  if (event.key in ARROWS) {
    event.preventDefault();
    const size = event.shiftKey ? 10 : event.altKey ? 0.1 : 1;
    activePane().nudged = true;
    return onImage(() => editing.nudge(...ARROWS[event.key].map((unit) => unit * size)))();
  }
  const command = Object.values(COMMANDS).find(({ keys, run }) => run && keys.includes(chordOf(event)));
  if (!command || event.altKey) return;
  event.preventDefault();
  if (!event.repeat || command.repeats) command.run();
}

const spelled = ({ keys }) => keys[0].replace("Ctrl", CONTROL);

export function mountCommands() {
  addEventListener("keydown", onKey);
  // A button that kept the focus after a click would take the next Enter for itself.
  addEventListener("click", ({ target, detail }) => detail && target.closest("button")?.blur());
  for (const button of document.querySelectorAll("[data-command]")) {
    const command = COMMANDS[button.dataset.command];
    Object.assign(button, { title: `${command.help} (${spelled(command)})`, onclick: () => command.run() });
    if (!button.textContent.trim()) button.ariaLabel = command.help;
    onChange(() => {
      if (command.pressed) button.ariaPressed = command.pressed();
      if (command.enabled) button.disabled = !command.enabled();
    });
  }
  for (const [title, commands] of Object.entries(GROUPS)) {
    const line = (command) => {
      const keys = spelled(command)
        .split(" ")
        .map((key) => element("kbd", {}, key));
      return element("p", {}, element("span", {}, command.help), ...keys);
    };
    byId("help-groups").append(element("section", {}, element("h2", {}, title), ...Object.values(commands).map(line)));
  }
}
