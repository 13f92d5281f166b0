// What a person does to the points and objects of the active image.

import { counted, toast } from "./dom.js";
import { remember } from "./history.js";
import { fill, keepObjectInRange, openNextToMark, selectOpen } from "./navigation.js";
import { afterEdit, cancelPredictions, refit } from "./predictions.js";
import { saveSheet } from "./saving.js";
import { activePane, hasPlace, isSettled, landmarkIds, located, pointsOf, select, state, withPoints } from "./state.js";
import { reveal } from "./viewport.js";

const rounded = (value) => Math.round(value * 1000) / 1000;
export const placedAt = ({ x, y }) => ({ x: rounded(x), y: rounded(y), state: "placed" });

function commit(marks, options) {
  const pane = activePane();
  remember(options);
  pane.sheet.marks = marks;
  saveSheet(pane.sheet);
}

export function setPoints(entries, options) {
  const pane = activePane();
  commit(withPoints(pane.sheet.marks, pane.object, Object.fromEntries(entries)), options);
}

export function place(id, position) {
  const before = pointsOf(activePane());
  setPoints([[id, placedAt(position)]]);
  afterEdit(activePane(), before);
  const [ids, points] = [landmarkIds(), pointsOf(activePane())];
  const later = [...ids.slice(ids.indexOf(id)), ...ids];
  select(later.find((other) => !points[other]) ?? id);
}

const selectedPoints = () => located(pointsOf(activePane())).filter(([id]) => state.selection.includes(id));

export function nudge(dx, dy) {
  const pane = activePane();
  const whole = state.tool === "shape";
  const chosen = whole ? located(pointsOf(pane)) : selectedPoints();
  if (!chosen.length) return;
  const moved = chosen.map(([id, point]) => {
    const target = placedAt({ x: point.x + dx, y: point.y + dy });
    return [id, whole ? { ...target, state: point.state } : target];
  });
  setPoints(moved, { gesture: `nudge ${pane.sheet.id} ${pane.object} ${chosen.map(([id]) => id)}` });
  if (!whole) afterEdit(pane);
}

export function pinSelected() {
  const predicted = selectedPoints().filter(([, point]) => !isSettled(point));
  if (!predicted.length) return;
  setPoints(predicted.map(([id, { x, y }]) => [id, { x, y, state: "accepted" }]));
  afterEdit(activePane());
}

export function deleteSelected() {
  const present = state.selection.filter((id) => pointsOf(activePane())[id]);
  if (!present.length) return;
  cancelPredictions();
  setPoints(present.map((id) => [id, undefined]));
}

export function toggleMissing() {
  if (!state.selection.length) return toast("Select the point that is missing.");
  const points = pointsOf(activePane());
  const restoring = state.selection.every((id) => points[id]?.state === "missing");
  setPoints(state.selection.map((id) => [id, restoring ? undefined : { state: "missing" }]));
  if (restoring) afterEdit(activePane());
  else if (landmarkIds().some((id) => !points[id])) selectOpen();
}

export function predictAgain() {
  const pane = activePane();
  if (!pane.sheet.provisional) remember();
  return refit(pane, {});
}

function show(id) {
  const pane = activePane();
  select(id);
  if (hasPlace(pointsOf(pane)[id])) reveal(pane, pointsOf(pane)[id]);
}

export function stepSelection(direction) {
  const ids = landmarkIds();
  const here = ids.indexOf(state.selection.at(-1));
  show(ids.at(here < 0 ? Math.min(direction, 0) : (here + direction) % ids.length));
}

// Goes through the predicted points, from the least sure to the surest.
export function selectLeastSure() {
  const predicted = located(pointsOf(activePane())).filter(([, point]) => !isSettled(point));
  const ids = predicted.sort(([, a], [, b]) => (a.confidence ?? 0) - (b.confidence ?? 0)).map(([id]) => id);
  if (ids.length) show(ids[(ids.indexOf(state.selection.at(-1)) + 1) % ids.length]);
}

export async function accept() {
  const { sheet } = activePane();
  const objects = sheet.marks.objects.filter(({ points }) => located(points).length).map(acceptedObject);
  if (!objects.length) return toast("There is nothing to accept. If the image has no object, press Shift Enter.");
  cancelPredictions();
  commit({ empty: false, objects });
  keepObjectInRange(activePane());
  const open = objects.flatMap(({ points }) => landmarkIds().filter((id) => !points[id])).length;
  if (open) toast(`Accepted with ${counted(open, "point")} still open.`);
  state.tool = "points";
  await openNextToMark();
}

// Only what is on show is accepted: a prediction for a removed landmark stays a prediction.
function acceptedObject(object) {
  const predicted = located(object.points).filter(([, point]) => !isSettled(point));
  const taken = predicted.map(([id, { x, y }]) => [id, { x, y, state: "accepted" }]);
  return { ...object, accepted: true, points: { ...object.points, ...Object.fromEntries(taken) } };
}

export async function acceptAsEmpty() {
  if (activePane().sheet.marks.objects.some(({ points }) => Object.values(points).some(isSettled))) {
    return toast("This image has marks. Remove its objects first.");
  }
  cancelPredictions();
  commit({ empty: true, objects: [] });
  activePane().object = 0;
  await openNextToMark();
}

export function addObject() {
  const pane = activePane();
  const objects = pane.sheet.marks.objects.filter(({ points }) => Object.keys(points).length);
  cancelPredictions();
  commit({ empty: false, objects: [...objects, { accepted: false, points: {} }] });
  pane.object = objects.length;
  state.tool = "points";
  selectOpen();
}

export function removeObject() {
  const pane = activePane();
  if (!pane.sheet.marks.objects.length) return;
  cancelPredictions();
  commit({ empty: false, objects: pane.sheet.marks.objects.filter((_, index) => index !== pane.object) });
  keepObjectInRange(pane);
  selectOpen();
}

export function nextObject() {
  const pane = activePane();
  pane.object = (pane.object + 1) % Math.max(1, pane.sheet.marks.objects.length);
  selectOpen();
  if (!pane.sheet.provisional) return fill(pane);
}
