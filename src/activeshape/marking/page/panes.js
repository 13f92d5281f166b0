// The one or two images on show, and the line of advice under them.

import { byId, counted, setPath, setText } from "./dom.js";
import { isFinished, isSettled, isWorkedOn } from "./marks.js";
import { activate } from "./navigation.js";
import { paintAim, paintMagnifier, paintMarks, paintPicture, paintRuler, paintShapeHandles } from "./painting.js";
import { listen, markerAt, MOVE_RADIUS, movableAt, shapeGrip } from "./pointer.js";
import { isPredicting, predictAgain } from "./predictions.js";
import { removeScale, scaleOf } from "./ruler.js";
import { activePane, aimedId, changed, imageStatus, isDefining, isSetAside, isToDo, landmarkIds } from "./state.js";
import {
  located,
  nameOf,
  objectIndex,
  objectOf,
  objectsOf,
  onChange,
  pointsOf,
  selection,
  shownPanes,
  state,
} from "./state.js";
import { frame, toImage, zoom } from "./viewport.js";

const SHAPE_CURSORS = { move: "move", scale: "nwse-resize", turn: "alias" };
const TOOL_ADVICE = {
  add: "Click where the new landmark is.",
  object: "Click on the other object. With no model yet, click its first landmark.",
  shape: "Drag inside the box to move the shape, a corner to scale it, the knob to turn it.",
};

export function cleared(canvas, { width, height }) {
  const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}

// The status that the list counts, in words.
function describe(pane) {
  const offset = pane.peek?.shown;
  if (offset) return `${counted(Math.abs(offset), "frame")} ${offset < 0 ? "earlier" : "later"}`;
  const [status, objects] = [imageStatus(pane.sheet.id), objectsOf(pane)];
  if (status === "skipped") return "Skipped";
  if (!objects.length) return status === "done" ? "No object" : "Unmarked";
  const which = objects.length > 1 ? `Object ${objectIndex(pane) + 1} of ${objects.length} · ` : "";
  if (status === "unmarked") return which + (objectOf(pane).doubtful ? "Doubtful prediction" : "Predicted");
  if (status !== "started") return which + (status === "done" ? "Accepted" : "Accepted unchecked");
  const left = objects.flatMap(({ points }) => landmarkIds().filter((id) => !isSettled(points[id]))).length;
  return which + (objects.every(({ accepted }) => accepted) ? `${counted(left, "point")} to do` : "Not accepted yet");
}

function hasNewerModel(pane) {
  const rings = located(pointsOf(pane)).some(([, point]) => !isSettled(point));
  const behind = pane.sheet.generation < state.learner.generation && state.learner.covered.length > 0;
  return (
    behind && rings && !isSetAside(pane) && !objectsOf(pane).some((object) => object.imported || isWorkedOn(object))
  );
}

function paintTitle(pane, part) {
  const { sheet } = pane;
  setPath(part("path"), state.images.get(sheet.id).name);
  setText(part("standing"), describe(pane));
  part("standing").dataset.status = imageStatus(sheet.id);
  part("newer").hidden = !hasNewerModel(pane);
  const known = scaleOf(sheet);
  Object.assign(part("scale"), { hidden: !known, title: `Real units a pixel: ${known?.source}` });
  setText(part("scale").firstChild, known ? `${Number(known.scale.toPrecision(4))} a pixel` : "");
  part("unscale").hidden = !known?.removable;
  setText(part("problem"), pane.problem ? `${pane.problem.message}\nYou can skip this image.` : "");
  setText(part("zoom"), pane.picture && pane.view ? `${Math.round(pane.view.scale * 100)}%` : "");
}

// Returns the cursor that goes with what is under it.
function paintOverlay(context, pane) {
  const [isActive, { cursor }] = [pane === activePane(), pane];
  const pointing = state.tool === "points" && cursor && !isSetAside(pane);
  const movable = pointing && isActive && !aimedId(pane) && !isDefining(pane) && movableAt(pane, cursor);
  const hovered = pointing && markerAt(pane, cursor);
  if (!state.bare) paintMarks(context, pane, hovered);
  paintRuler(context, pane);
  if (isActive && pointing && !state.dragging && (movable || state.aiming))
    paintAim(context, pane, movable && MOVE_RADIUS);
  if (isActive && state.tool === "shape") {
    paintShapeHandles(context, pane);
    return (cursor && SHAPE_CURSORS[shapeGrip(pane, cursor)]) || "default";
  }
  if (state.magnifier && !pane.peek && (cursor || isActive)) paintMagnifier(context, pane);
  return hovered && !movable && !state.dragging ? "grab" : "crosshair";
}

function mount(pane) {
  const root = byId("pane").content.firstElementChild.cloneNode(true);
  const part = (name) => root.querySelector(`.${name}`);
  const [surface, below, above] = [part("surface"), ...root.querySelectorAll("canvas")];
  let painted = [];
  byId("panes").append(root);
  listen(pane, surface);
  surface.addEventListener("pointermove", () => (pane.nudged = false));
  part("title").onpointerdown = () => activate(pane);
  part("newer").onclick = () => predictAgain(pane);
  part("unscale").onclick = () => removeScale(pane.sheet);
  part("out").onclick = () => zoom(pane, Math.SQRT1_2);
  part("in").onclick = () => zoom(pane, Math.SQRT2);
  new ResizeObserver(([{ contentRect }]) => {
    Object.assign(pane, { width: contentRect.width, height: contentRect.height });
    if (!pane.steered) frame(pane);
    changed();
  }).observe(surface);

  onChange(() => {
    root.hidden = !shownPanes().includes(pane);
    root.classList.toggle("active", pane === activePane());
    root.classList.toggle("peeking", Boolean(pane.peek));
    if (root.hidden) return;
    const isLoading = !pane.sheet || pane.wanted !== pane.sheet.id || pane.peek?.offset !== pane.peek?.shown;
    root.ariaBusy = !state.view.proofreading && (isLoading || isPredicting(pane.sheet));
    if (state.view.review || state.view.proofreading) return;
    if (pane.sheet) paintTitle(pane, part);
    const [ready, picture] = [Boolean(pane.picture && pane.view), pane.peek?.picture ?? pane.picture];
    const wanted = [ready && picture.shown, pane.view, pane.width, pane.height, devicePixelRatio];
    if (wanted.some((value, index) => value !== painted[index])) {
      const context = cleared(below, pane);
      if (ready) paintPicture(context, picture, pane.view);
      painted = wanted;
    }
    const context = cleared(above, pane);
    if (ready) surface.style.cursor = paintOverlay(context, pane);
  });
}

function advice(pane) {
  if (!pane.sheet) return "";
  if (pane.peek) return "This is a neighbouring frame. The marks stay on yours. Click or press Escape to go back.";
  const [points, chosen, aimed] = [pointsOf(pane), selection(), aimedId(pane)];
  if (state.tool === "ruler") return `Click the ${state.rulerStart ? "other" : "first"} end of a length that you know.`;
  if (state.tool !== "points") return TOOL_ADVICE[state.tool];
  if (pane.sheet.content.skipped) return "This image is not trained on or exported. Skip again takes it back.";
  if (pane.sheet.content.empty) return "This image has no object. No object again takes that back.";
  if (!pane.picture) return "";
  if (chosen.length > 1) return `${counted(chosen.length, "point")} selected: join them, or pair two.`;
  if (aimed && isDefining(pane)) return `Click to place ${nameOf(aimed)} again, or press Delete to remove it.`;
  if (aimed) return `Click to place ${nameOf(aimed)}, or press M if it is missing.`;
  if (isDefining(pane)) return "Click each landmark in turn, then accept. Delete takes back a wrong click.";
  if (points[chosen[0]]?.state === "missing")
    return `${nameOf(chosen[0])} is missing here. Missing again takes that back.`;
  const open = landmarkIds().find((id) => !points[id]);
  if (open) return `${nameOf(open)} has no point here. Select it in the list, and click to place it.`;
  if (!isFinished(imageStatus(pane.sheet.id))) return "Drag any point that is wrong, then accept.";
  return state.queue.some(isToDo)
    ? "Accepted. Edits to it are learned too."
    : "Every image is done. Export comes next.";
}

export function mountPanes() {
  state.panes.forEach(mount);
  onChange(() => {
    const pane = shownPanes().find(({ cursor, picture }) => cursor && picture);
    const at = pane && toImage(pane.view, pane.cursor);
    byId("panes").classList.toggle("paired", state.paired);
    setText(byId("advice"), advice(activePane()));
    setText(byId("position"), at ? `${at.x.toFixed(1)}, ${at.y.toFixed(1)}` : "");
  });
}
