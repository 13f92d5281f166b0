// The contact sheet. Only the tiles in sight exist, and their order holds until the person asks for a new one.

import { post } from "./api.js";
import { byId, clamp, counted, setText } from "./dom.js";
import { history, received } from "./edits.js";
import { open, setOrder } from "./navigation.js";
import { allSaved } from "./saving.js";
import { setView } from "./settings.js";
import { activePane, changed, isToDo, landmarkIds, nameOf, onChange, select, selection, state } from "./state.js";
import { Tile } from "./tiles.js";
import { boundsOf } from "./viewport.js";

const GAP = 10;
const CAPTION = 28;
const KEPT_TILES = 300;
const PICTURES_AT_ONCE = 3; // a browser has six connections, and a save must not wait for one
const ADVICE = {
  objects: "Click a tile to correct it, or tick it if it is right. The others improve as the model learns.",
  points: "Click where a point belongs, or tick it if it is right. The others improve as the model learns.",
};
const [scroller, grid] = [byId("sheet"), byId("tiles")];

let mode = "objects"; // or "points", or "landmark" for the selected one
let listing = null; // the order of the tiles, and the images whose sheets have been asked for and loaded since
let layout = {};
let tiles = new Map(); // index -> Tile, the longest unseen first
let cursor = 0;
let loading = 0;
let editBefore; // the last one before the sheet was opened
let leftAt = null; // how far the sheet was scrolled, while one of its tiles is open

const showing = () => (mode === "landmark" ? (selection()[0] ?? landmarkIds()[0] ?? "objects") : mode);

export function setMode(wanted) {
  mode = wanted;
  if (mode === "landmark") select(showing());
  changed();
}

export async function toggleReview() {
  if (state.view.review) return void (setView({ review: false }), await open(activePane().wanted));
  setView({ review: true });
  if (leftAt !== null) return void (tiles = new Map());
  editBefore = history.undo.at(-1);
  await Promise.all([setOrder("doubt"), list()]);
}

export async function list() {
  const [show, previous] = [showing(), listing];
  const request = (listing = {
    show,
    entries: [],
    busy: true,
    asked: new Set(),
    loaded: new Set(),
    predicted: state.learner.predicted,
  });
  tiles = new Map();
  await allSaved().catch(() => {}); // the banner says so
  const { tiles: entries, mean, unsearched } = await post("review", { name: show });
  if (listing !== request) return;
  Object.assign(listing, { entries, mean, unsearched, busy: false });
  if (previous?.show !== show) [scroller.scrollTop, cursor] = [0, 0];
  changed();
}

export async function sortAgain() {
  [scroller.scrollTop, cursor] = [0, 0];
  await list();
}

function measure() {
  const wanted = byId("tile-size").valueAsNumber * (listing.show === "objects" ? 1 : 0.8);
  const room = scroller.clientWidth - GAP;
  const columns = Math.max(1, Math.round(room / (wanted + GAP)));
  const width = Math.max(40, Math.floor(room / columns - GAP));
  const { left, right, top, bottom } = boundsOf(Object.values(listing.mean));
  const shape = listing.show === "objects" ? clamp((bottom - top) / (right - left) || 1, 0.6, 1.25) : 1;
  const height = Math.round(width * shape);
  if (width !== layout.width || height !== layout.height) tiles = new Map();
  layout = { columns, width, height, across: width + GAP, down: height + CAPTION + GAP };
}

async function openTile({ image, object, landmark }) {
  [leftAt, listing.isStudied] = [scroller.scrollTop, true];
  setView({ review: false });
  await open(image, { object: object ?? 0, asItWas: true });
  if (landmark) select(landmark);
}

function tileAt(index) {
  const tile = tiles.get(index) ?? listen(new Tile(listing.entries[index], layout, listing.mean), index);
  tiles.delete(index);
  tiles.set(index, tile);
  if (tiles.size > KEPT_TILES) tiles.delete(tiles.keys().next().value);
  return tile;
}

function listen(tile, index) {
  const { root, canvas } = tile;
  const aim = (place) => ((tile.aim = place), changed());
  root.onpointermove = () => cursor !== index && ((cursor = index), changed());
  root.querySelector(".yes").onclick = ({ detail }) => detail < 2 && tile.tick();
  root.querySelector(".no").onclick = ({ detail }) => detail < 2 && tile.reject();
  root.querySelector(".no").title = tile.landmark ? "Missing (M)" : "Skip the image (S)";
  root.querySelector(".path").onclick = root.querySelector(".more").onclick = () => openTile(tile);
  if (!tile.landmark) return ((canvas.onclick = () => openTile(tile)), tile);
  const placeOf = ({ offsetX, offsetY }) => ({ x: offsetX, y: offsetY });
  canvas.onpointerdown = (event) =>
    event.button === 0 && (canvas.setPointerCapture(event.pointerId), aim(placeOf(event)));
  canvas.onpointermove = (event) => tile.aim && aim(placeOf(event));
  canvas.onpointercancel = () => aim(null);
  canvas.onpointerup = () => (tile.aim && tile.place(tile.aim), aim(null));
  return tile;
}

function load(inSight) {
  const { asked, loaded } = listing;
  const images = [...new Set(inSight.map(({ image }) => image))].filter((image) => !asked.has(image));
  images.forEach((image) => asked.add(image));
  if (images.length) {
    post("sheets", images).then(
      (answers) => (answers.forEach((answer) => loaded.add(received(answer).id)), changed()),
      () => setTimeout(() => images.forEach((image) => asked.delete(image)), 1000),
    );
  }
  for (const tile of inSight.filter(({ image, started }) => loaded.has(image) && !started)) {
    if (loading >= PICTURES_AT_ONCE) break;
    [tile.started, loading] = [true, loading + 1];
    tile.load().finally(() => ((loading -= 1), load(layout.inSight ?? [])));
  }
}

function paintTiles() {
  measure();
  const { columns, across, down } = layout;
  grid.style.height = `${Math.ceil(listing.entries.length / columns) * down + GAP}px`;
  if (leftAt !== null) [scroller.scrollTop, leftAt] = [leftAt, null];
  const first = Math.floor(scroller.scrollTop / down) * columns;
  const end = Math.min(
    listing.entries.length,
    Math.ceil((scroller.scrollTop + scroller.clientHeight) / down) * columns,
  );
  const inSight = (layout.inSight = Array.from({ length: Math.max(0, end - first) }, (_, i) => tileAt(first + i)));
  const roots = new Set(inSight.map(({ root }) => root));
  for (const root of [...grid.children]) if (!roots.has(root)) root.remove();
  inSight.forEach((tile, i) => {
    const index = first + i;
    tile.root.style.translate = `${GAP + (index % columns) * across}px ${GAP + Math.floor(index / columns) * down}px`;
    tile.root.toggleAttribute("data-current", index === cursor);
    tile.paint(listing.show === "points");
    if (!tile.root.isConnected) grid.append(tile.root);
  });
  load(inSight);
  return inSight.some(({ bitmap, problem }) => !bitmap && !problem);
}

// First predictions fill the sheet by themselves, but never once a person may have begun to look at its tiles.
function mayChangeUnasked() {
  const { entries, unsearched, isStudied } = listing;
  if (isStudied) return false;
  if (entries.every(([image, object]) => object === null || !isToDo(state.images.get(image)))) {
    return state.queue.some(isToDo);
  }
  const begun = history.undo.at(-1) !== editBefore || cursor > 0 || scroller.scrollTop > 0 || grid.matches(":hover");
  return !begun && unsearched > 0;
}

function paint() {
  document.body.classList.toggle("reviewing", Boolean(state.view.review));
  if (!state.view.review) return;
  const { unpredicted, predicted, training } = state.learner;
  const isBehind = listing && !listing.busy && listing.predicted !== predicted;
  if (listing?.show !== showing() || (isBehind && mayChangeUnasked())) list();
  for (const button of byId("modes").children) button.ariaPressed = button.value === mode;
  setText(byId("modes").lastElementChild, mode === "landmark" ? (nameOf(showing()) ?? "One landmark") : "One landmark");
  byId("sort-again").classList.toggle("due", Boolean(isBehind));
  const what = counted(listing.entries.length, mode === "objects" ? "tile" : "point");
  setText(byId("sheet-count"), unpredicted && !training ? `Predicting ${counted(unpredicted, "image")}…` : what);
  setText(byId("sheet-advice"), ADVICE[mode] ?? `${ADVICE.points} The list on the right chooses the landmark.`);
  if (listing.busy) grid.replaceChildren();
  byId("review").ariaBusy = listing.busy || paintTiles();
}

export const currentTile = () => tiles.get(cursor);
export const openCurrent = () => currentTile() && openTile(currentTile());

export function moveCursor(dx, dy) {
  cursor = clamp(cursor + dx + dy * layout.columns, 0, listing.entries.length - 1);
  const top = Math.floor(cursor / layout.columns) * layout.down;
  scroller.scrollTop = clamp(scroller.scrollTop, top + layout.down + GAP - scroller.clientHeight, top);
  changed();
}

export function mountReview() {
  for (const button of byId("modes").children) button.onclick = () => setMode(button.value);
  scroller.onscroll = byId("tile-size").oninput = changed;
  byId("tile-size").onpointerup = ({ target }) => target.blur();
  new ResizeObserver(changed).observe(scroller);
  onChange(paint);
}
