// The end of the work: accepting all that remains, and what to do next.

import { post } from "./api.js";
import { byId, counted, setText } from "./dom.js";
import { edit, received } from "./edits.js";
import { accepted, withObjects } from "./marks.js";
import { allSaved } from "./saving.js";
import { imageStatus, isToDo, landmarkIds, onChange, state, update } from "./state.js";

const SHEETS_AT_ONCE = 500;

const isWhole = ({ points, doubtful }) => !doubtful && landmarkIds().every((id) => points[id]);
const canBeAccepted = ({ shown }) => shown.objects.length > 0 && shown.objects.every(isWhole);
const unchecked = (point) => ({ ...point, state: "unchecked" });

async function remainingSheets() {
  await allSaved();
  const [ids, sheets] = [state.queue.filter(isToDo).map(({ id }) => id), []];
  for (let first = 0; first < ids.length; first += SHEETS_AT_ONCE) {
    for (const answer of await post("sheets", ids.slice(first, first + SHEETS_AT_ONCE))) sheets.push(received(answer));
  }
  return sheets.filter(({ id }) => isToDo(state.images.get(id)));
}

// One edit, so one Undo takes it back. Its points are exported as unchecked, and never trained on.
export async function offerToAcceptRest() {
  const [dialog, button] = [byId("rest"), byId("rest-accept")];
  button.disabled = true;
  setText(byId("rest-text"), "Counting…");
  setText(byId("rest-left"), "");
  dialog.showModal();
  const sheets = await remainingSheets();
  const ready = sheets.filter(canBeAccepted);
  const left = sheets.length - ready.length;
  const why = state.learner.unpredicted
    ? "not predicted yet, doubtful or incomplete"
    : "doubtful, incomplete or with nothing found";
  setText(byId("rest-text"), `${counted(ready.length, "image")} will be accepted as predicted.`);
  setText(byId("rest-left"), left ? `${counted(left, "image")} will stay for you to look at: ${why}.` : "");
  button.disabled = !ready.length;
  button.onclick = () => {
    const acceptAll = ({ shown }) =>
      withObjects(
        shown,
        shown.objects.map((each) => accepted(each, landmarkIds(), unchecked)),
      );
    edit(
      "Accept the rest",
      ready.map((sheet) => [sheet, acceptAll(sheet)]),
    );
    dialog.close();
    update({ congratulating: !left });
  };
}

function summary() {
  const count = (status) => state.queue.filter(({ id }) => imageStatus(id) === status).length;
  const parts = { done: "checked", unchecked: "accepted unchecked", skipped: "skipped" };
  const counts = Object.entries(parts).filter(([status]) => count(status));
  return `${counts.map(([status, words]) => `${count(status).toLocaleString("en")} ${words}`).join(", ")}.`;
}

export function mountFinishing(folder) {
  for (const node of document.querySelectorAll("#finished .where")) node.textContent = folder;
  byId("finished-close").onclick = () => update({ congratulating: false });
  byId("what-next").onclick = () => update({ congratulating: true });
  onChange(() => {
    byId("what-next").hidden = state.queue.some(isToDo);
    byId("finished").hidden = !state.congratulating;
    if (state.congratulating) setText(byId("finished-text"), summary());
  });
}
