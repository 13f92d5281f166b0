// A lane for each track, with its stretches, encounters and jumps. Only the lanes in sight are drawn.

import { byId, clamp } from "./dom.js";
import { colour } from "./painting.js";
import { cleared } from "./panes.js";
import { placeIn } from "./pointer.js";
import { choose, chosenTracks, isReady, nameOfTrack, player, seek, survey } from "./proofreading.js";
import { changed, state } from "./state.js";

const [AXIS, LANE, NAMES, MARGIN] = [22, 22, 84, 16]; // pixels
const FEWEST_FRAMES = 30;
// None is yellow or red, which are for the events.
const COLOURS = ["#58b4ff", "#ff8fd0", "#4ade80", "#c4a2ff", "#5eead4", "#ffa45c", "#d9f27c", "#e3e7ee"];
const [scroller, lanes, playhead] = ["timeline", "lanes", "playhead"].map(byId);
let painted = [];
let followed;

export const colourOf = (track) => COLOURS[track % COLOURS.length];

const width = () => scroller.clientWidth - NAMES - MARGIN;
const span = () => (player.span ??= { first: 0, count: player.rows.length });
const frameAt = (x) => span().first + ((x - NAMES) / width()) * span().count;

function setSpan(first, count) {
  count = clamp(count, Math.min(FEWEST_FRAMES, player.rows.length), player.rows.length);
  player.span = { first: clamp(first, 0, player.rows.length - count), count };
  changed();
}

export function zoomTimeline(factor, about = player.frame) {
  const count = clamp(span().count / factor, FEWEST_FRAMES, player.rows.length);
  setSpan(about - ((about - span().first) * count) / span().count, count);
}

function paintAxis(context, xOf) {
  const { first, count } = span();
  const least = Math.max(1, (count * 80) / width());
  const step = [1, 2, 5, 10].map((unit) => unit * 10 ** Math.floor(Math.log10(least))).find((each) => each >= least);
  Object.assign(context, { fillStyle: colour("panel") }).fillRect(0, 0, scroller.clientWidth, AXIS);
  Object.assign(context, { fillStyle: colour("quiet") }).fillText("Frame", 12, AXIS / 2);
  for (let frame = Math.ceil(first / step) * step; xOf(frame) < scroller.clientWidth - 56; frame += step) {
    context.fillRect(xOf(frame + 0.5), 5, 1, AXIS - 9);
    context.fillText(frame.toLocaleString("en"), xOf(frame + 0.5) + 4, AXIS / 2);
  }
}

function paintLanes(xOf) {
  const [{ stretches, byKind }, { clientWidth, clientHeight, scrollTop }] = [survey(), scroller];
  const context = cleared(lanes, { width: clientWidth, height: clientHeight });
  lanes.style.height = `${clientHeight}px`;
  Object.assign(context, { font: `11px ${getComputedStyle(lanes).fontFamily}`, textBaseline: "middle" });
  const all = [...stretches.keys()].map((track, index) => [track, AXIS + index * LANE - scrollTop]);
  const tops = new Map(all.filter(([, top]) => top > 0 && top < clientHeight));
  // However short it is, it shows.
  const bar = ({ first, last }, top, height, fillStyle, least = 1.5) => {
    const [left, right] = [Math.max(NAMES, xOf(first)), Math.min(NAMES + width(), xOf(last + 1))];
    if (right > left) Object.assign(context, { fillStyle }).fillRect(left, top, Math.max(least, right - left), height);
  };
  for (const [track, top] of tops) {
    if (chosenTracks().includes(track))
      Object.assign(context, { fillStyle: colour("chosen") }).fillRect(0, top, clientWidth, LANE);
    Object.assign(context, { fillStyle: colourOf(track) }).fillText(nameOfTrack(track), 12, top + LANE / 2, NAMES - 18);
    for (const stretch of stretches.get(track)) bar(stretch, top + 9, 9, colourOf(track));
  }
  const styles = {
    gap: [9, 9, colour("well"), 1],
    encounter: [3, 4, colour("fair"), 2],
    jump: [2, 18, colour("unsure"), 2],
  };
  for (const [kind, [offset, ...style]] of Object.entries(styles).filter(([kind]) => player.kinds.has(kind))) {
    for (const event of byKind[kind] ?? []) {
      for (const track of event.tracks) if (tops.has(track)) bar(event, tops.get(track) + offset, ...style);
    }
  }
  paintAxis(context, xOf);
}

// Keeps the frame and the chosen track in sight when they change.
function follow() {
  if (followed?.frame !== player.frame && !(span().first <= player.frame && player.frame < span().first + span().count))
    setSpan(player.frame - span().count / 4, span().count);
  if (followed?.chosen !== player.chosen && chosenTracks().length) {
    const top = [...survey().stretches.keys()].indexOf(chosenTracks().at(-1)) * LANE;
    scroller.scrollTop = clamp(scroller.scrollTop, top + LANE + AXIS - scroller.clientHeight, top);
  }
  followed = { frame: player.frame, chosen: player.chosen };
}

export function paintTimeline() {
  scroller.firstElementChild.style.height = `${AXIS + survey().stretches.size * LANE + 6}px`;
  follow();
  const [{ first, count }, across] = [span(), width()];
  const xOf = (frame) => NAMES + ((frame - first) / count) * across;
  const { scrollTop, clientHeight } = scroller;
  const wanted = [survey(), span(), player.chosen, `${[...player.kinds]}`, across, scrollTop, clientHeight];
  if (wanted.some((value, index) => value !== painted[index])) paintLanes(xOf);
  painted = wanted;
  playhead.hidden = player.frame < first - 1 || player.frame > first + count;
  playhead.style.left = `${xOf(player.frame + 0.5)}px`;
}

export function mountTimeline() {
  const scrub = (event) => {
    const { x } = placeIn(lanes, event);
    if (x >= NAMES - MARGIN) seek(frameAt(clamp(x, NAMES, NAMES + width())) - 0.5);
  };
  lanes.onpointerdown = (event) => {
    if (!isReady() || state.dragging) return;
    document.activeElement.blur();
    lanes.setPointerCapture(event.pointerId);
    const { y } = placeIn(lanes, event);
    const track =
      y > AXIS ? [...survey().stretches.keys()][Math.floor((y - AXIS + scroller.scrollTop) / LANE)] : undefined;
    if (track !== undefined) choose(track, event.shiftKey);
    if (!event.shiftKey) scrub(event);
  };
  lanes.onpointermove = (event) => lanes.hasPointerCapture(event.pointerId) && !event.shiftKey && scrub(event);
  // Over the names, the wheel scrolls the lanes.
  const onWheel = (event) => {
    const [{ x }, unit] = [placeIn(lanes, event), event.deltaMode ? 30 : 1];
    if (!isReady() || x < NAMES) return;
    event.preventDefault();
    if (Math.abs(event.deltaX) <= Math.abs(event.deltaY))
      zoomTimeline(Math.exp(-event.deltaY * unit * 0.004), frameAt(x));
    else setSpan(span().first + (event.deltaX * unit * span().count) / width(), span().count);
  };
  lanes.addEventListener("wheel", onWheel, { passive: false });
  scroller.onscroll = changed;
  new ResizeObserver(changed).observe(scroller);
  byId("frame").onchange = ({ target }) => {
    target.blur();
    if (isReady() && Number.isFinite(target.valueAsNumber)) seek(target.valueAsNumber);
  };
}
