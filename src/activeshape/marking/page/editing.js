// What a person does to the points and objects of the active image.

import { post } from "./api.js";
import { counted, toast } from "./dom.js";
import { edit } from "./edits.js";
import { accepted, confirmed, hasPlace, isGuess, isSettled, isWorkedOn, placedAt, roundedPlace } from "./marks.js";
import { unaccepted, withObjects, withoutLandmarks, withPoints } from "./marks.js";
import { openNextToMark, selectOpen } from "./navigation.js";
import { afterEdit, ask, fillBlanks, guideFor, refit } from "./predictions.js";
import {
  activePane,
  imageStatus,
  isDefining,
  landmarkIds,
  located,
  objectIndex,
  objectOf,
  objectsOf,
} from "./state.js";
import { openIds, pointsOf, select, selection, setTool, state, update } from "./state.js";
import { reveal } from "./viewport.js";

export const pointsChange = (pane, entries) => [pane.sheet, withPoints(pane.sheet.shown, objectIndex(pane), entries)];
export const setPoints = (name, entries, gesture) => edit(name, [pointsChange(activePane(), entries)], gesture);

export function place(id, position) {
  const pane = activePane();
  const [ids, before] = [landmarkIds(), pointsOf(pane)];
  setPoints("Place a point", [[id, placedAt(position)]]);
  afterEdit(pane, before);
  const later = [...ids.slice(ids.indexOf(id)), ...ids];
  select(hasPlace(before[id]) ? id : (later.find((other) => !pointsOf(pane)[other]) ?? id));
}

// Moving the whole shape decides nothing about any one point.
export const carried = (point, to) => ({ ...point, ...roundedPlace(to) });

export function nudge(dx, dy) {
  const pane = activePane();
  const whole = state.tool === "shape";
  const chosen = located(pointsOf(pane)).filter(([id]) => whole || selection().includes(id));
  if (!chosen.length) return;
  const moved = chosen.map(([id, point]) => {
    const to = { x: point.x + dx, y: point.y + dy };
    return [id, whole ? carried(point, to) : placedAt(to)];
  });
  setPoints("Nudge", moved, `nudge ${pane.sheet.id} ${objectIndex(pane)} ${state.tool} ${chosen.map(([id]) => id)}`);
  if (!whole) afterEdit(pane);
}

export const selectedGuesses = () => selection().filter((id) => isGuess(pointsOf(activePane())[id]));
const selectedPoints = () => selection().filter((id) => pointsOf(activePane())[id]);

export function pinSelected() {
  const points = pointsOf(activePane());
  setPoints(
    "Pin",
    selectedGuesses().map((id) => [id, confirmed(points[id])]),
  );
  afterEdit(activePane());
}

// A landmark that has only just been clicked into being goes with its point, or it would be open on every image.
// If another image may have marks for it, it is only removed, and can be restored.
function draftsGoing(ids) {
  const [pane, { content }] = [activePane(), state.list];
  const isOnAnotherObject = (id) =>
    objectsOf(pane).some((each) => each !== objectOf(pane) && isSettled(each.points[id]));
  const gone = ids.filter(
    (id) => content.points.find((point) => point.id === id).draft === pane.sheet.id && !isOnAnotherObject(id),
  );
  if (!gone.length) return [];
  const mayBeUsed = state.queue.some(({ id }) => id !== pane.sheet.id && imageStatus(id) !== "unmarked");
  const points = content.points.map((point) => (gone.includes(point.id) ? { ...point, removed: true } : point));
  return [[state.list, mayBeUsed ? { ...content, points } : withoutLandmarks(content, gone)]];
}

export const deletable = () => (isDefining(activePane()) ? selection() : selectedPoints());

// While landmarks are being defined, an earlier one keeps its place for the next click. A second Delete removes it.
export function deleteSelected() {
  const [pane, ids] = [activePane(), deletable()];
  const staysOpen = (id) => isDefining(pane) && pointsOf(pane)[id] && id !== landmarkIds().at(-1);
  const entries = ids.map((id) => [id, undefined]);
  edit("Delete", [pointsChange(pane, entries), ...draftsGoing(ids.filter((id) => !staysOpen(id)))]);
}

export function toggleMissing() {
  const points = pointsOf(activePane());
  const restoring = selection().every((id) => points[id]?.state === "missing");
  const placing = selection().some((id) => !points[id]);
  setPoints(
    "Missing",
    selection().map((id) => [id, restoring ? undefined : { state: "missing" }]),
  );
  if (placing && openIds(activePane()).length) selectOpen();
}

function show(id) {
  const pane = activePane();
  select(id);
  if (hasPlace(pointsOf(pane)[id])) reveal(pane, pointsOf(pane)[id]);
}

export function stepSelection(direction) {
  const ids = landmarkIds();
  const here = ids.indexOf(selection().at(-1));
  show(ids.at(here < 0 ? Math.min(direction, 0) : (here + direction) % ids.length));
}

// Goes through the predicted points, from the least sure to the surest.
export function selectLeastSure() {
  const rings = located(pointsOf(activePane())).filter(([, point]) => point.state === "predicted");
  const ids = rings.sort(([, a], [, b]) => (a.confidence ?? 0) - (b.confidence ?? 0)).map(([id]) => id);
  if (!ids.length) return;
  show(ids[(ids.indexOf(selection().at(-1)) + 1) % ids.length]);
  update({ aiming: true });
}

// With the first acceptance, landmarks stop being drafts.
export function draftsSettling(content = state.list.content) {
  const points = content.points.map(({ draft, ...point }) => point);
  return content.points.some(({ draft }) => draft) ? [[state.list, { ...content, points }]] : [];
}

export async function accept() {
  const { sheet } = activePane();
  const marked = sheet.shown.objects.filter(({ points }) => located(points).length);
  if (!marked.length) return toast("There is nothing to accept. Mark the object, or choose No object or Skip.");
  const objects = marked.map((object) => accepted(object, landmarkIds()));
  const [going] = isDefining(activePane()) ? draftsGoing(openIds(activePane())) : [];
  if (state.learner.leader && !marked.some((object) => object.accepted)) {
    const points = marked.flatMap((object) => located(object.points));
    const moved = points.filter(([, point]) => point.state === "placed").length;
    state.corrections.set(sheet.id, { moved, all: points.length });
  }
  edit("Accept", [[sheet, withObjects(sheet.shown, objects)], ...draftsSettling(going?.[1])]);
  const open = objects.flatMap(({ points }) => landmarkIds().filter((id) => !points[id])).length;
  if (open) toast(`Accepted with ${counted(open, "point")} still open.`);
  await openNextToMark();
}

export function takeBack() {
  const { sheet } = activePane();
  edit("Take back", [[sheet, withObjects(sheet.shown, sheet.shown.objects.map(unaccepted))]]);
}

export async function toggleEmpty() {
  const { sheet } = activePane();
  if (sheet.content.empty) {
    edit("No object", [[sheet, withObjects(sheet.content, [])]]);
    return fillBlanks(activePane());
  }
  if (sheet.shown.objects.some(({ points }) => located(points).some(([, point]) => !isGuess(point)))) {
    return toast("This image has marks. Remove its objects first, or skip it.");
  }
  edit("No object", [[sheet, { ...withObjects(sheet.content, []), empty: true }]]);
  select();
  await openNextToMark();
}

export function toggleSkipped(sheet) {
  const { skipped, ...marks } = sheet.shown;
  edit("Skip", [[sheet, skipped ? marks : { ...marks, skipped: true }]]);
}

export async function skip() {
  const { sheet } = activePane();
  toggleSkipped(sheet);
  if (sheet.content.skipped) await openNextToMark();
}

// The model looks for an object under the click. If it sees none, the click is the object's first landmark.
export function addObject(position) {
  const pane = activePane();
  const [{ sheet }, like, [first]] = [pane, pointsOf(pane), landmarkIds()];
  const others = objectsOf(pane).filter(({ points }) => located(points).length);
  const click = { image: sheet.id, place: [position.x, position.y], others: others.map(({ points }) => points) };
  setTool("points");
  const use = (found) => {
    const object = found ?? { accepted: false, points: { [first]: placedAt(position) } };
    edit("Add an object", [[sheet, withObjects(sheet.shown, [...others, object])]]);
    if (pane.sheet !== sheet) return;
    pane.object = others.length;
    selectOpen();
    if (found || !state.refit) return;
    const from = like[first];
    const shifted = ({ x, y }) => placedAt({ x: x + position.x - from.x, y: y + position.y - from.y });
    const start = hasPlace(from) ? located(like).map(([id, point]) => [id, shifted(point)]) : [];
    refit(pane, { start: Object.fromEntries(start) });
  };
  return ask(sheet, () => post("find_at", { ...click, guide: guideFor(pane) }).catch(() => null), use);
}

export function removeObject() {
  const pane = activePane();
  const rest = withObjects(pane.sheet.shown, objectsOf(pane).toSpliced(objectIndex(pane), 1));
  const worked = isWorkedOn(objectsOf(pane)[objectIndex(pane)]);
  edit("Remove the object", [[pane.sheet, rest], ...draftsGoing(isDefining(pane) ? landmarkIds() : [])]);
  selectOpen();
  if (worked) toast("The object is removed. Undo brings it back.");
}

export function nextObject() {
  const pane = activePane();
  pane.object = (objectIndex(pane) + 1) % Math.max(1, objectsOf(pane).length);
  selectOpen();
}
