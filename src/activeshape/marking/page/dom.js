// Building elements. Children that are strings become text nodes, so no name is ever read as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// When there is no room for all of a path, its folders give way before the file's name does.
export function setPath(node, path) {
  if (node.title === path) return;
  const cut = path.lastIndexOf("/");
  const folders = cut < 0 ? [] : [element("span", { className: "folders" }, element("bdi", {}, path.slice(0, cut)))];
  node.replaceChildren(
    ...folders,
    element("span", { className: "name" }, element("bdi", {}, path.slice(Math.max(cut, 0)))),
  );
  node.title = path;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

let toastTimer;

export function toast(message, kind = "") {
  Object.assign(byId("toast"), { textContent: message, className: kind, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), kind === "error" ? 8000 : 3500);
}
