// Asks the server where points are. An answer only ever fills landmarks that are open or predicted, and is dropped
// if the sheet has been edited since the question.

import { post } from "./api.js";
import { toast } from "./dom.js";
import { edit, predicted } from "./edits.js";
import { isSettled, isWorkedOn, objectWith, withObject, withObjects, withPoints } from "./marks.js";
import { changed, isSetAside, landmarkIds, objectIndex, objectsOf, otherPane, pointsOf, state } from "./state.js";

const BLANK = { accepted: false, points: {} };
const running = new Map(); // sheet -> { next: the question to ask when the one under way is answered }

export const isPredicting = (sheet) => running.has(sheet);

// One question at a time for a sheet. Of those that pile up during a drag, only the latest is asked.
export async function ask(sheet, question, use) {
  const next = { question, use, turn: sheet.turn };
  if (running.has(sheet)) return void (running.get(sheet).next = next);
  const slot = { next };
  running.set(sheet, slot);
  changed();
  while (slot.next) {
    const { question, use, turn } = slot.next;
    slot.next = null;
    try {
      const answer = turn === sheet.turn && (await question());
      if (turn === sheet.turn) use(answer);
    } catch (error) {
      if (error.status) toast(`No prediction: ${error.message}`, "error"); // the banner tells of a server that is gone
    }
  }
  running.delete(sheet);
  changed();
}

const current = (points) => Object.fromEntries(landmarkIds().flatMap((id) => (points[id] ? [[id, points[id]]] : [])));

export function guideFor(pane) {
  const other = otherPane(pane);
  return other && { image: other.sheet.id, points: current(pointsOf(other)) };
}

const unsettledIn = (points, answer) => Object.entries(current(answer)).filter(([id]) => !isSettled(points[id]));

// Predicts the unsettled points of one object. `start` is its points before the edit.
export function refitObject(sheet, index, { start, guide, only = () => true }) {
  const item = () => sheet.shown.objects[index] ?? BLANK;
  if (landmarkIds().every((id) => isSettled(item().points[id]))) return undefined;
  return ask(
    sheet,
    () => post("predict", { image: sheet.id, item: item(), start: start ?? item().points, guide }),
    (answer) => {
      const free = unsettledIn(item().points, answer).filter(([id]) => only(id));
      if (free.length) predicted(sheet, withPoints(sheet.shown, index, free));
    },
  );
}

export const refit = (pane, options) =>
  refitObject(pane.sheet, objectIndex(pane), { guide: guideFor(pane), ...options });

// Whether the pane lacks a prediction, or has one that rests on geometry alone.
function dependsOnGuide(pane) {
  const points = pointsOf(pane);
  const covered = new Set(state.learner.covered);
  const follows = (id) => !points[id] || (!isSettled(points[id]) && !covered.has(id) && !points[id].confidence);
  return !isSetAside(pane) && landmarkIds().some(follows);
}

export function afterEdit(pane, start) {
  if (!state.refit) return;
  refit(pane, { start });
  const other = otherPane(pane);
  if (other && dependsOnGuide(other)) refit(other);
}

const find = (pane) => () => post("find", { image: pane.sheet.id, guide: guideFor(pane) });

// A new model fills in what is blank. What is on show stays, since a person may have checked it already.
export async function fillBlanks(pane) {
  const { sheet } = pane;
  const points = pointsOf(pane);
  if (!pane.picture || isSetAside(pane)) return;
  if (!objectsOf(pane).length) {
    sheet.generation = state.learner.generation;
    await ask(sheet, find(pane), (objects) => objects.length && predicted(sheet, withObjects(sheet.shown, objects)));
  } else if (!sheet.turn && state.refit && landmarkIds().some((id) => !points[id])) {
    await refit(pane, { only: (id) => !points[id] });
  }
}

// Looks afresh: for the objects of an image that nobody has worked on, or else for the rings of the one in hand.
export function predictAgain(pane) {
  const [{ sheet }, index, objects] = [pane, objectIndex(pane), objectsOf(pane)];
  const replace = (marks) => {
    sheet.generation = state.learner.generation;
    edit("Predict again", [[sheet, marks]]);
  };
  if (!objects.some(isWorkedOn)) {
    const use = (found) => (found.length ? replace(withObjects(sheet.shown, found)) : toast("There is no model yet."));
    return ask(sheet, find(pane), use);
  }
  const { imported, ...item } = objects[index];
  const start = objects.length > 1 ? item.points : {}; // with no start, it might find one of the others
  return ask(
    sheet,
    () => post("predict", { image: sheet.id, item, start, guide: guideFor(pane) }),
    (answer) => {
      const free = unsettledIn(item.points, answer);
      if (free.length) replace(withObject(sheet.shown, index, () => objectWith(item, free)));
    },
  );
}
