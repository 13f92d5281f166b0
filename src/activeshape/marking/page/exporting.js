// The export dialog. Each export goes to a new folder inside the project, so nothing is ever overwritten.

import { post } from "./api.js";
import { byId, element } from "./dom.js";
import { allSaved } from "./saving.js";

function report(className, ...lines) {
  byId("export-result").replaceChildren(...lines.map((line) => element("p", {}, line)));
  byId("export-result").className = className;
}

async function write(button, path, content) {
  button.disabled = true;
  report("", "Working…");
  try {
    await allSaved();
    const { summary, file, notes } = await post(path, content);
    report("written", summary, element("code", {}, file), ...notes);
  } catch (error) {
    report("failed", error.message);
  }
  button.disabled = false;
}

export function showExport() {
  report("");
  byId("export").showModal();
}

export function mountExport(formats) {
  byId("format").append(...formats.map(({ name, title }) => element("option", { value: name }, title)));
  byId("export-marks").onclick = ({ target }) => write(target, "export", { format: byId("format").value });
  byId("export-model").onclick = ({ target }) => write(target, "model", {});
}
