// Which image each pane shows.

import { get } from "./api.js";
import { toast } from "./dom.js";
import { forget, travel } from "./history.js";
import { loadPicture } from "./pictures.js";
import { cancelPredictions, prefill } from "./predictions.js";
import { isUnsaved } from "./saving.js";
import { setSetting } from "./settings.js";
import { activePane, changed, isSettled, landmarkIds, pointsOf, select, shownPanes, state } from "./state.js";
import { frame } from "./viewport.js";

const byName = new Intl.Collator("en", { numeric: true }).compare;

export function sortQueue() {
  const sureness = (image) => (image.status === "done" ? 3 : (image.score ?? 2));
  state.alphabetical ??= [...state.images.values()].sort((a, b) => byName(a.name, b.name));
  state.queue = [...state.alphabetical];
  if (state.settings.order === "doubt") state.queue.sort((a, b) => sureness(a) - sureness(b));
  changed();
}

async function loadSheet(id) {
  const { revision, marks } = await get(`images/${id}/marks`);
  if (!state.sheets.has(id)) state.sheets.set(id, { id, revision, marks, provisional: false });
  const sheet = state.sheets.get(id);
  if (revision > sheet.revision && !isUnsaved(sheet)) {
    Object.assign(sheet, { revision, marks, provisional: false });
    forget();
  }
  return sheet;
}

export async function open(id, pane = activePane()) {
  const holder = shownPanes().find((other) => other !== pane && other.wanted === id);
  if (holder) return activate(holder);
  pane.wanted = id;
  changed();
  const [sheet, picture] = await Promise.allSettled([loadSheet(id), loadPicture(id)]);
  if (pane.wanted !== id) return;
  if (sheet.reason) {
    pane.wanted = pane.sheet?.id;
    changed();
    throw sheet.reason;
  }
  Object.assign(pane, {
    sheet: sheet.value,
    object: 0,
    picture: picture.value,
    problem: picture.reason?.message ?? "",
  });
  if (pane === activePane()) {
    setSetting("image", id);
    selectOpen();
  }
  frame(pane);
  changed();
  await fill(pane);
  const upcoming = nextToMark();
  if (upcoming) loadPicture(upcoming.id);
}

export async function fill(pane) {
  const { sheet } = pane;
  const { selection } = state;
  const before = pointsOf(pane);
  await prefill(pane);
  if (pane.sheet !== sheet || pointsOf(pane) === before || state.dragging) return;
  if (!pane.steered && !Object.values(before).some(isSettled)) frame(pane);
  const waitingForClick = selection === state.selection && selection.length === 1 && !before[selection[0]];
  if (pane === activePane() && waitingForClick) selectOpen();
}

// Selects the first landmark that has no point, so that the next click places it.
export function selectOpen() {
  const points = pointsOf(activePane());
  select(landmarkIds().find((id) => !points[id]));
}

export function activate(pane) {
  state.active = state.panes.indexOf(pane);
  changed();
}

// The images that no pane shows, in the order of the queue, going round from the active one.
function onward(direction = 1) {
  const queue = direction > 0 ? state.queue : [...state.queue].reverse();
  const here = queue.findIndex(({ id }) => id === activePane().wanted);
  const shown = shownPanes().map(({ wanted }) => wanted);
  return [...queue.slice(here + 1), ...queue.slice(0, here + 1)].filter(({ id }) => !shown.includes(id));
}

function nextToMark() {
  const shown = shownPanes().map(({ wanted }) => wanted);
  const candidates = state.settings.order === "doubt" ? state.queue : onward();
  return candidates.find(({ id, status, present }) => present && status !== "done" && !shown.includes(id));
}

export async function step(direction) {
  const [image] = onward(direction);
  if (image) await open(image.id);
}

export async function openNextToMark() {
  const image = nextToMark();
  if (image) await open(image.id);
  else toast("No other image is left to mark.");
}

export async function togglePair() {
  const second = state.panes[1 - state.active];
  const image = nextToMark() ?? onward()[0];
  if (!state.paired && !image) return toast("The folder has only one image.");
  Object.assign(second, { sheet: null, picture: null, wanted: null });
  state.paired = !state.paired;
  changed();
  if (state.paired) await open(image.id, second);
}

export async function undoOrRedo(direction) {
  cancelPredictions();
  const [sheet] = travel(direction);
  state.selection = state.selection.filter((id) => landmarkIds().includes(id));
  for (const pane of shownPanes()) keepObjectInRange(pane);
  changed();
  if (sheet && !shownPanes().some((pane) => pane.sheet === sheet)) await open(sheet.id);
}

export function keepObjectInRange(pane) {
  pane.object = Math.max(0, Math.min(pane.object, (pane.sheet?.marks.objects.length ?? 0) - 1));
}
