// What a person does to the landmarks themselves: add, name, order, remove, join and pair them.

import { post } from "./api.js";
import { toast } from "./dom.js";
import { pointsChange } from "./editing.js";
import { edit } from "./edits.js";
import { isClosed, placedAt } from "./marks.js";
import { afterEdit } from "./predictions.js";
import { activePane, landmarkIds, landmarks, located, pointsOf, select, selection, setTool, state } from "./state.js";

const CURVE_POINT = /^curve\d+_\d+$/; // as a TPS file's are named. They must stay last to be written as curves.

const all = () => state.list.content.points;
const change = (parts) => [state.list, { ...state.list.content, ...parts }];
const commit = (name, parts) => edit(name, [change(parts)]);
const changing = (ids, fields) => all().map((point) => (ids.includes(point.id) ? { ...point, ...fields } : point));
const isTaken = (name, points = landmarks().points) => points.some((point) => point.name === name);

function freeName(stem, number) {
  while (isTaken(`${stem}${number}`, all())) number += 1;
  return `${stem}${number}`;
}

export function addLandmark(position) {
  const pane = activePane();
  const curves = all().findIndex(({ name }) => CURVE_POINT.test(name));
  const index = curves < 0 ? all().length : curves;
  const numbered =
    index > 0 &&
    all()
      .slice(0, index)
      .every(({ name }) => /^\d+$/.test(name));
  const id = crypto.randomUUID().slice(0, 8);
  const point = { id, name: freeName(numbered ? "" : "point_", index), draft: pane.sheet.id };
  const points = all().toSpliced(index, 0, point);
  edit("Add a landmark", [pointsChange(pane, [[id, placedAt(position)]]), change({ points })]);
  setTool("points");
  select(id);
  afterEdit(pane);
}

export function rename(id, text) {
  const name = text.trim().replace(/\s+/g, " ");
  if (!name || all().some((point) => point.id === id && point.name === name)) return;
  if (isTaken(name)) return toast(`Another landmark is named ${name}.`, "error");
  if (/\p{C}/u.test(name)) return toast("A name can hold only printable characters.", "error");
  commit("Rename", { points: changing([id], { name }) });
}

// Puts these landmarks, in their present order, before the one that is now at `index`, or last.
export function reorder(ids, index) {
  const anchor = landmarkIds()
    .slice(index)
    .find((id) => !ids.includes(id));
  const [moving, rest] = [true, false].map((wanted) => all().filter(({ id }) => ids.includes(id) === wanted));
  const points = rest.toSpliced(anchor ? rest.findIndex(({ id }) => id === anchor) : rest.length, 0, ...moving);
  const order = points.filter(({ removed }) => !removed).map(({ id }) => id);
  if (order.some((id, place) => id !== landmarkIds()[place])) commit("Reorder", { points });
}

export function shiftSelected(direction) {
  const places = selection().map((id) => landmarkIds().indexOf(id));
  reorder(selection(), direction < 0 ? Math.max(0, Math.min(...places) - 1) : Math.max(...places) + 2);
}

export function removeLandmarks() {
  commit("Remove a landmark", { points: changing(selection(), { removed: true }) });
  select();
  toast("Removed. Restore, under the list, brings it back with its marks.");
}

export function restoreLandmark({ id, name }) {
  commit("Restore", {
    points: changing([id], { removed: false, name: isTaken(name) ? freeName(`${name}_`, 2) : name }),
  });
  select(id);
}

// The same selection goes from no contour to an open one, to a closed one, and back to none.
export function join() {
  const chosen = selection();
  if (chosen.length < 2) return toast("Select two points or more, in order: Shift-click, or click their numbers.");
  const members = (contour) => new Set(contour.filter((id) => landmarkIds().includes(id)));
  const same = (contour) => members(contour).size === chosen.length && chosen.every((id) => contour.includes(id));
  const existing = state.list.content.contours.find(same);
  const others = state.list.content.contours.filter((contour) => contour !== existing);
  const closes = existing && !isClosed(existing) && chosen.length > 2;
  commit("Join", {
    contours: !existing ? [...others, chosen] : closes ? [...others, [...existing, existing[0]]] : others,
  });
}

// Gives landmarks new partners, or none. Whichever they had before are left with none.
function setPartners(name, partners) {
  const partnerOf = ({ id, partner }) =>
    partners.has(id) ? partners.get(id) : partners.has(partner) ? undefined : partner;
  commit(name, { points: all().map((point) => ({ ...point, partner: partnerOf(point) })) });
}

// Two points become partners, and one alone its own partner on the midline. Doing it again parts them.
export function pair() {
  const [first, second = first, third] = selection();
  if (first === undefined || third) return toast("Select two mirror partners, or one point on the midline.");
  const parting = all().find(({ id }) => id === first).partner === second;
  setPartners("Pair", new Map().set(first, parting ? undefined : second).set(second, parting ? undefined : first));
}

export function putRestOnMidline() {
  const unpaired = landmarks().points.filter(({ partner }) => !partner);
  setPartners("Put on the midline", new Map(unpaired.map(({ id }) => [id, id])));
}

export async function pairAll() {
  const [list, shape] = [state.list.content, located(pointsOf(activePane()))];
  if (!shape.length || shape.length < landmarkIds().length) return toast("Place every point on this image first.");
  const partners = await post("mirror", Object.fromEntries(shape));
  if (!partners) return toast("This shape does not look symmetric. Pair its points by hand if it is.");
  if (list === state.list.content) setPartners("Pair all", new Map(Object.entries(partners)));
}
