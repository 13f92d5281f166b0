// The export dialog. It says what an export will lack before anything is written.

import { post } from "./api.js";
import { byId, element } from "./dom.js";
import { allSaved } from "./saving.js";
import { imageStatus, state, update } from "./state.js";

const asked = {};

const paragraphs = (lines) => lines.map((line) => element("p", {}, line));
const choice = () =>
  state.view.proofreading
    ? { format: byId("track-format").value, tracks: state.view.tracks }
    : { format: byId("format").value, unchecked: byId("unchecked").checked };

function report(className, ...lines) {
  byId("export-result").replaceChildren(...paragraphs(lines));
  byId("export-result").className = className;
}

// A button waits for its cautions, so that nothing is written unwarned.
async function caution(what, question) {
  const [button, list] = [byId(`export-${what}`), byId(`${what}-cautions`)];
  asked[what] = question;
  button.disabled = true;
  list.replaceChildren();
  const [lines, isPossible] = await allSaved()
    .then(() => post("cautions", question))
    .then(
      (lines) => [lines, true],
      (error) => [[error.message], false],
    );
  if (asked[what] !== question) return;
  list.replaceChildren(...paragraphs(lines));
  button.disabled = !isPossible;
}

async function write(button, content) {
  button.disabled = true;
  report("", "Working…");
  try {
    const { summary, file, notes } = await post("export", content);
    report("written", summary, element("code", {}, file), ...notes);
  } catch (error) {
    report("failed", error.message);
  }
  button.disabled = false;
}

export function showExport() {
  report("");
  update({ congratulating: false });
  byId("including").hidden = !state.queue.some(({ id }) => ["unchecked", "started"].includes(imageStatus(id)));
  byId("export-marks").textContent = state.view.proofreading ? "Export tracks" : "Export marks";
  byId("export").showModal();
  return Promise.all([caution("marks", choice()), state.view.proofreading || caution("model", { format: "model" })]);
}

// `origin` is the imported file that can be copied with the changes, if there is one.
export function mountExport(formats, trackFormats, origin) {
  const option = ({ name, title }) => element("option", { value: name }, title);
  const copy = origin ? [{ name: "copy", title: `A copy of ${origin.name} with my changes` }] : [];
  byId("format").append(...[...copy, ...formats].map(option));
  byId("track-format").append(...trackFormats.map(option));
  for (const id of ["format", "track-format", "unchecked"])
    byId(id).onchange = () => (report(""), caution("marks", choice()));
  byId("export-marks").onclick = ({ target }) => write(target, choice());
  byId("export-model").onclick = ({ target }) => write(target, { format: "model" });
}
