// The list of landmarks, with the state of each on the active object.

import { post } from "./api.js";
import { byId, counted, element, setText } from "./dom.js";
import { toneOf } from "./painting.js";
import { allSaved } from "./saving.js";
import { activePane, extendSelection, landmarkIds, onChange, pointsOf, select, state } from "./state.js";
import { isClosed, rename, restoreLandmark } from "./structure.js";

const list = byId("landmarks");
let built = {};
let followed;

function choose(id, event) {
  const ids = landmarkIds();
  const [from, to] = [ids.indexOf(state.selection[0]), ids.indexOf(id)];
  if (event.ctrlKey || event.metaKey) extendSelection(id);
  else if (event.shiftKey && from >= 0)
    select(...(from < to ? ids.slice(from, to + 1) : ids.slice(to, from + 1).reverse()));
  else select(id);
  if (state.tool === "add" && !pointsOf(activePane())[id]) state.tool = "points";
}

export function startRenaming(id = state.selection.at(-1)) {
  paint();
  const index = landmarkIds().indexOf(id);
  const label = list.children[index]?.querySelector(".name");
  if (!label) return;
  const input = element("input", { value: label.textContent, maxLength: 100, ariaLabel: "Landmark name" });
  input.onblur = () => {
    input.onblur = null;
    input.replaceWith(label);
    rename(id, input.value);
  };
  input.onkeydown = (event) => {
    if (event.key === "Escape") input.value = "";
    if (!["Enter", "Escape", "Tab"].includes(event.key)) return;
    event.preventDefault();
    input.blur();
    const next = landmarkIds()[index + (event.shiftKey ? -1 : 1)];
    if (event.key === "Tab" && next) {
      select(next);
      startRenaming(next);
    }
  };
  label.replaceWith(input);
  input.select();
  input.focus();
}

function build({ points, contours }) {
  const numbers = new Map(points.map(({ id }, index) => [id, index]));
  const rows = points.map(({ id, name, partner }, index) => {
    const mirror = partner === null ? "" : partner === id ? "mid" : `↔ ${numbers.get(partner)}`;
    const cells = { index: `${index}`, mark: "", name, partner: mirror, note: "" };
    const spans = Object.entries(cells).map(([className, text]) => element("span", { className }, text));
    return element("div", { onclick: (event) => choose(id, event), ondblclick: () => startRenaming(id) }, ...spans);
  });
  list.replaceChildren(...rows);
  const chips = contours.map((contour) => {
    const text = `${isClosed(contour) ? "○" : "⌒"} ${numbers.get(contour[0])}–${numbers.get([...new Set(contour)].at(-1))}`;
    return element("button", { title: "Select this contour", onclick: () => select(...new Set(contour)) }, text);
  });
  byId("contours").replaceChildren(...chips);
  const unpaired = points.filter(({ partner }) => partner === null).length;
  const partly = unpaired > 0 && unpaired < points.length;
  setText(byId("pairing"), partly ? `Training mirrors once all are paired: ${counted(unpaired, "point")} to go.` : "");
  byId("start").hidden = points.length > 0;
}

function paint() {
  const { landmarks } = state;
  if (built.points !== landmarks.points || built.contours !== landmarks.contours) build(landmarks);
  if (built !== landmarks) {
    const removed = landmarks.removed.filter(({ id }) => !landmarkIds().includes(id));
    const button = (landmark) =>
      element("button", { onclick: () => restoreLandmark(landmark) }, `Restore ${landmark.name}`);
    byId("removed").replaceChildren(...removed.map(button));
  }
  built = landmarks;
  const points = pointsOf(activePane());
  landmarks.points.forEach(({ id }, index) => {
    const [row, point] = [list.children[index], points[id]];
    const rated = point?.state === "predicted" && point.confidence !== undefined;
    row.className = `row ${toneOf(point)}${state.selection.includes(id) ? " selected" : ""}`;
    setText(row.lastChild, rated ? `${Math.round(point.confidence * 100)}%` : (point?.state ?? "open"));
    if (id === state.selection.at(-1) && id !== followed) row.scrollIntoView({ block: "nearest" });
  });
  followed = state.selection.at(-1);
}

export function mountLandmarks(schemes) {
  const starts = [
    ["Faces, with the bundled model", { model: "face" }],
    ...schemes.map((name) => [name, { scheme: name }]),
  ];
  for (const [label, choice] of starts) {
    const onclick = async () => {
      await allSaved();
      await post("start", choice);
      location.reload();
    };
    byId("starts").append(element("button", { onclick }, label));
  }
  onChange(paint);
}
