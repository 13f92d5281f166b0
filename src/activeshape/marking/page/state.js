// All that the page knows, and what follows from it.
//
// The project is a set of documents: the list of landmarks, a sheet of marks for each image, and the changes to the
// tracks of each video. A document has
//   content   what a person has made of it, which is never changed in place
//   shown     the content with the latest predictions: what is drawn, and what the next edit starts from
//   stored    the content that the server last confirmed, at `revision`
//   turn      a count of its edits, by which a late prediction is known
// Only edits.js sets `content` and `shown`, and only saving.js says what is stored. Whether the work is saved, an
// image is done, or a click adds a landmark is nowhere kept: it is worked out from the documents.

import { hasPlace, isFinished, statusOf, withoutRemoved } from "./marks.js";

export const documentOf = (id, revision, content) => ({
  id,
  revision,
  content,
  shown: content,
  stored: content,
  turn: 0,
});

export const state = {
  list: documentOf("landmarks", 0, { points: [], contours: [] }),
  sheets: new Map(), // image id -> document, for the images that have been looked at
  images: new Map(), // id -> { id, name, present, score, status: as the server last gave it }, in order of name
  frames: new Map(), // "number video" -> image id, for the images that are frames
  about: new Map(), // id of a video's tracks -> what is known of them
  tracks: new Map(), // the same id -> document, for those that have been looked at
  queue: [], // the images in the order of work
  view: {}, // contrast, order, framing, review and the last image: kept in the project
  learner: { covered: [], history: [] },
  corrections: new Map(), // image id -> how many of its points were moved before it was accepted, the latest last
  panes: [0, 1].map(() => ({ sheet: null, object: 0, picture: null, problem: "", view: null, cursor: null })),
  active: 0,
  paired: false,
  selected: [], // landmark ids, in the order of choosing
  aiming: false, // whether a click anywhere moves the selected ring
  tool: "points", // or "shape"; or "add", "object" or "ruler", which last for one use
  rulerStart: null,
  rulerEnd: null,
  dragging: false,
  picking: false, // whether more frames are being looked for
  congratulating: false,
  refit: true,
  names: false,
  magnifier: true,
  bare: false,
};

const painters = [];
let scheduled = false;

export const onChange = (painter) => painters.push(painter);

export function changed() {
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    for (const painter of painters) painter();
  });
}

export function update(changes) {
  Object.assign(state, changes);
  changed();
}

// Takes the server's list of all images.
export function listImages(rows) {
  const images = rows.map(([id, name, status, present, video, frame]) => {
    if (video) state.frames.set(`${frame} ${video}`, id);
    return [id, { ...state.images.get(id), id, name, status, present, video, frame }];
  });
  state.images = new Map(images);
}

export const setTool = (tool) => update({ tool, rulerStart: null });
export const select = (...ids) => update({ selected: ids.filter((id) => id !== undefined), aiming: false });

export function extendSelection(id) {
  const others = selection().filter((chosen) => chosen !== id);
  select(...others, others.length === selection().length ? id : undefined);
}

function memoised(compute) {
  const results = new WeakMap();
  return (key) => (results.has(key) || results.set(key, compute(key)), results.get(key));
}

const live = memoised(withoutRemoved);
export const landmarks = () => live(state.list.content);
export const landmarkIds = () => landmarks().ids;
export const nameOf = (id) => landmarks().points.find((point) => point.id === id)?.name;
export const selection = () => state.selected.filter((id) => landmarkIds().includes(id));

const statusUnder = memoised((ids) => memoised((marks) => statusOf(marks, ids)));
export function imageStatus(id) {
  const sheet = state.sheets.get(id);
  return sheet ? statusUnder(landmarkIds())(sheet.content) : state.images.get(id).status;
}
export const isToDo = ({ id, present }) => present && !isFinished(imageStatus(id));

export const activePane = () => state.panes[state.active];
export const shownPanes = () => (state.paired ? state.panes : [activePane()]);
export const otherPane = (pane) => shownPanes().find((other) => other !== pane && other.picture);
export const objectsOf = (pane) => pane.sheet?.shown.objects ?? [];
export const objectIndex = (pane) => Math.max(0, Math.min(pane.object, objectsOf(pane).length - 1));
export const objectOf = (pane) => objectsOf(pane)[objectIndex(pane)];
export const pointsOf = (pane) => objectOf(pane)?.points ?? {};
export const openIds = (pane) => landmarkIds().filter((id) => !pointsOf(pane)[id]);

// Whether a person has said that the image has no object, or is to be skipped.
export const isSetAside = ({ sheet }) => Boolean(sheet?.content.empty || sheet?.content.skipped);

// [id, point] for each landmark that has a place on this object.
export const located = (points) =>
  landmarkIds()
    .map((id) => [id, points[id]])
    .filter(([, point]) => hasPlace(point));

// Until an image is accepted, clicks on the image that has the first landmark go on defining more, while it has one object.
export function isDefining(pane) {
  const { points } = landmarks();
  const isFirstImage = !points.length || points[0].draft === pane.sheet?.id;
  return points.every(({ draft }) => draft) && isFirstImage && objectsOf(pane).length < 2;
}

// The landmark that a click anywhere on the image places, if any.
export function aimedId(pane) {
  const [points, chosen] = [pointsOf(pane), selection()];
  if (chosen.length > 1) return undefined;
  const point = points[chosen[0]];
  if (chosen.length && !hasPlace(point) && point?.state !== "missing") return chosen[0];
  if (state.aiming && point?.state === "predicted") return chosen[0];
  const byHand = !objectOf(pane)?.accepted && landmarkIds().every((id) => points[id]?.state !== "predicted");
  return byHand ? openIds(pane)[0] : undefined;
}
