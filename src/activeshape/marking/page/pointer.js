// The mouse, pen or trackpad on a pane: clicks, and the drags that move a point, the whole shape or the view.

import { addObject, carried, place, setPoints } from "./editing.js";
import { stopPeeking } from "./frames.js";
import { hasPlace, placedAt } from "./marks.js";
import { activate } from "./navigation.js";
import { afterEdit, refit } from "./predictions.js";
import { rulerClick } from "./ruler.js";
import { save } from "./saving.js";
import { aimedId, changed, extendSelection, isDefining, isSetAside, located, objectIndex, objectsOf } from "./state.js";
import { pointsOf, select, selection, state, update } from "./state.js";
import { addLandmark } from "./structure.js";
import { distance, shapeHandles, steer, toImage, toScreen, zoom } from "./viewport.js";

export const GRAB_RADIUS = 9;
const MARKER_RADIUS = 6;
export const MOVE_RADIUS = 16; // a click this near the selected point moves it; a farther one lets go of it
const SAME_PLACE = 1.5; // such as the second click of a double-click
const CLICK_SLACK = 4;
const DOUBLE_CLICK_MILLISECONDS = 400;
const SCROLL_MILLISECONDS = 250;

// The nearest marker within reach. Those of the object in hand come first.
export function markerAt(pane, place) {
  const markers = objectsOf(pane).flatMap(({ points }, object) =>
    located(points).map(([id, point]) => ({ id, object, gap: distance(toScreen(pane.view, point), place) })),
  );
  const rank = ({ object, gap }) => gap + (object === objectIndex(pane) ? 0 : GRAB_RADIUS);
  return markers.filter(({ gap }) => gap <= GRAB_RADIUS).sort((a, b) => rank(a) - rank(b))[0];
}

// What a click does wherever it falls, if anything. Only a tool in hand or an open landmark makes it do something.
export function clickAction(pane) {
  if (state.tool === "ruler") return rulerClick;
  if (state.tool === "object") return addObject;
  if (isSetAside(pane)) return undefined;
  if (state.tool === "add") return addLandmark;
  const id = aimedId(pane);
  return id ? (position) => place(id, position) : isDefining(pane) ? addLandmark : undefined;
}

// The selected point, if a click here would move it.
export function movableAt(pane, at) {
  const [id, other] = selection();
  const point = pointsOf(pane)[id];
  if (other || !hasPlace(point) || isSetAside(pane)) return undefined;
  const [gap, marker] = [distance(toScreen(pane.view, point), at), markerAt(pane, at)];
  return gap > SAME_PLACE && gap <= MOVE_RADIUS && (!marker || marker.gap >= gap) ? id : undefined;
}

// A gesture has move(place) and end() for a drag of more than its `slack`, and click() for anything less.
function gestureFor(pane, event, start) {
  if (event.button !== 0 || state.bare) return panning(pane, start);
  if (state.tool === "shape") return (!isSetAside(pane) && reshaping(pane, start)) || panning(pane, start);
  const [position, action] = [toImage(pane.view, start), clickAction(pane)];
  if (state.tool === "ruler" || state.tool === "object")
    return { ...panning(pane, start), click: () => action(position) };
  if (isSetAside(pane)) return panning(pane, start);
  const marker = markerAt(pane, start);
  if (event.shiftKey) return { ...panning(pane, start), click: () => marker && extendSelection(marker.id) };
  const movable = movableAt(pane, start);
  const click = () => (action ? action(position) : movable ? place(movable, position) : select());
  if (!marker) return { ...panning(pane, start), click };
  // While points are being placed, a click beside a marker places the next, since landmarks can lie that close.
  // But a click on a marker makes no new landmark unless that was asked for.
  const isUnasked = action === addLandmark && state.tool !== "add";
  const beside = marker.gap > (isUnasked ? MARKER_RADIUS : SAME_PLACE) && (action || movable);
  const take = () => {
    pane.object = marker.object;
    select(marker.id);
  };
  if (!beside) take();
  return { ...draggingPoint(pane, marker, start, take), ...(beside && { click }) };
}

export function panning(pane, start) {
  const { view } = pane;
  const move = ({ x, y }) => steer(pane, { ...view, x: view.x + x - start.x, y: view.y + y - start.y });
  return { move, slack: CLICK_SLACK };
}

function draggingPoint(pane, { id, object }, start, take) {
  const from = objectsOf(pane)[object].points;
  const [grip, gesture] = [toImage(pane.view, start), Symbol()];
  return {
    edits: true,
    slack: SAME_PLACE,
    move(place) {
      const { x, y } = toImage(pane.view, place);
      take();
      setPoints("Move a point", [[id, placedAt({ x: from[id].x + x - grip.x, y: from[id].y + y - grip.y })]], gesture);
      // Every refit starts from the shape before the drag, so the result does not depend on the path of the hand.
      if (state.refit) refit(pane, { start: from });
    },
    end: () => afterEdit(pane, from),
  };
}

export function shapeGrip(pane, place) {
  const box = shapeHandles(pane);
  if (!box) return null;
  if (distance(box.knob, place) <= GRAB_RADIUS) return "turn";
  if (box.corners.some((corner) => distance(corner, place) <= GRAB_RADIUS)) return "scale";
  return place.x > box.left && place.x < box.right && place.y > box.top && place.y < box.bottom ? "move" : null;
}

function reshaping(pane, start) {
  const action = shapeGrip(pane, start);
  if (!action) return null;
  const [before, gesture] = [located(pointsOf(pane)), Symbol()];
  const [grip, centre] = [start, shapeHandles(pane).centre].map((place) => toImage(pane.view, place));
  const bearing = ({ x, y }) => Math.atan2(y - centre.y, x - centre.x);
  const move = (place) => {
    const hand = toImage(pane.view, place);
    const angle = action === "turn" ? bearing(hand) - bearing(grip) : 0;
    const size = action === "scale" ? Math.max(0.05, distance(hand, centre) / distance(grip, centre)) : 1;
    const to = action === "move" ? { x: centre.x + hand.x - grip.x, y: centre.y + hand.y - grip.y } : centre;
    const [cos, sin] = [size * Math.cos(angle), size * Math.sin(angle)];
    const entries = before.map(([id, point]) => {
      const [dx, dy] = [point.x - centre.x, point.y - centre.y];
      return [id, carried(point, { x: to.x + cos * dx - sin * dy, y: to.y + sin * dx + cos * dy })];
    });
    setPoints("Move the shape", entries, gesture);
  };
  return { edits: true, slack: SAME_PLACE, move };
}

export function placeIn(surface, { clientX, clientY }) {
  const { left, top } = surface.getBoundingClientRect();
  return { x: clientX - left, y: clientY - top };
}

// Browsers do not say which device scrolled. A wheel's notch is large, or on macOS a multiple of this, and upright.
const MAC_NOTCH = 4.000244140625;
const isWheel = ({ deltaMode, deltaX, deltaY }) =>
  deltaMode !== 0 || (deltaX === 0 && (Math.abs(deltaY) >= 50 || deltaY % MAC_NOTCH === 0));

// A wheel zooms and so does a pinch, which comes with ctrlKey. Two fingers pan, as does a wheel with Shift.
export function scrolling(pane, surface) {
  const placeOf = (event) => placeIn(surface, event);
  let last = { time: -Infinity };
  return (event) => {
    event.preventDefault();
    const pans = event.timeStamp - last.time < SCROLL_MILLISECONDS ? last.pans : !isWheel(event);
    last = { time: event.timeStamp, pans };
    const [dx, dy] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 30 : 1));
    if (event.ctrlKey || event.metaKey) zoom(pane, Math.exp(-dy * (isWheel(event) ? 0.002 : 0.01)), placeOf(event));
    else if (!pans && !event.shiftKey) zoom(pane, Math.exp(-dy * 0.002), placeOf(event));
    else if (pane.view) steer(pane, { ...pane.view, x: pane.view.x - dx, y: pane.view.y - dy });
  };
}

export function listen(pane, surface) {
  let held = null;
  let clicked = { time: -Infinity };
  const placeOf = (event) => placeIn(surface, event);
  surface.onpointerdown = (event) => {
    if (held) return;
    document.activeElement.blur();
    activate(pane);
    if (stopPeeking()) return; // or a point would be placed by the picture of another frame
    if (!pane.picture || pane.wanted !== pane.sheet.id) return;
    surface.setPointerCapture(event.pointerId);
    const start = placeOf(event);
    const twice = event.timeStamp - clicked.time < DOUBLE_CLICK_MILLISECONDS && distance(start, clicked) <= SAME_PLACE;
    held = { start, twice, gesture: gestureFor(pane, event, start), moving: false };
    update({ dragging: Boolean(held.gesture.edits) }); // from the press on, so that nothing moves under the hand
  };
  surface.onpointermove = (event) => {
    pane.cursor = placeOf(event);
    if (held) held.moving ||= distance(pane.cursor, held.start) > held.gesture.slack;
    if (held?.moving) held.gesture.move(pane.cursor);
    changed();
  };
  surface.onpointerup = surface.onpointercancel = (event) => {
    update({ dragging: false });
    if (held?.moving) held.gesture.end?.();
    else if (held && !held.twice && event.type === "pointerup") held.gesture.click?.();
    if (held && !held.moving) clicked = { ...held.start, time: event.timeStamp };
    held = null;
    save();
  };
  surface.onpointerleave = () => {
    pane.cursor = null;
    changed();
  };
  surface.oncontextmenu = (event) => event.preventDefault();
  surface.addEventListener("wheel", scrolling(pane, surface), { passive: false });
}
