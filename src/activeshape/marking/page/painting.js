// Drawing on a pane. Markers are drawn in screen units, so they keep their size at any zoom.

import { hasPlace, isGuess } from "./marks.js";
import { isSetAside, landmarks, located, objectIndex, objectsOf, pointsOf, selection, state } from "./state.js";
import { boundsOf, shapeHandles, toImage, toScreen, viewWith } from "./viewport.js";

const style = getComputedStyle(document.documentElement);
export const colour = (name) => style.getPropertyValue(`--${name}`);
const SHADOW = "rgba(0, 0, 0, 0.7)";
const LENS = { size: 168, margin: 12, power: 3 };

// The name of a point's colour in the style sheet.
export function toneOf(point) {
  if (point?.state !== "predicted") return point?.state ?? "open";
  return point.confidence >= 0.8 ? "sure" : point.confidence < 0.5 ? "unsure" : "fair";
}

export function paintPicture(context, picture, { scale, x, y }, quality = "medium") {
  context.imageSmoothingEnabled = scale < 16; // single pixels show only when they are large enough to aim within
  context.imageSmoothingQuality = quality;
  context.drawImage(picture.shown, x, y, picture.width * scale, picture.height * scale);
}

export function stroke(context, style, width, shadow = 2) {
  for (const [strokeStyle, lineWidth] of [
    [SHADOW, width + shadow],
    [style, width],
  ]) {
    Object.assign(context, { strokeStyle, lineWidth }).stroke();
  }
}

export function circle(context, { x, y }, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
}

export function paintContours(context, points, toPlace, tone = "#fff") {
  context.beginPath();
  for (const contour of landmarks().contours) {
    let penDown = false;
    for (const id of contour) {
      const at = hasPlace(points[id]) && !points[id].absent && toPlace(points[id]);
      if (at) context[penDown ? "lineTo" : "moveTo"](at.x, at.y);
      penDown = Boolean(at);
    }
  }
  context.save();
  context.globalAlpha *= 0.55;
  stroke(context, tone, 1, 1.5);
  context.restore();
}

// A square is placed, a disc accepted and a ring predicted, so that the states differ by more than colour.
// A broken ring is a guess at a point that seems not to be there.
export function paintMarker(context, point, at, size = 1, tone = colour(toneOf(point))) {
  if (isGuess(point)) {
    circle(context, at, 4.5 * size);
    context.setLineDash(point.absent ? [1.5, 3.2] : []);
    stroke(context, tone, 1.75 * Math.sqrt(size), 2 * size);
    return context.setLineDash([]);
  }
  context.beginPath();
  if (point.state === "placed") context.rect(at.x - 3.5 * size, at.y - 3.5 * size, 7 * size, 7 * size);
  else circle(context, at, 3.75 * size);
  stroke(context, tone, 0.5, 2);
  Object.assign(context, { fillStyle: tone }).fill();
}

export function paintObject(context, points, toPlace, size) {
  context.lineJoin = "round";
  paintContours(context, points, toPlace);
  for (const [, point] of located(points)) paintMarker(context, point, toPlace(point), size);
}

// One point, with its neighbours faint around it.
export function paintCloseUp(context, points, id, toPlace) {
  context.globalAlpha = 0.5;
  for (const [other, point] of located(points)) if (other !== id) paintMarker(context, point, toPlace(point), 0.5);
  context.globalAlpha = 1;
  if (hasPlace(points[id])) paintMarker(context, points[id], toPlace(points[id]), 1.1);
}

// On the side away from the middle of the shape, where it hides the fewest other points.
export function paintLabel(context, text, { x, y }, middle, ground = SHADOW, ink = "#fff") {
  Object.assign(context, { font: `11px ${style.fontFamily}`, textBaseline: "middle", fillStyle: ground });
  const width = context.measureText(text).width + 10;
  const left = x < middle.x ? x - width - 13 : x + 13;
  context.beginPath();
  context.roundRect(left, y - 9, width, 18, 4);
  context.fill();
  Object.assign(context, { fillStyle: ink }).fillText(text, left + 5, y + 0.5);
}

export function paintMarks(context, pane, hovered) {
  objectsOf(pane).forEach(({ points }, object) => {
    context.globalAlpha = object === objectIndex(pane) && !isSetAside(pane) ? 1 : 0.5;
    paintObject(context, points, (point) => toScreen(pane.view, point));
  });
  context.globalAlpha = 1;
  const points = pointsOf(pane);
  const middle = toScreen(pane.view, boundsOf(located(points).map(([, point]) => point)));
  for (const { id, name } of landmarks().points.filter(({ id }) => hasPlace(points[id]))) {
    const [at, selected] = [toScreen(pane.view, points[id]), selection().includes(id)];
    if (selected) {
      circle(context, at, 9);
      stroke(context, "#fff", 1.25);
    }
    const singled =
      (selected && selection().length === 1) || (hovered?.id === id && hovered.object === objectIndex(pane));
    if (state.names || singled) paintLabel(context, name, at, middle);
  }
}

function line(context, from, to) {
  context.moveTo(from.x, from.y);
  context.lineTo(to.x, to.y);
}

// Shows that a click here would move the selected point, and if that is so only within a `reach`, how far it is.
export function paintAim(context, pane, reach) {
  const point = pointsOf(pane)[selection()[0]];
  if (!hasPlace(point)) return;
  if (reach) circle(context, toScreen(pane.view, point), reach);
  else context.beginPath();
  line(context, toScreen(pane.view, point), pane.cursor);
  context.setLineDash([3, 3]);
  stroke(context, "#fff", 1, 1);
  context.setLineDash([]);
}

// The one that is being laid, or else the image's own.
export function paintRuler(context, pane) {
  const { ruler } = pane.sheet.content;
  const laying = state.rulerStart && pane === state.panes[state.active];
  if (!laying && (!ruler || state.bare)) return;
  const ends = laying ? [state.rulerStart, state.rulerEnd] : ruler.ends.map(([x, y]) => ({ x, y }));
  const [from, to] = ends.map((end) =>
    end ? toScreen(pane.view, end) : (pane.cursor ?? toScreen(pane.view, ends[0])),
  );
  const across = Math.atan2(to.y - from.y, to.x - from.x) + Math.PI / 2;
  const [dx, dy] = [7 * Math.cos(across), 7 * Math.sin(across)];
  context.beginPath();
  line(context, from, to);
  for (const { x, y } of [from, to]) line(context, { x: x - dx, y: y - dy }, { x: x + dx, y: y + dy });
  stroke(context, colour("ruler"), 1.5);
  if (!laying) paintLabel(context, `${ruler.length}`, to, from);
}

export function paintShapeHandles(context, pane) {
  const box = shapeHandles(pane);
  if (!box) return;
  context.beginPath();
  context.rect(box.left, box.top, box.right - box.left, box.bottom - box.top);
  context.moveTo(box.knob.x, box.top);
  context.lineTo(box.knob.x, box.knob.y);
  stroke(context, colour("accent"), 1);
  for (const handle of [...box.corners, box.knob]) {
    circle(context, handle, handle === box.knob ? 6 : 4.5);
    stroke(context, colour("accent"), 2);
    Object.assign(context, { fillStyle: "#fff" }).fill();
  }
}

// The corner that hides the fewest points, and never the place that is being looked at.
function lensCorner(pane, focus) {
  const { size, margin } = LENS;
  const along = (length) => [margin, length - size - margin];
  const corners = along(pane.height).flatMap((top) =>
    along(pane.width)
      .reverse()
      .map((left) => ({ left, top })),
  );
  const hides = ({ left, top }, point, slack) => {
    const { x, y } = toScreen(pane.view, point);
    return Math.max(Math.abs(x - left - size / 2), Math.abs(y - top - size / 2)) < size / 2 + slack;
  };
  const points = located(pointsOf(pane));
  const cost = (corner) =>
    points.filter(([, point]) => hides(corner, point, 5)).length + 1e4 * hides(corner, focus, 30);
  return corners.sort((a, b) => cost(a) - cost(b))[0];
}

// A window on the point in hand, or else on the cursor.
export function paintMagnifier(context, pane) {
  const chosen = pointsOf(pane)[selection().at(-1)];
  const held = hasPlace(chosen) && (state.dragging || !pane.cursor || pane.nudged);
  const focus = held ? chosen : pane.cursor && toImage(pane.view, pane.cursor);
  if (!focus) return;
  const { size, power } = LENS;
  const { left, top } = lensCorner(pane, focus);
  const centre = { x: left + size / 2, y: top + size / 2 };
  const view = viewWith(pane.view.scale * power, focus, centre);
  const outline = new Path2D();
  outline.roundRect(left, top, size, size, 10);
  context.save();
  context.clip(outline);
  Object.assign(context, { fillStyle: colour("well") }).fill(outline);
  paintPicture(context, pane.picture, view);
  for (const [, point] of located(pointsOf(pane))) {
    if (point !== focus && !state.bare) paintMarker(context, point, toScreen(view, point));
  }
  context.beginPath();
  for (const [dx, dy] of [
    [1, 0],
    [-1, 0],
    [0, 1],
    [0, -1],
  ]) {
    context.moveTo(centre.x + 4 * dx, centre.y + 4 * dy);
    context.lineTo(centre.x + 16 * dx, centre.y + 16 * dy);
  }
  stroke(context, "#fff", 1);
  context.restore();
  Object.assign(context, { strokeStyle: colour("faint"), lineWidth: 1 }).stroke(outline);
}
