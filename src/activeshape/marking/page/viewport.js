// Between image and screen. In the image the centre of the top-left pixel is (0, 0); `view` is { scale, x, y }.

import { clamp } from "./dom.js";
import { setView } from "./settings.js";
import { changed, located, pointsOf, state } from "./state.js";

export const toScreen = ({ scale, x, y }, point) => ({
  x: (point.x + 0.5) * scale + x,
  y: (point.y + 0.5) * scale + y,
});
export const toImage = ({ scale, x, y }, point) => ({ x: (point.x - x) / scale - 0.5, y: (point.y - y) / scale - 0.5 });
export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
export const middleOf = (pane) => ({ x: pane.width / 2, y: pane.height / 2 });

export function boundsOf(points) {
  const [xs, ys] = [points.map(({ x }) => x), points.map(({ y }) => y)];
  const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
  return { left, right, top, bottom, x: (left + right) / 2, y: (top + bottom) / 2 };
}

// The view that shows the whole image with any point outside it, or only the shape.
export function frame(pane) {
  if (!pane.picture || !pane.width) return;
  const points = located(pointsOf(pane)).map(([, point]) => point);
  const close = state.view.framing === "shape" && points.length > 2;
  const corners = [
    { x: -0.5, y: -0.5 },
    { x: pane.picture.width - 0.5, y: pane.picture.height - 0.5 },
  ];
  const { left, right, top, bottom, ...centre } = boundsOf(close ? points : [...points, ...corners]);
  const margin = close ? 140 : 40;
  const scale = clamp(
    Math.min((pane.width - margin) / (right - left), (pane.height - margin) / (bottom - top)),
    1e-4,
    64,
  );
  pane.view = viewWith(scale, centre, middleOf(pane));
  pane.steered = false;
  changed();
}

export function setFraming(framing, panes) {
  setView({ framing });
  panes.forEach(frame);
}

// The view of this scale that puts an image point at a place on the screen.
export function viewWith(scale, point, place) {
  return { scale, x: place.x - (point.x + 0.5) * scale, y: place.y - (point.y + 0.5) * scale };
}

export function steer(pane, view) {
  Object.assign(pane, { view, steered: true });
  changed();
}

export function zoom(pane, factor, place = pane.cursor ?? middleOf(pane)) {
  if (pane.view) steer(pane, viewWith(clamp(pane.view.scale * factor, 0.01, 64), toImage(pane.view, place), place));
}

// `border` is the share of the pane, on each side, that counts as out of sight.
export function reveal(pane, point, border = 0) {
  const { x, y } = toScreen(pane.view, point);
  const within = (value, size) => Math.abs(value - size / 2) < size * (0.5 - border) - 10;
  const visible = within(x, pane.width) && within(y, pane.height);
  if (!visible) steer(pane, viewWith(pane.view.scale, point, middleOf(pane)));
}

// The box around the pane's object on the screen, with corners that scale it and a knob that turns it.
export function shapeHandles(pane) {
  const points = located(pointsOf(pane)).map(([, point]) => toScreen(pane.view, point));
  if (!points.length) return null;
  const bounds = boundsOf(points);
  const [left, right, top, bottom] = [bounds.left - 14, bounds.right + 14, bounds.top - 14, bounds.bottom + 14];
  const corners = [left, right].flatMap((x) => [top, bottom].map((y) => ({ x, y })));
  return { left, right, top, bottom, corners, centre: bounds, knob: { x: bounds.x, y: top - 24 } };
}
