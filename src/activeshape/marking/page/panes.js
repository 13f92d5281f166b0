// The one or two images on show, and the line of advice under them.

import { byId, counted, setText } from "./dom.js";
import { paintMagnifier, paintMarks, paintPicture, paintShapeHandles } from "./painting.js";
import { listen, markerAt, shapeGrip } from "./pointer.js";
import { isPredicting } from "./predictions.js";
import {
  activePane,
  changed,
  hasPlace,
  landmarkIds,
  objectOf,
  onChange,
  pointsOf,
  shownPanes,
  state,
} from "./state.js";
import { frame, toImage } from "./viewport.js";

const SHAPE_CURSORS = { move: "move", scale: "nwse-resize", turn: "alias" };

function cleared(canvas, { width, height }) {
  const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}

function describe(pane) {
  const { marks } = pane.sheet;
  if (marks.empty) return "No object";
  const which = marks.objects.length > 1 ? `Object ${pane.object + 1} of ${marks.objects.length} · ` : "";
  if (objectOf(pane)?.accepted) return `${which}Accepted`;
  return which + (!marks.objects.length ? "Unmarked" : pane.sheet.provisional ? "Predicted" : "Not accepted yet");
}

function mount(pane) {
  const root = byId("pane").content.firstElementChild.cloneNode(true);
  const part = (name) => root.querySelector(`.${name}`);
  const [surface, below, above] = [part("surface"), ...root.querySelectorAll("canvas")];
  let painted = [];
  byId("panes").append(root);
  listen(pane, surface);
  surface.addEventListener("pointermove", () => (pane.nudged = false));
  new ResizeObserver(([{ contentRect }]) => {
    Object.assign(pane, { width: contentRect.width, height: contentRect.height });
    if (!pane.steered) frame(pane);
    changed();
  }).observe(surface);

  onChange(() => {
    root.hidden = !shownPanes().includes(pane);
    root.classList.toggle("active", pane === activePane());
    if (root.hidden) return;
    const ready = Boolean(pane.picture && pane.view);
    root.ariaBusy = !pane.sheet || pane.wanted !== pane.sheet.id || isPredicting(pane.sheet);
    setText(part("name"), state.images.get(pane.sheet?.id)?.name ?? "");
    setText(part("standing"), pane.sheet ? describe(pane) : "");
    part("standing").classList.toggle("done", Boolean(objectOf(pane)?.accepted || pane.sheet?.marks.empty));
    setText(part("problem"), pane.problem);
    setText(part("zoom"), ready ? `${Math.round(pane.view.scale * 100)}%` : "");

    const wanted = [ready && pane.picture.shown, pane.view, pane.width, pane.height, devicePixelRatio];
    if (wanted.some((value, index) => value !== painted[index])) {
      const context = cleared(below, pane);
      if (ready) paintPicture(context, pane.picture, pane.view);
      painted = wanted;
    }
    const context = cleared(above, pane);
    if (!ready) return;
    const hovered = pane.cursor && markerAt(pane, pane.cursor);
    const reshaping = state.tool === "shape" && pane === activePane();
    if (!state.bare) paintMarks(context, pane, hovered);
    if (reshaping) paintShapeHandles(context, pane);
    else if (state.magnifier && (pane.cursor || pane === activePane())) paintMagnifier(context, pane);
    const grip = reshaping && pane.cursor && SHAPE_CURSORS[shapeGrip(pane, pane.cursor)];
    surface.style.cursor = grip || (reshaping ? "default" : hovered && !state.dragging ? "grab" : "crosshair");
  });
}

function advice(pane) {
  const points = pointsOf(pane);
  const chosen = state.landmarks.points.find(({ id }) => id === state.selection.at(-1));
  if (state.tool === "add") return "Click to add each landmark. N or Esc ends adding; Enter accepts the image.";
  if (state.tool === "shape")
    return "Drag inside the box to move the shape, a corner to scale it, the knob to turn it.";
  if (state.selection.length > 1) return `${counted(state.selection.length, "point")}: J joins them, Y pairs two.`;
  if (chosen && !hasPlace(points[chosen.id])) return `Click to place ${chosen.name}, or press M if it is missing.`;
  if (landmarkIds().some((id) => points[id]?.state === "predicted"))
    return "Drag any point that is wrong, then accept.";
  return objectOf(pane)?.accepted ? "Accepted. Edits to it are learned too." : "";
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
