// Asks the server where points are. An answer only ever fills landmarks that are open or predicted.

import { post } from "./api.js";
import { toast } from "./dom.js";
import { saveSheet } from "./saving.js";
import { changed, isSettled, landmarkIds, located, otherPane, pointsOf, state, withPoints } from "./state.js";

const running = new Map(); // sheet -> { next: the request to send when the one under way is back }
let epoch = 0;

export const isPredicting = (sheet) => running.has(sheet);

// Drops the answers that are on their way.
export function cancelPredictions() {
  epoch += 1;
  for (const slot of running.values()) slot.next = null;
}

// One request at a time for a sheet. Of those that pile up during a drag, only the latest is sent.
async function schedule(sheet, job) {
  if (running.has(sheet)) {
    running.get(sheet).next = job;
    return;
  }
  const slot = { next: job };
  running.set(sheet, slot);
  changed();
  while (slot.next) {
    const [run, startedIn] = [slot.next, epoch];
    slot.next = null;
    await run(() => startedIn === epoch).catch((error) => toast(`No prediction: ${error.message}`, "error"));
  }
  running.delete(sheet);
  changed();
}

const current = (points) =>
  Object.fromEntries(
    landmarkIds()
      .filter((id) => points[id])
      .map((id) => [id, points[id]]),
  );
const guideFrom = (pane) => pane && { image: pane.sheet.id, points: current(pointsOf(pane)) };

// Predicts the unsettled points of the pane's object. `start` is its points before the edit, or {} to look afresh.
export function refit(pane, start = pointsOf(pane)) {
  const { sheet, object } = pane;
  const guide = guideFrom(otherPane(pane));
  return schedule(sheet, async (wanted) => {
    const points = sheet.marks.objects[object]?.points ?? {};
    if (landmarkIds().every((id) => isSettled(points[id]))) return;
    const answer = await post("predict", { image: sheet.id, points, start, guide });
    const latest = sheet.marks.objects[object]?.points ?? {};
    const free = located(answer.points).filter(([id]) => !isSettled(latest[id]));
    if (!wanted() || !free.length) return;
    if (!sheet.marks.objects.length && !sheet.marks.empty) sheet.provisional = true;
    sheet.marks = withPoints(sheet.marks, object, Object.fromEntries(free));
    if (!sheet.provisional && !state.dragging) saveSheet(sheet);
    changed();
  });
}

// Whether the pane lacks a prediction, or has one that rests on geometry alone.
function dependsOnGuide(pane) {
  const points = pointsOf(pane);
  const covered = new Set(state.learner.covered);
  const follows = (id) => !points[id] || (!isSettled(points[id]) && !covered.has(id));
  return !pane.sheet.marks.empty && landmarkIds().some(follows);
}

export function afterEdit(pane, before) {
  if (!state.refit) return;
  refit(pane, before);
  const other = otherPane(pane);
  if (other && dependsOnGuide(other)) refit(other);
}

// Fills an image that nobody has touched, or the open landmarks of one that somebody has.
export async function prefill(pane) {
  const { sheet } = pane;
  if (!pane.picture || sheet.marks.empty) return;
  if (sheet.marks.objects.length && !sheet.provisional) {
    const begun = located(pointsOf(pane)).length > 0; // a new object waits for the click that says where it is
    if (state.refit && begun && landmarkIds().some((id) => !pointsOf(pane)[id])) await refit(pane);
    return;
  }
  await schedule(sheet, async (wanted) => {
    const before = sheet.marks;
    const { objects } = await post("find", { image: sheet.id, guide: guideFrom(otherPane(pane)) });
    if (!wanted() || sheet.marks !== before || state.dragging || !objects.length) return;
    sheet.marks = { empty: false, objects: objects.map((points) => ({ accepted: false, points: current(points) })) };
    sheet.provisional = true;
    pane.object = Math.min(pane.object, objects.length - 1);
  });
}
