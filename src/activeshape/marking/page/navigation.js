// Which image each pane shows.

import { post } from "./api.js";
import { toast } from "./dom.js";
import { history, received, travel } from "./edits.js";
import { loadPicture } from "./pictures.js";
import { guideFor } from "./predictions.js";
import { revisit } from "./proofreading.js";
import { setView } from "./settings.js";
import { activePane, changed, isToDo, openIds, select, setTool, shownPanes, state, update } from "./state.js";
import { frame } from "./viewport.js";

const seen = new Set(); // in order of doubt, the least sure image must not come up again until the others have

export function sortQueue() {
  const images = [...state.images.values()];
  const sureness = new Map(images.map((image) => [image, isToDo(image) ? (image.score ?? 2) : 3]));
  update({ queue: state.view.order === "doubt" ? images.sort((a, b) => sureness.get(a) - sureness.get(b)) : images });
}

export function setOrder(order) {
  seen.clear();
  seen.add(activePane().wanted);
  const heard = setView({ order });
  sortQueue();
  return heard;
}

// The picture and its predictions appear together. With `asItWas`, a sheet keeps the predictions that it has.
export async function open(id, { pane = activePane(), object = 0, asItWas = false } = {}) {
  const holder = shownPanes().find((other) => other !== pane && other.wanted === id);
  if (holder) return activate(holder);
  Object.assign(pane, { wanted: id, peek: null });
  seen.add(id);
  update({ congratulating: false });
  const [answer, picture] = await Promise.allSettled([
    post("open", { image: id, guide: guideFor(pane) }),
    loadPicture(id),
  ]);
  if (pane.wanted !== id) return;
  const sheet = answer.value ? received(answer.value, asItWas) : state.sheets.get(id);
  if (!sheet) {
    pane.wanted = pane.sheet?.id;
    changed();
    throw answer.reason;
  }
  Object.assign(pane, { sheet, object, picture: picture.value, problem: picture.reason ?? null });
  if (pane === activePane()) {
    setView({ image: id });
    if (state.tool !== "shape") setTool("points");
    selectOpen();
  }
  frame(pane);
  changed();
  prepare(nextToMark());
}

function prepare(image) {
  if (!image) return;
  loadPicture(image.id);
  post("open", { image: image.id }).catch(() => {}); // opening it will tell what is wrong
}

// Selects the first landmark that has no point, so that the next click places it.
export const selectOpen = () => select(openIds(activePane())[0]);

export function activate(pane) {
  if (pane !== activePane()) update({ active: state.panes.indexOf(pane), rulerStart: null, aiming: false });
}

const isHidden = ({ id }) => shownPanes().every(({ wanted }) => wanted !== id);

// The images that no pane shows, in the order of the queue, going round from the active one.
function onward(direction = 1) {
  const queue = direction > 0 ? state.queue : state.queue.toReversed();
  const here = queue.findIndex(({ id }) => id === activePane().wanted);
  return [...queue.slice(here + 1), ...queue.slice(0, here + 1)].filter(isHidden);
}

function nextToMark() {
  const isNew = (image) => !seen.has(image.id) && isToDo(image) && isHidden(image);
  return (state.view.order === "doubt" && state.queue.find(isNew)) || onward().find(isToDo);
}

export async function step(direction) {
  const [image] = onward(direction);
  if (image) await open(image.id);
}

export async function openNextToMark() {
  const other = shownPanes().find(
    (pane) => pane !== activePane() && pane.sheet && isToDo(state.images.get(pane.sheet.id)),
  );
  const image = nextToMark();
  if (image) await open(image.id);
  else if (other) activate(other);
  else if (state.queue.some(isToDo)) toast("This is the only image that is not done.");
  else update({ congratulating: true });
}

export async function togglePair() {
  const second = state.panes[1 - state.active];
  const image = nextToMark() ?? onward()[0];
  if (!state.paired && !image) return toast("The folder has only one image.");
  Object.assign(second, { sheet: null, picture: null, problem: null, wanted: null });
  update({ paired: !state.paired });
  if (state.paired) await open(image.id, { pane: second });
}

export async function undoOrRedo(direction) {
  const [first] = history[direction].at(-1).versions.keys();
  const before = first.content;
  const { name } = travel(direction);
  toast(`${direction === "undo" ? "Undone" : "Redone"}: ${name}`);
  if (state.view.proofreading) return revisit(first, before);
  const onShow =
    !state.images.has(first.id) || state.view.review || shownPanes().some(({ wanted }) => wanted === first.id);
  return onShow ? undefined : open(first.id, { asItWas: true });
}
