// The proofreading view: the video with its points, and the panel beside it.

import { byId, clamp, counted, element, setText } from "./dom.js";
import { hasPlace } from "./marks.js";
import { circle, paintContours, paintLabel, paintMarker, paintPicture, stroke } from "./painting.js";
import { cleared } from "./panes.js";
import { GRAB_RADIUS, panning, placeIn, scrolling } from "./pointer.js";
import { choose, chosenTracks, correct, isReady, isSteady, nameOfTrack, openTracks, pause } from "./proofreading.js";
import { player, pointsAt, rowOf, rowsAt, survey } from "./proofreading.js";
import { changed, located, nameOf, onChange, state, update } from "./state.js";
import { colourOf, paintTimeline, mountTimeline } from "./timeline.js";
import { boundsOf, distance, frame, toImage, toScreen } from "./viewport.js";

const TRAIL = 30; // frames
const [surface, canvas] = [byId("screen"), byId("screen").querySelector("canvas")];
let dragged = null; // { row, id, place }, until it is a mark

const onScreen = (point) => toScreen(player.view, point);
const centreOf = (row) => onScreen({ x: player.rows.xs[row], y: player.rows.ys[row] });
const number = new Intl.NumberFormat("en").format;

function markerAt(place) {
  const markers = rowsAt(player.shown).flatMap((row) =>
    located(pointsAt(row)).map(([id, point]) => ({ row, id, point, gap: distance(onScreen(point), place) })),
  );
  return markers.sort((a, b) => a.gap - b.gap)[0];
}

function paintTrail(context, track) {
  context.beginPath();
  for (let frame = Math.max(0, player.shown - TRAIL); frame <= player.shown; frame++) {
    const row = rowOf(track, frame);
    if (row !== undefined) context.lineTo(centreOf(row).x, centreOf(row).y);
  }
  stroke(context, colourOf(track), 1.25, 1);
}

function paintRow(context, row) {
  const [track, points] = [survey().tracks[row], pointsAt(row)];
  if (dragged?.row === row) points[dragged.id] = { state: "placed", ...dragged.place };
  const [colour, isChosen] = [colourOf(track), chosenTracks().includes(track)];
  const size = clamp((player.rows.radii[row] * player.view.scale) / 45, 0.55, 1); // so that a small animal still shows
  paintContours(context, points, onScreen, colour);
  for (const [, point] of located(points)) {
    if (point.state !== "unchecked") paintMarker(context, point, onScreen(point), 1, "#fff");
    else {
      circle(context, onScreen(point), 3 * size);
      stroke(context, colour, 1.5 * size, size);
      if (point.confidence >= 0.5) Object.assign(context, { fillStyle: colour }).fill();
    }
  }
  const { left, right, top, bottom } = boundsOf(Object.values(points).filter(hasPlace).map(onScreen));
  if (isChosen) {
    context.beginPath();
    context.roundRect(left - 10, top - 10, right - left + 20, bottom - top + 20, 8);
    stroke(context, colour, 1, 1);
  }
  // The id goes on the side away from the nearest other animal, so that it is not taken for that one's.
  const centre = centreOf(row);
  const [, nearest] = rowsAt(player.shown)
    .map(centreOf)
    .sort((a, b) => distance(a, centre) - distance(b, centre));
  const corner = { x: left - 23, y: nearest?.y < centre.y ? bottom + 21 : top - 21 };
  paintLabel(context, nameOfTrack(track), corner, corner, colour, "#06121f");
}

function paintScreen() {
  const context = cleared(canvas, player);
  if (player.shown === null || !player.view) return;
  if (player.picture) paintPicture(context, player.picture, player.view, player.playing ? "low" : "medium");
  if (state.bare) return;
  context.lineJoin = "round";
  for (const row of rowsAt(player.shown)) paintTrail(context, survey().tracks[row]);
  for (const row of rowsAt(player.shown)) paintRow(context, row);
  const marker = player.cursor && !player.playing && !dragged && markerAt(player.cursor);
  const isNear = marker?.gap <= GRAB_RADIUS;
  if (isNear) paintLabel(context, nameOf(marker.id), onScreen(marker.point), centreOf(marker.row));
  surface.style.cursor = isNear ? "grab" : "default";
}

function describe({ kind, tracks, first, last }) {
  const [one, other] = tracks.map(nameOfTrack);
  const frames = first === last ? `in frame ${number(first)}` : `from frame ${number(first)} to ${number(last)}`;
  if (kind === "jump") return `Track ${one} jumps here.`;
  return kind === "gap" ? `Track ${one} is missing ${frames}.` : `Tracks ${one} and ${other} are close ${frames}.`;
}

function advice() {
  const isHere = ({ at, first, last, kind }) =>
    at === player.frame || (kind === "encounter" && first <= player.frame && player.frame <= last);
  const events = player.playing ? [] : survey().events.filter(isHere).slice(0, 3);
  return (
    events.map(describe).join(" ") ||
    "Click a track to choose it, and Shift-click a second. Drag a point that is wrong."
  );
}

function paintPanel() {
  const { byKind, stretches } = survey();
  for (const box of byId("kinds").querySelectorAll("input")) {
    setText(box.parentElement.lastElementChild, number(byKind[box.value]?.length ?? 0));
  }
  setText(byId("track-count"), counted(stretches.size, "track"));
  setText(
    byId("chosen"),
    chosenTracks().length ? `Chosen: ${chosenTracks().map(nameOfTrack).join(" and ")}` : "None is chosen",
  );
  setText(byId("track-advice"), advice());
  setText(byId("change-count"), `${counted(player.changes.content.length, "change")} to ids so far.`);
}

function paint() {
  document.body.classList.toggle("proofreading", Boolean(state.view.proofreading));
  byId("player").ariaBusy = !isSteady();
  if (!isReady()) return;
  byId("which-tracks").value = player.id;
  if (document.activeElement !== byId("frame")) byId("frame").value = player.frame;
  setText(byId("last-frame"), `of ${number(player.rows.length - 1)}`);
  setText(byId("play").firstChild, player.playing ? "Pause " : "Play ");
  setText(surface.querySelector(".problem"), player.problem?.message ?? "");
  paintScreen();
  paintTimeline();
  paintPanel();
}

function draggingPoint({ row, id, point }, start) {
  const grip = toImage(player.view, start);
  const move = (place) => {
    const { x, y } = toImage(player.view, place);
    dragged = { row, id, place: { x: point.x + x - grip.x, y: point.y + y - grip.y } };
  };
  const end = () => correct(row, id, dragged.place).finally(() => ((dragged = null), changed()));
  return { move, end, slack: 2 };
}

function listen() {
  let held = null;
  surface.onpointerdown = (event) => {
    document.activeElement.blur();
    if (held || dragged || !isReady() || !player.view || player.shown === null) return;
    surface.setPointerCapture(event.pointerId);
    const start = placeIn(surface, event);
    const marker = markerAt(start);
    const grabs = event.button === 0 && player.picture && isSteady() && !state.bare && marker?.gap <= GRAB_RADIUS;
    if (grabs) pause();
    held = { start, marker, gesture: grabs ? draggingPoint(marker, start) : panning(player, start) };
    update({ dragging: Boolean(grabs) });
  };
  surface.onpointermove = (event) => {
    player.cursor = placeIn(surface, event);
    if (held) held.moving ||= distance(player.cursor, held.start) > held.gesture.slack;
    if (held?.moving) held.gesture.move(player.cursor);
    changed();
  };
  surface.onpointerup = surface.onpointercancel = ({ shiftKey }) => {
    const { moving, gesture, marker } = held ?? {};
    held = null;
    update({ dragging: false });
    if (moving) gesture.end?.();
    else if (marker?.gap <= Math.max(GRAB_RADIUS, player.rows?.radii[marker?.row] * player.view?.scale))
      choose(survey().tracks[marker.row], shiftKey);
  };
  surface.onpointerleave = () => ((player.cursor = null), changed());
  surface.oncontextmenu = (event) => event.preventDefault();
  surface.addEventListener("wheel", scrolling(player, surface), { passive: false });
}

export function mountPlayer() {
  document.body.classList.toggle("tracked", state.about.size > 0);
  const options = [...state.about].map(([value, { video, file, date }]) =>
    element("option", { value }, `${video}, from ${file} (${date})`),
  );
  byId("which-tracks").append(...options);
  byId("which-tracks").onchange = ({ target }) => (target.blur(), openTracks(Number(target.value)));
  byId("rate").onchange = ({ target }) => (target.blur(), (player.rate = Number(target.value)));
  byId("kinds").onchange = ({ target }) => {
    player.kinds[target.checked ? "add" : "delete"](target.value);
    target.blur();
    changed();
  };
  new ResizeObserver(([{ contentRect }]) => {
    Object.assign(player, { width: contentRect.width, height: contentRect.height });
    if (!player.steered || !player.view) frame(player);
  }).observe(surface);
  listen();
  mountTimeline();
  onChange(paint);
}
