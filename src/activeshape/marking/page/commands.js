// Every action once: its keys, its line in the help sheet, and what any button that names it does.

import { autoContrast, resetContrast } from "./contrast.js";
import { byId, element } from "./dom.js";
import * as editing from "./editing.js";
import { history } from "./edits.js";
import { showExport } from "./exporting.js";
import { offerToAcceptRest } from "./finishing.js";
import { hasVideos, isFrame, moreFrames, peek, stopPeeking } from "./frames.js";
import { startRenaming } from "./landmarks.js";
import { activate, openNextToMark, step, togglePair, undoOrRedo } from "./navigation.js";
import { predictAgain } from "./predictions.js";
import { canSplit, chooseNext, chosenPair, chosenTracks, deleteHere, deleteTrack, goToEvent } from "./proofreading.js";
import { isReady, joinTracks, markFrame, player, rowOf, seek, split, survey, swap } from "./proofreading.js";
import { rowsAt, togglePlaying, toggleProofreading, zoomToChosen } from "./proofreading.js";
import { currentTile, moveCursor, openCurrent, sortAgain, toggleReview } from "./review.js";
import { activePane, isSetAside, landmarkIds, objectsOf, onChange, select, selection, setTool } from "./state.js";
import { shownPanes, state, update } from "./state.js";
import { join, pair, pairAll, putRestOnMidline, removeLandmarks, shiftSelected } from "./structure.js";
import { zoomTimeline } from "./timeline.js";
import { setFraming, zoom } from "./viewport.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const CONTROL = navigator.platform.startsWith("Mac") ? "⌘" : "Ctrl";

// A command runs only `when` its condition holds, and its buttons are grey otherwise.
const reviewing = () => Boolean(state.view.review);
const proofing = () => Boolean(state.view.proofreading);
const marking = () => !reviewing() && !proofing();
const onSheet = () => marking() && Boolean(activePane().sheet);
const onPicture = () => onSheet() && Boolean(activePane().picture);
const onMarks = () => onPicture() && !isSetAside(activePane());
const selecting = () => selection().length > 0;
const isLoading = () => activePane().wanted !== activePane().sheet?.id;

const flag = (key) => ({ run: () => update({ [key]: !state[key] }), pressed: () => state[key] });
const tool = (name, when) => ({
  run: () => setTool(state.tool === name ? "points" : name),
  pressed: () => state.tool === name,
  when,
});
const travelling = (direction) => ({
  forTracks: true,
  run: () => undoOrRedo(direction),
  when: () => history[direction].length > 0,
  repeats: true,
});
// These decide about the image on show, and so wait for it, and take a double-click as one.
const deciding = (run, when) => ({ run: () => isLoading() || run(), when, once: true });
const onPoints = (run, when = () => true) => ({ run: () => isLoading() || run(), when: () => onMarks() && when() });

// While tracks are proofread, only the commands that are `forTracks` run.
const shared = (command) => ({ ...command, forTracks: true });
const onTracks = (keys, help, run, when = () => true) => shared({ keys, help, run, when: () => isReady() && when() });
const stepping = (keys, help, run) => ({ ...onTracks(keys, help, run), repeats: true });
const mending = (keys, help, run, when) => ({ ...onTracks(keys, help, run, when), once: true });
const hasOneTrack = () => chosenTracks().length === 1;
const inHand = () => (proofing() ? player : activePane());
const viewing = (keys, help, run) => shared({ keys, help, run, when: () => !reviewing(), repeats: true, looks: true });
const toning = (keys, help, run) => ({
  ...viewing(keys, help, () => run(inHand())),
  when: () => !reviewing() && inHand().picture,
});
// A command that only `looks` leaves a neighbouring frame on show.
const peeking = (keys, help, step) => {
  const when = () => onPicture() && isFrame(activePane());
  return { keys, help, run: () => isLoading() || peek(step), when, repeats: true, looks: true };
};

const ruler = tool("ruler", () => reviewing() || onPicture());

// A tile is too small to measure on, so its image is opened.
async function useRuler() {
  if (reviewing()) await openCurrent();
  if (onPicture()) ruler.run();
}

function escape() {
  setTool("points");
  select();
  player.chosen = [];
  update({ congratulating: false });
}

const GROUPS = {
  Images: {
    accept: { keys: ["Enter"], help: "Accept and go to the next", ...deciding(editing.accept, onMarks) },
    back: {
      keys: ["Shift A"],
      help: "Take back the acceptance",
      ...deciding(editing.takeBack, () => onMarks() && objectsOf(activePane()).some(({ accepted }) => accepted)),
    },
    empty: {
      keys: ["Shift Enter"],
      help: "Accept as having no object",
      ...deciding(editing.toggleEmpty, onPicture),
      pressed: () => Boolean(activePane().sheet?.content.empty),
    },
    skip: {
      keys: ["S"],
      help: "Skip: leave the image out",
      ...deciding(editing.skip, onSheet),
      pressed: () => Boolean(activePane().sheet?.content.skipped),
    },
    next: { keys: ["D", "PageDown"], help: "Next image", run: () => step(1), when: marking, repeats: true },
    previous: { keys: ["A", "PageUp"], help: "Previous image", run: () => step(-1), when: marking, repeats: true },
    unmarked: { keys: ["U"], help: "Next image to do", run: openNextToMark, when: marking },
    jump: { keys: ["G"], help: "Go to an image by name", run: () => byId("search").focus(), when: marking },
    paired: {
      keys: ["P"],
      help: "Two images side by side",
      run: togglePair,
      pressed: () => state.paired,
      when: marking,
    },
    swap: {
      keys: ["X"],
      help: "Work on the other of the two",
      run: () => activate(state.panes[1 - state.active]),
      when: () => marking() && state.paired,
    },
    ruler: { keys: ["K"], help: "Ruler: set the scale", ...ruler, run: useRuler },
    export: shared({ keys: ["E"], help: "Export marks, tracks or the model", run: showExport }),
  },
  Video: {
    before: peeking(["<"], "Look at the frame before", -1),
    after: peeking([">"], "Look at the frame after", 1),
    more: {
      keys: ["Shift F"],
      help: "Pick more frames to mark",
      run: moreFrames,
      when: () => marking() && hasVideos() && !state.picking,
    },
    tracks: shared({
      keys: ["Shift T"],
      help: "Proofread the tracks, and back",
      run: toggleProofreading,
      pressed: proofing,
      when: () => state.about.size,
    }),
  },
  Tracks: {
    play: onTracks(["Space"], "Play or pause", togglePlaying),
    forward: stepping(["D", "."], "Next frame; also the arrows", () => seek(player.frame + 1)),
    backward: stepping(["A", ","], "Previous frame", () => seek(player.frame - 1)),
    goTo: onTracks(["G"], "Go to a frame by number", () => byId("frame").select()),
    onward: stepping(["N"], "Next gap, encounter or jump", () => goToEvent(1)),
    earlierEvent: stepping(["Shift N"], "Previous one", () => goToEvent(-1)),
    follow: onTracks(
      ["Z"],
      "Zoom to the chosen track and follow it",
      zoomToChosen,
      () => player.view && rowsAt(player.frame).length,
    ),
    track: onTracks(["I"], "Choose the next track", chooseNext, () => survey().stretches.size),
    exchange: mending(["X"], "Swap two ids from here on", swap, chosenPair),
    unite: mending(["J"], "Join two tracks", joinTracks, chosenPair),
    split: mending(["S"], "Split the track here", split, canSplit),
    drop: mending(
      ["Delete", "Backspace"],
      "Delete the object in this frame",
      deleteHere,
      () => hasOneTrack() && rowOf(chosenTracks()[0], player.frame) !== undefined,
    ),
    dropAll: mending(["Shift Delete", "Shift Backspace"], "Delete the whole track", deleteTrack, hasOneTrack),
    markFrame: mending(["M"], "Mark this frame with all the tools", markFrame, () => player.picture),
    longer: stepping(["]"], "Zoom in on the timeline", () => zoomTimeline(2)),
    shorter: stepping(["["], "Zoom out on the timeline", () => zoomTimeline(0.5)),
  },
  Review: {
    review: { keys: ["B"], help: "The contact sheet, and back", run: toggleReview, pressed: reviewing },
    tick: {
      keys: ["Enter", "Space"],
      help: "Accept the tile",
      run: () => (currentTile()?.accept(), moveCursor(1, 0)),
      when: reviewing,
    },
    cross: {
      keys: ["M", "S"],
      help: "Missing point, or skip the image",
      run: () => currentTile()?.reject(),
      when: reviewing,
    },
    enter: { keys: ["O"], help: "Open the tile's image", run: openCurrent, when: reviewing },
    sort: { keys: ["R"], help: "Sort again, with the newest predictions", run: sortAgain, when: reviewing },
    rest: { keys: ["Shift Enter"], help: "Accept all that remain", run: offerToAcceptRest, when: reviewing },
  },
  Points: {
    doubt: { keys: ["W"], help: "Least sure point; a click moves it", ...onPoints(editing.selectLeastSure) },
    later: {
      keys: ["."],
      help: "Select the next point",
      run: () => editing.stepSelection(1),
      when: onPicture,
      repeats: true,
    },
    earlier: {
      keys: [","],
      help: "Select the previous point",
      run: () => editing.stepSelection(-1),
      when: onPicture,
      repeats: true,
    },
    nudge: { keys: ["Arrows"], help: "Nudge 1 px; Shift 10, Alt 0.1" },
    pin: {
      keys: ["Space"],
      help: "Pin a prediction where it is",
      ...onPoints(editing.pinSelected, () => editing.selectedGuesses().length),
    },
    missing: { keys: ["M"], help: "Mark as missing", ...onPoints(editing.toggleMissing, selecting) },
    delete: {
      keys: ["Delete", "Backspace"],
      help: "Delete the point",
      ...onPoints(editing.deleteSelected, () => editing.deletable().length),
    },
    predict: { keys: ["R"], help: "Predict the rings afresh", ...onPoints(() => predictAgain(activePane())) },
    refit: { keys: ["Shift R"], help: "Refit the rings after each edit", ...flag("refit") },
    undo: { keys: ["Ctrl Z"], help: "Undo", ...travelling("undo") },
    redo: { keys: ["Ctrl Shift Z", "Ctrl Y"], help: "Redo", ...travelling("redo") },
  },
  Objects: {
    shape: { keys: ["T"], help: "Move, turn and scale the shape", ...tool("shape", onPicture) },
    object: { keys: ["O"], help: "Add an object", ...tool("object", () => onMarks() && landmarkIds().length) },
    cycle: { keys: ["I"], help: "Work on the next object", ...onPoints(editing.nextObject) },
    discard: {
      keys: ["Shift O"],
      help: "Remove the object",
      ...deciding(editing.removeObject, () => onMarks() && objectsOf(activePane()).length),
    },
  },
  Landmarks: {
    add: { keys: ["N"], help: "Add a landmark with the next click", ...tool("add", onMarks) },
    rename: { keys: ["F2"], help: "Rename; Tab goes on to the next", run: () => startRenaming(), when: selecting },
    up: { keys: ["["], help: "Move up the list", run: () => shiftSelected(-1), when: selecting, repeats: true },
    down: { keys: ["]"], help: "Move down the list", run: () => shiftSelected(1), when: selecting, repeats: true },
    join: { keys: ["J"], help: "Join, close or undo a contour", run: join },
    pair: { keys: ["Y"], help: "Pair mirror partners", run: pair },
    mirror: { keys: ["Shift Y"], help: "Pair all from the shape's symmetry", run: pairAll, when: marking },
    midline: { keys: [], help: "Put the unpaired on the midline", run: putRestOnMidline },
    remove: { keys: ["Shift Delete"], help: "Remove from the whole project", run: removeLandmarks, when: selecting },
  },
  View: {
    fit: viewing(["F"], "Show whole images", () => setFraming("image", proofing() ? [player] : shownPanes())),
    close: {
      keys: ["Z"],
      help: "Zoom to the shape on each image",
      run: () => setFraming("shape", shownPanes()),
      when: marking,
    },
    in: viewing(["+", "="], "Zoom in", () => zoom(inHand(), Math.SQRT2)),
    out: viewing(["-"], "Zoom out", () => zoom(inHand(), Math.SQRT1_2)),
    actual: {
      keys: ["1"],
      help: "Zoom to 100%",
      run: () => zoom(activePane(), 1 / activePane().view.scale),
      when: onPicture,
    },
    magnifier: { keys: ["V"], help: "Magnifier", ...flag("magnifier") },
    names: { keys: ["L"], help: "Show names", ...flag("names") },
    bare: shared({ keys: ["H"], help: "Hide the marks", ...flag("bare"), looks: true }),
    contrast: toning(["C"], "Automatic contrast", autoContrast),
    plain: toning(["Shift C"], "Reset the contrast", resetContrast),
    escape: shared({ keys: ["Escape"], help: "Leave the tool, select nothing", run: escape }),
    help: shared({ keys: ["?"], help: "All commands", run: () => byId("help").showModal() }),
  },
  "Mouse and trackpad": {
    click: { keys: ["Click"], help: "Place an open point; move a near one" },
    drag: { keys: ["Drag"], help: "Move a point, or pan" },
    several: { keys: ["Shift Click"], help: "Select several points" },
    wheel: { keys: ["Wheel Pinch"], help: "Zoom" },
    fingers: { keys: ["Two\u00a0fingers"], help: "Pan" },
  },
};
// The classes that hide a group of the help sheet where it is of no use.
const SHOWN_FOR = {
  Video: "video",
  Tracks: "proofing",
  Review: "unproofing",
  Objects: "unproofing",
  Landmarks: "unproofing",
};
const COMMANDS = Object.assign({}, ...Object.values(GROUPS));
const canRun = ({ run, when, forTracks }) => Boolean(run && (forTracks || !proofing()) && (!when || when()));

// While a neighbouring frame is on show, any other command only goes back to the image itself.
const perform = ({ run, looks }) => (!looks && stopPeeking()) || run();

function chordOf({ key, ctrlKey, metaKey, shiftKey }) {
  const name = key === " " ? "Space" : key.length === 1 ? key.toUpperCase() : key;
  const shifted = shiftKey && /^[A-Z]/.test(name); // a symbol already says whether Shift made it
  return `${ctrlKey || metaKey ? "Ctrl " : ""}${shifted ? "Shift " : ""}${name}`;
}

function onArrow({ key, shiftKey, altKey }) {
  if (reviewing()) return moveCursor(...ARROWS[key]);
  if (proofing()) return isReady() && seek(player.frame + (ARROWS[key][0] - 10 * ARROWS[key][1]) * (shiftKey ? 10 : 1));
  if (stopPeeking()) return undefined;
  const size = shiftKey ? 10 : altKey ? 0.1 : 1;
  activePane().nudged = true;
  return onMarks() && !isLoading() && editing.nudge(...ARROWS[key].map((unit) => unit * size));
}

function onKey(event) {
  const typing = event.target.matches("input, select") || document.querySelector("dialog[open]");
  const pressing = event.target.matches("button") && ["Enter", " "].includes(event.key);
  if (typing || pressing || state.dragging) return;
  if (event.key in ARROWS) return (event.preventDefault(), onArrow(event));
  const command = Object.values(COMMANDS).find((each) => each.keys.includes(chordOf(event)) && canRun(each));
  if (!command || event.altKey) return;
  event.preventDefault();
  if (!event.repeat || command.repeats) perform(command);
}

const spelled = ({ keys }) => keys[0]?.replace("Ctrl", CONTROL) ?? "";

// The help sheet's lines are buttons too, so that a mouse alone can give every command.
function helpLine([name, command]) {
  const keys = spelled(command).split(" ").filter(Boolean);
  const line = element(
    command.run ? "button" : "p",
    {},
    element("span", {}, command.help),
    ...keys.map((key) => element("kbd", {}, key)),
  );
  if (command.run) line.dataset.command = name;
  return line;
}

export function mountCommands() {
  for (const [title, commands] of Object.entries(GROUPS)) {
    byId("help-groups").append(
      element(
        "section",
        { className: SHOWN_FOR[title] ?? "" },
        element("h2", {}, title),
        ...Object.entries(commands).map(helpLine),
      ),
    );
  }
  addEventListener("keydown", onKey);
  // A button that kept the focus after a click would take the next Enter for itself.
  addEventListener("click", ({ target, detail }) => detail && target.closest("button")?.blur());
  for (const button of document.querySelectorAll("[data-command]")) {
    const command = COMMANDS[button.dataset.command];
    button.title = command.help + (command.keys.length ? ` (${spelled(command)})` : "");
    button.onclick = ({ detail }) => {
      byId("help").close();
      if (canRun(command) && !(command.once && detail > 1)) perform(command);
    };
    if (!button.textContent.trim()) button.ariaLabel = command.help;
    onChange(() => {
      if (command.pressed && button.ariaPressed !== `${command.pressed()}`) button.ariaPressed = command.pressed();
      button.disabled = !canRun(command);
    });
  }
}
