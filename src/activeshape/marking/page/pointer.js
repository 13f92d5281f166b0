// The mouse or pen on a pane: clicks, and the drags that move a point, the whole shape or the view.

import { place, placedAt } from "./editing.js";
import { remember } from "./history.js";
import { activate } from "./navigation.js";
import { afterEdit, cancelPredictions, refit } from "./predictions.js";
import { saveSheet } from "./saving.js";
import { changed, extendSelection, hasPlace, located, pointsOf, select, state, withPoints } from "./state.js";
import { addLandmark } from "./structure.js";
import { distance, shapeHandles, steer, toImage, toScreen, zoom } from "./viewport.js";

const GRAB_RADIUS = 9;
const SAME_PLACE = 1.5; // such as the second click of a double-click
const CLICK_SLACK = 3;

// The nearest marker within reach. Those of the object in hand come first.
export function markerAt(pane, place) {
  const markers = pane.sheet.marks.objects.flatMap(({ points }, object) =>
    located(points).map(([id, point]) => ({ id, object, gap: distance(toScreen(pane.view, point), place) })),
  );
  const rank = ({ object, gap }) => gap + (object === pane.object ? 0 : GRAB_RADIUS);
  return markers.filter(({ gap }) => gap <= GRAB_RADIUS).sort((a, b) => rank(a) - rank(b))[0];
}

// A gesture has any of: begin() once the pointer has really moved, move(place), end(), and click() if it never did.
function gestureFor(pane, event, start) {
  if (event.button !== 0 || state.bare) return panning(pane, start);
  if (state.tool === "shape") return reshaping(pane, start) ?? panning(pane, start);
  const marker = markerAt(pane, start);
  const click = () => clickOnImage(pane, toImage(pane.view, start));
  if (!marker) return { ...panning(pane, start), click };
  // While points are being placed, a click beside a marker places the next, since landmarks can lie that close.
  const placing = state.tool === "add" || (state.selection.length === 1 && !pointsOf(pane)[state.selection[0]]);
  if (placing && !event.shiftKey && marker.gap > SAME_PLACE) {
    return { ...(marker.object === pane.object ? draggingPoint(pane, marker.id, start) : panning(pane, start)), click };
  }
  pane.object = marker.object;
  if (event.shiftKey) return { click: () => extendSelection(marker.id) };
  select(marker.id);
  return draggingPoint(pane, marker.id, start);
}

function clickOnImage(pane, position) {
  const [id] = state.selection;
  const point = pointsOf(pane)[id];
  if (state.tool === "add") addLandmark(position);
  else if (state.selection.length === 1 && (!hasPlace(point) || point.state === "predicted")) place(id, position);
  else select();
}

function panning(pane, start) {
  const { view } = pane;
  return { move: ({ x, y }) => steer(pane, { ...view, x: view.x + x - start.x, y: view.y + y - start.y }) };
}

function editing(pane, pointsAt, { moved, end }) {
  const { sheet, object } = pane;
  return {
    begin() {
      cancelPredictions();
      remember();
    },
    move(place) {
      sheet.marks = withPoints(sheet.marks, object, pointsAt(toImage(pane.view, place)));
      moved?.();
    },
    end() {
      saveSheet(sheet);
      end?.();
    },
  };
}

function draggingPoint(pane, id, start) {
  const from = pointsOf(pane);
  const grip = toImage(pane.view, start);
  const pointsAt = ({ x, y }) => ({ [id]: placedAt({ x: from[id].x + x - grip.x, y: from[id].y + y - grip.y }) });
  // Every refit starts from the shape before the drag, so the result does not depend on the path that the hand took.
  return editing(pane, pointsAt, { moved: () => state.refit && refit(pane, from), end: () => afterEdit(pane, from) });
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
  const before = located(pointsOf(pane));
  const [grip, centre] = [start, shapeHandles(pane).centre].map((place) => toImage(pane.view, place));
  const bearing = ({ x, y }) => Math.atan2(y - centre.y, x - centre.x);
  return editing(
    pane,
    (hand) => {
      const angle = action === "turn" ? bearing(hand) - bearing(grip) : 0;
      const size = action === "scale" ? Math.max(0.05, distance(hand, centre) / distance(grip, centre)) : 1;
      const to = action === "move" ? { x: centre.x + hand.x - grip.x, y: centre.y + hand.y - grip.y } : centre;
      const [cos, sin] = [size * Math.cos(angle), size * Math.sin(angle)];
      const carried = before.map(([id, point]) => {
        const [dx, dy] = [point.x - centre.x, point.y - centre.y];
        return [
          id,
          { ...placedAt({ x: to.x + cos * dx - sin * dy, y: to.y + sin * dx + cos * dy }), state: point.state },
        ];
      });
      return Object.fromEntries(carried);
    },
    {},
  );
}

export function listen(pane, surface) {
  let held = null;
  const placeOf = ({ clientX, clientY }) => {
    const { left, top } = surface.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  };
  surface.onpointerdown = (event) => {
    if (held) return;
    document.activeElement.blur();
    activate(pane);
    if (!pane.picture) return;
    surface.setPointerCapture(event.pointerId);
    held = { start: placeOf(event), gesture: gestureFor(pane, event, placeOf(event)), moving: false };
    state.dragging = Boolean(held.gesture.begin); // from the press on, so that nothing moves under the hand
  };
  surface.onpointermove = (event) => {
    pane.cursor = placeOf(event);
    if (held && !held.moving && distance(pane.cursor, held.start) > CLICK_SLACK) {
      held.moving = true;
      held.gesture.begin?.();
    }
    if (held?.moving) held.gesture.move?.(pane.cursor);
    changed();
  };
  surface.onpointerup = surface.onpointercancel = (event) => {
    state.dragging = false;
    changed();
    if (held?.moving) held.gesture.end?.();
    else if (event.type === "pointerup") held?.gesture.click?.();
    held = null;
  };
  surface.onpointerleave = () => {
    pane.cursor = null;
    changed();
  };
  surface.oncontextmenu = (event) => event.preventDefault();
  surface.onwheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    zoom(pane, Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), placeOf(event));
  };
}
