// What a person does to the landmarks themselves: add, name, remove, join and pair them.

import { post } from "./api.js";
import { toast } from "./dom.js";
import { placedAt, setPoints } from "./editing.js";
import { remember } from "./history.js";
import { afterEdit } from "./predictions.js";
import { saveLandmarks } from "./saving.js";
import { activePane, landmarkIds, located, pointsOf, select, state } from "./state.js";

function replace(parts) {
  state.landmarks = { ...state.landmarks, ...parts };
  saveLandmarks();
}

function commit(parts) {
  remember({ landmarks: true });
  replace(parts);
}

const isTaken = (name) => state.landmarks.points.some((point) => point.name === name);

function freeName(stem, number) {
  while (isTaken(`${stem}${number}`)) number += 1;
  return `${stem}${number}`;
}

export function addLandmark(position) {
  const { points } = state.landmarks;
  const id = crypto.randomUUID().slice(0, 8);
  setPoints([[id, placedAt(position)]], { landmarks: true });
  replace({ points: [...points, { id, name: freeName("point_", points.length), partner: null }] });
  select(id);
  afterEdit(activePane());
}

export function rename(id, text) {
  const name = text.trim().replace(/\s+/g, " ");
  if (!name || state.landmarks.points.some((point) => point.id === id && point.name === name)) return;
  if (isTaken(name)) return toast(`Another landmark is named ${name}.`, "error");
  if (/\p{C}/u.test(name)) return toast("A name can hold only printable characters.", "error");
  commit({ points: state.landmarks.points.map((point) => (point.id === id ? { ...point, name } : point)) });
}

export const isClosed = (contour) => contour[0] === contour.at(-1);

export function removeLandmarks() {
  if (!state.selection.length) return toast("Select the landmarks to remove.");
  const stays = (id) => !state.selection.includes(id);
  const points = state.landmarks.points
    .filter(({ id }) => stays(id))
    .map((point) => (stays(point.partner) ? point : { ...point, partner: null }));
  const contours = state.landmarks.contours.map((contour) => {
    const members = [...new Set(contour.filter(stays))];
    return isClosed(contour) && members.length > 2 ? [...members, members[0]] : members;
  });
  commit({ points, contours: contours.filter((contour) => contour.length > 1) });
  select();
  toast("Removed. Its marks are kept, so it can be restored.");
}

export function restoreLandmark({ id, name, index }) {
  const point = { id, name: isTaken(name) ? freeName(`${name}_`, 2) : name, partner: null };
  commit({ points: state.landmarks.points.toSpliced(index, 0, point) });
  select(id);
}

// The same selection goes from no contour to an open one, to a closed one, and back to none.
export function join() {
  const chosen = state.selection;
  if (chosen.length < 2) return toast("Shift-click two points or more, in order, then join them.");
  const same = (contour) => new Set(contour).size === chosen.length && chosen.every((id) => contour.includes(id));
  const existing = state.landmarks.contours.find(same);
  const others = state.landmarks.contours.filter((contour) => contour !== existing);
  if (!existing) commit({ contours: [...others, [...chosen]] });
  else if (!isClosed(existing) && chosen.length > 2) commit({ contours: [...others, [...existing, existing[0]]] });
  else commit({ contours: others });
}

// Two points become partners, and one alone its own partner on the midline. Doing it again parts them.
export function pair() {
  const [first, second = first, third] = state.selection;
  if (first === undefined || third) return toast("Select two mirror partners, or one point on the midline.");
  const parting = state.landmarks.points.find(({ id }) => id === first).partner === second;
  const partnerOf = ({ id, partner }) => {
    if (id === first || id === second) return parting ? null : id === first ? second : first;
    return partner === first || partner === second ? null : partner;
  };
  commit({ points: state.landmarks.points.map((point) => ({ ...point, partner: partnerOf(point) })) });
}

export async function pairAll() {
  const [ids, shape] = [landmarkIds(), located(pointsOf(activePane()))];
  if (!ids.length || shape.length < ids.length) return toast("Place every point on this image first.");
  const { partners } = await post("mirror", { points: Object.fromEntries(shape) });
  if (!partners) return toast("This shape does not look symmetric. Pair its points by hand if it is.");
  commit({ points: state.landmarks.points.map((point) => ({ ...point, partner: partners[point.id] ?? null })) });
}
