// The export dialog. It says what an export will lack before anything is written.

import { post } from "./api.js";
import { byId, element } from "./dom.js";
import { allSaved } from "./saving.js";
import { imageStatus, state, update } from "./state.js";

const asked = {};

const paragraphs = (lines) => lines.map((line) => element("p", {}, line));
const choice = () => ({ format: byId("format").value, unchecked: byId("unchecked").checked });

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
  byId("export").showModal();
  return Promise.all([caution("marks", choice()), caution("model", { format: "model" })]);
}

// `origin` is the imported file that can be copied with the changes, if there is one.
export function mountExport(formats, origin) {
  const copy = origin ? [{ name: "copy", title: `A copy of ${origin.name} with my changes` }] : [];
  byId("format").append(...[...copy, ...formats].map(({ name, title }) => element("option", { value: name }, title)));
  byId("format").onchange = byId("unchecked").onchange = () => (report(""), caution("marks", choice()));
  byId("export-marks").onclick = ({ target }) => write(target, choice());
  byId("export-model").onclick = ({ target }) => write(target, { format: "model" });
}
