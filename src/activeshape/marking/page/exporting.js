// The export dialog. It says what an export will lack before anything is written.

import { post } from "./api.js";
import { byId, element, setText } from "./dom.js";
import { allSaved } from "./saving.js";
import { update } from "./state.js";

let asked;

const paragraphs = (lines) => lines.map((line) => element("p", {}, line));
const choice = () => ({ format: byId("format").value, replace: byId("replace").checked });

function report(className, ...lines) {
  byId("export-result").replaceChildren(...paragraphs(lines));
  byId("export-result").className = className;
}

// The buttons wait for the cautions, so that nothing is written unwarned.
async function caution() {
  const [question, buttons] = [(asked = choice()), [byId("export-marks"), byId("export-model")]];
  byId("format").disabled = question.replace;
  setText(byId("export-marks"), question.replace ? "Replace the file" : "Export marks");
  for (const button of buttons) button.disabled = true;
  try {
    await allSaved();
    const answers = await Promise.all([question, { format: "model" }].map((each) => post("cautions", each)));
    if (asked !== question) return;
    ["marks-cautions", "model-cautions"].forEach((id, index) =>
      byId(id).replaceChildren(...paragraphs(answers[index])),
    );
    for (const button of buttons) button.disabled = false;
  } catch (error) {
    report("failed", error.message);
  }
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
  byId("export").showModal();
  return caution();
}

// `origin` is the name and format of the imported file that an export can replace, if there is one.
export function mountExport(formats, origin) {
  byId("format").append(...formats.map(({ name, title }) => element("option", { value: name }, title)));
  byId("replacing").hidden = !origin;
  if (origin) {
    setText(byId("origin"), origin.name);
    byId("format").value = origin.format;
  }
  byId("format").onchange = caution;
  byId("replace").onchange = () => {
    byId("format").value = origin.format;
    caution();
  };
  byId("export-marks").onclick = ({ target }) => write(target, choice());
  byId("export-model").onclick = ({ target }) => write(target, { format: "model" });
}
