// Sends to the server whatever differs from what it has confirmed. Only its answer makes anything count as saved.

import { get, post } from "./api.js";
import { byId, setText } from "./dom.js";
import { changed, state } from "./state.js";

const RETRY_MILLISECONDS = 1500;
const SHEETS_AT_ONCE = 100;
const REFUSALS = [400, 404, 413]; // after these, the same request would fail again
let parcel = null; // document -> content. One that may have arrived is sent again as it was, before anything newer.
let sending = false;
let failure = null;
let retryTimer;

export const isUnsaved = (each) => each.content !== each.stored || Boolean(parcel?.has(each));
const unsaved = () => [state.list, ...state.tracks.values(), ...state.sheets.values()].filter(isUnsaved);
const isSheet = ({ id }) => typeof id === "number"; // the id of another document is its path
const inConflict = () => failure?.status === 409;

export function save() {
  show();
  queueMicrotask(send); // what one action changes is then saved in one transaction
}

function request() {
  const landmarks = parcel.has(state.list)
    ? { revision: state.list.revision, landmarks: parcel.get(state.list) }
    : null;
  const tracks = [...parcel].flatMap(([{ tracks, revision }, changes]) =>
    tracks ? { tracks, revision, changes } : [],
  );
  const sheets = [...parcel].filter(([each]) => isSheet(each));
  return { landmarks, tracks, sheets: sheets.map(([{ id, revision }, marks]) => ({ image: id, revision, marks })) };
}

function acknowledge({ landmarks, tracks, sheets, statuses = [] }) {
  const revisions = [...(parcel.has(state.list) ? [landmarks] : []), ...tracks, ...sheets];
  [...parcel].forEach(([each, stored], index) => Object.assign(each, { stored, revision: revisions[index] }));
  for (const [id, status] of statuses) if (state.images.has(id)) state.images.get(id).status = status;
}

async function send() {
  if (sending || inConflict() || state.dragging) return;
  clearTimeout(retryTimer);
  const waiting = unsaved().slice(0, SHEETS_AT_ONCE);
  if (!waiting.length) return;
  parcel ??= new Map(waiting.map((each) => [each, each.content]));
  sending = true;
  try {
    acknowledge(await post("save", request()));
    parcel = failure = null;
  } catch (error) {
    failure = error;
    if (REFUSALS.includes(error.status)) parcel = null;
    retryTimer = setTimeout(send, RETRY_MILLISECONDS);
  }
  sending = false;
  show();
  changed();
  if (!failure) send();
}

export async function allSaved() {
  while (unsaved().length) {
    if (failure) throw new Error("Some edits are not saved yet.");
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
}

// Settles a conflict. `settle` is given each waiting document that another tab has changed, and that tab's version.
export async function resolveConflict(settle) {
  const ours = unsaved();
  const theirs = await Promise.all(ours.map((each) => get(isSheet(each) ? `images/${each.id}/marks` : each.id)));
  ours.forEach((each, index) => {
    const { revision, marks, landmarks, changes } = theirs[index];
    if (revision === each.revision) return;
    Object.assign(each, { revision, stored: marks ?? landmarks ?? changes });
    settle?.(each, revision, each.stored);
  });
  parcel = failure = null;
  save();
}

function show() {
  const kind = !unsaved().length ? "saved" : failure ? "failed" : "saving";
  byId("saving").className = kind;
  setText(byId("saving"), { failed: "Not saved", saving: "Saving…", saved: "Saved" }[kind]);
  byId("banner").hidden = kind !== "failed";
  if (kind === "saved") failure = null;
  if (!failure) return;
  setText(byId("banner-text"), `Your last edits are not saved, but this tab keeps them. ${failure.message}`);
  byId("retry").hidden = inConflict();
  byId("conflict").hidden = !inConflict();
}

byId("retry").onclick = send;
addEventListener("beforeunload", (event) => unsaved().length && event.preventDefault());
