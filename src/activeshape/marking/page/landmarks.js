// The list of landmarks, with the state of each on the active object.

import { post } from "./api.js";
import { byId, clamp, counted, element, setText } from "./dom.js";
import { isClosed, isGuess } from "./marks.js";
import { toneOf } from "./painting.js";
import { setMode } from "./review.js";
import { allSaved } from "./saving.js";
import {
  activePane,
  extendSelection,
  landmarkIds,
  landmarks,
  onChange,
  pointsOf,
  select,
  selection,
  state,
} from "./state.js";
import { rename, reorder, restoreLandmark } from "./structure.js";

const DRAG_SLACK = 8;
const list = byId("landmarks");
let built;
let followed;

function choose(id, event) {
  const ids = landmarkIds();
  const [from, to] = [ids.indexOf(selection()[0]), ids.indexOf(id)];
  if (state.view.review) (select(id), setMode("landmark"));
  else if (event.ctrlKey || event.metaKey || event.target.matches(".index")) extendSelection(id);
  else if (event.shiftKey && from >= 0)
    select(...(from < to ? ids.slice(from, to + 1) : ids.slice(to, from + 1).reverse()));
  else select(id);
}

// A row is dragged to another place in the order, with the others that are selected if it is one of them.
function dragRow(id, press) {
  if (press.button !== 0 || press.target.matches("input")) return;
  const listening = new AbortController();
  let index;
  const mark = () =>
    [...list.children].forEach(
      (row, i) => (row.dataset.drop = i === index ? "before" : i + 1 === index ? "after" : ""),
    );
  const move = ({ clientY }) => {
    if (index === undefined && Math.abs(clientY - press.clientY) < DRAG_SLACK) return;
    const [{ top, height }, room] = [list.firstChild.getBoundingClientRect(), list.getBoundingClientRect()];
    index = clamp(Math.round((clientY - top) / height), 0, list.children.length);
    list.scrollTop += clientY - clamp(clientY, room.top, room.bottom);
    mark();
  };
  const drop = ({ type }) => {
    listening.abort();
    if (index !== undefined && type === "pointerup") reorder(selection().includes(id) ? selection() : [id], index);
    index = undefined;
    mark();
  };
  addEventListener("pointermove", move, { signal: listening.signal });
  for (const type of ["pointerup", "pointercancel"]) addEventListener(type, drop, { signal: listening.signal });
}

export function startRenaming(id = selection().at(-1)) {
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
    const mirror = !partner ? "" : partner === id ? "mid" : `↔ ${numbers.get(partner)}`;
    const cells = { index: `${index}`, mark: "", name, partner: mirror, note: "" };
    const spans = Object.entries(cells).map(([className, text]) => element("span", { className }, text));
    spans[0].title = "Add to the selection";
    spans[2].ondblclick = () => startRenaming(id);
    return element(
      "div",
      { onclick: (event) => choose(id, event), onpointerdown: (event) => dragRow(id, event) },
      ...spans,
    );
  });
  list.replaceChildren(...rows);
  const chips = contours.map((contour) => {
    const text = `${isClosed(contour) ? "○" : "⌒"} ${numbers.get(contour[0])}–${numbers.get([...new Set(contour)].at(-1))}`;
    return element("button", { title: "Select this contour", onclick: () => select(...new Set(contour)) }, text);
  });
  byId("contours").replaceChildren(...chips);
  const unpaired = points.filter(({ partner }) => !partner).length;
  const partly = unpaired > 0 && unpaired < points.length;
  byId("pairing").hidden = !partly;
  setText(byId("unpaired"), `Training mirrors once all are paired: ${counted(unpaired, "point")} to go.`);
  const all = state.list.content.points;
  const restorer = (point) => element("button", { onclick: () => restoreLandmark(point) }, `Restore ${point.name}`);
  byId("removed").replaceChildren(...all.filter(({ removed }) => removed).map(restorer));
  byId("start").hidden = all.length > 0;
}

function note(point) {
  if (point?.absent) return "absent?";
  return isGuess(point) && point.confidence !== undefined
    ? `${Math.round(point.confidence * 100)}%`
    : (point?.state ?? "open");
}

function paint() {
  if (built !== landmarks()) build((built = landmarks()));
  const [points, chosen] = [pointsOf(activePane()), selection()];
  built.points.forEach(({ id }, index) => {
    const row = list.children[index];
    row.className = `row ${toneOf(points[id])}${chosen.includes(id) ? " selected" : ""}`;
    setText(row.lastChild, note(points[id]));
    if (id === chosen.at(-1) && id !== followed) row.scrollIntoView({ block: "nearest" });
  });
  followed = chosen.at(-1);
}

export function mountLandmarks(schemes) {
  for (const [label, name] of [["Faces, with the bundled model", "face"], ...schemes.map((name) => [name, name])]) {
    const onclick = async () => {
      await allSaved();
      await post("start", { name });
      location.reload();
    };
    byId("starts").append(element("button", { onclick }, label));
  }
  onChange(paint);
}
