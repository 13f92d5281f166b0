// The list of images. Only the rows in sight exist, so a folder of any size scrolls alike.

import { byId, element, setText } from "./dom.js";
import { open, sortQueue } from "./navigation.js";
import { setSetting } from "./settings.js";
import { activePane, changed, onChange, shownPanes, state } from "./state.js";

const ROW_HEIGHT = 28;
const [list, rows, search, order] = ["queue", "queue-rows", "search", "order"].map(byId);
let matches = { images: [] };
let followed;

function matching() {
  const text = search.value.trim().toLowerCase();
  if (matches.queue !== state.queue || matches.text !== text) {
    matches = { queue: state.queue, text, images: state.queue.filter(({ name }) => name.toLowerCase().includes(text)) };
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
  const [dot, name, note] = row.children;
  const shown = shownPanes().some(({ wanted }) => wanted === image.id);
  const scored = state.settings.order === "doubt" && image.status !== "done" && image.score !== undefined;
  row.className = `row ${image.id === activePane().wanted ? "selected" : shown ? "shown" : ""}`;
  Object.assign(row, { title: `${image.name}: ${image.status}`, onclick: () => open(image.id) });
  row.style.top = `${index * ROW_HEIGHT}px`;
  dot.className = `dot ${image.status}`;
  setText(name, image.name);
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
    rows.append(element("div", {}, ...["dot", "name", "note"].map((className) => element("span", { className }))));
  }
  inSight.forEach((image, index) => fillRow(rows.children[index], image, first + index));

  const done = state.queue.reduce((count, { status }) => count + (status === "done"), 0);
  setText(byId("tally"), `${done.toLocaleString("en")} of ${state.queue.length.toLocaleString("en")} done`);
  Object.assign(byId("progress"), { max: state.queue.length, value: done });
}

export function mountQueue() {
  order.value = state.settings.order ?? "name";
  order.onchange = () => {
    setSetting("order", order.value);
    sortQueue();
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
