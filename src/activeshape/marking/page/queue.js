// The list of images. Only the rows in sight exist, so a folder of any size scrolls alike.

import { byId, element, setPath, setText } from "./dom.js";
import { isFinished } from "./marks.js";
import { open, setOrder } from "./navigation.js";
import { activePane, changed, imageStatus, onChange, shownPanes, state } from "./state.js";

const ROW_HEIGHT = 28;
const [list, rows, search, order] = ["queue", "queue-rows", "search", "order"].map(byId);
let matches = { images: [] };
let followed;

// The whole path is the best match, then the file's name, that without its extension, its start, and any part.
function closeness({ name }, text) {
  const path = name.toLowerCase();
  const file = path.slice(path.lastIndexOf("/") + 1);
  return [path === text, file === text, file.replace(/\.[^.]*$/, "") === text, file.startsWith(text), true].indexOf(
    true,
  );
}

function matching() {
  const text = search.value.trim().toLowerCase();
  if (matches.queue !== state.queue || matches.text !== text) {
    const images = state.queue.filter(({ name }) => name.toLowerCase().includes(text));
    if (text) images.sort((a, b) => closeness(a, text) - closeness(b, text));
    matches = { queue: state.queue, text, images };
  }
  return matches.images;
}

function follow(images) {
  const { wanted } = activePane();
  if (followed === wanted) return;
  followed = wanted;
  const top = images.findIndex(({ id }) => id === wanted) * ROW_HEIGHT;
  const visible = top >= list.scrollTop && top + ROW_HEIGHT <= list.scrollTop + list.clientHeight;
  if (!visible) list.scrollTop = top - list.clientHeight / 2;
}

function fillRow(row, image, index) {
  const [[dot, path, note], status] = [row.children, imageStatus(image.id)];
  const shown = shownPanes().some(({ wanted }) => wanted === image.id);
  const scored = state.view.order === "doubt" && !isFinished(status) && image.score !== undefined;
  row.className = `row ${image.id === activePane().wanted ? "selected" : shown ? "shown" : ""}`;
  row.onclick = () => open(image.id);
  row.style.top = `${index * ROW_HEIGHT}px`;
  Object.assign(dot, { className: `dot ${status}`, title: status });
  setPath(path, image.name);
  setText(note, !image.present ? "no file" : scored ? `${Math.round(image.score * 100)}%` : "");
}

function paint() {
  const images = matching();
  rows.style.height = `${images.length * ROW_HEIGHT}px`;
  follow(images);
  const first = Math.floor(list.scrollTop / ROW_HEIGHT);
  const inSight = images.slice(first, first + Math.ceil(list.clientHeight / ROW_HEIGHT) + 1);
  while (rows.children.length > inSight.length) rows.lastChild.remove();
  while (rows.children.length < inSight.length) {
    rows.append(element("div", {}, ...["dot", "path", "note"].map((className) => element("span", { className }))));
  }
  inSight.forEach((image, index) => fillRow(rows.children[index], image, first + index));

  const done = state.queue.reduce((count, { id }) => count + isFinished(imageStatus(id)), 0);
  const tally = `${done.toLocaleString("en")} of ${state.queue.length.toLocaleString("en")} done`;
  for (const id of ["tally", "sheet-tally"]) setText(byId(id), tally);
  if (document.activeElement !== order) order.value = state.view.order ?? "name";
  Object.assign(byId("progress"), { max: state.queue.length, value: done });
}

export function mountQueue() {
  order.onchange = () => {
    setOrder(order.value);
    order.blur();
  };
  list.onscroll = search.oninput = changed;
  search.onkeydown = ({ key }) => {
    if (key !== "Enter" && key !== "Escape") return;
    const [first] = matching();
    search.value = "";
    search.blur();
    followed = undefined;
    changed();
    if (key === "Enter" && first) open(first.id);
  };
  onChange(paint);
}
