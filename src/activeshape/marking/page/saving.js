// Sends edits to the server in order. Nothing counts as saved until the server says that it is on the disk.

import { get, post } from "./api.js";
import { byId, setText } from "./dom.js";
import { changed, state } from "./state.js";

const RETRY_MILLISECONDS = 3000;
const LANDMARKS = "landmarks";
const waiting = new Set(); // sheets, and LANDMARKS
let sending = [];
let failure = null;
let retryTimer;

export const isUnsaved = (item) => waiting.has(item) || sending.includes(item);
const anyUnsaved = () => waiting.size > 0 || sending.length > 0;

export function saveSheet(sheet) {
  sheet.provisional = false;
  enqueue(sheet);
}

export const saveLandmarks = () => enqueue(LANDMARKS);

function enqueue(item) {
  waiting.add(item);
  show();
  changed();
  queueMicrotask(send); // what one action changes is then saved in one transaction
}

async function send() {
  if (sending.length || !waiting.size || failure?.status === 409) return;
  clearTimeout(retryTimer);
  sending = [...waiting];
  waiting.clear();
  const landmarks = sending.includes(LANDMARKS) ? { ...state.landmarks, revision: state.landmarksRevision } : null;
  const sheets = sending.filter((item) => item !== LANDMARKS);
  try {
    const edits = sheets.map(({ id, revision, marks }) => ({ image: id, revision, marks }));
    acknowledge(await post("save", { landmarks, sheets: edits }), sheets);
    failure = null;
  } catch (error) {
    failure = error;
    for (const item of sending) waiting.add(item);
    retryTimer = setTimeout(send, RETRY_MILLISECONDS);
  }
  sending = [];
  show();
  changed();
  if (!failure) send();
}

function acknowledge({ landmarks, revisions, statuses }, sheets) {
  sheets.forEach((sheet, index) => (sheet.revision = revisions[index]));
  if (landmarks) {
    state.landmarksRevision = landmarks.revision;
    state.landmarks = { ...state.landmarks, removed: landmarks.removed };
  }
  for (const [id, status] of statuses) if (state.images.has(id)) state.images.get(id).status = status;
}

export async function allSaved() {
  while (anyUnsaved()) {
    if (failure) throw new Error("Some edits are not saved yet.");
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
}

// Settles a conflict: each waiting edit either replaces the stored version, or is replaced by it.
export async function resolveConflict(keepMine) {
  const ours = [...waiting];
  const theirs = await Promise.all(ours.map((item) => get(item === LANDMARKS ? item : `images/${item.id}/marks`)));
  ours.forEach((item, index) => {
    const stored = theirs[index];
    const overtaken = stored.revision !== (item === LANDMARKS ? state.landmarksRevision : item.revision);
    if (item === LANDMARKS) state.landmarksRevision = stored.revision;
    else item.revision = stored.revision;
    if (keepMine || !overtaken) return;
    if (item === LANDMARKS) state.landmarks = stored;
    else item.marks = stored.marks;
  });
  failure = null;
  show();
  changed();
  await send();
}

function show() {
  const kind = failure ? "failed" : anyUnsaved() ? "saving" : "saved";
  byId("saving").className = kind;
  setText(byId("saving"), { failed: "Not saved", saving: "Saving…", saved: "Saved" }[kind]);
  byId("banner").hidden = !failure;
  if (!failure) return;
  setText(byId("banner-text"), `Your last edits are not saved. ${failure.message}`);
  byId("retry").hidden = failure.status === 409;
  byId("conflict").hidden = failure.status !== 409;
}

byId("retry").onclick = send;
addEventListener("beforeunload", (event) => anyUnsaved() && event.preventDefault());
