// Proofreading tracks: which frame is on show, and what a person does to ids and points.
//
// The changes to ids are a document. A corrected point is a mark in the sheet of its frame, and so a training label.

import { get, post, request } from "./api.js";
import { clamp, toast } from "./dom.js";
import { edit, received } from "./edits.js";
import { loadFrame } from "./footage.js";
import { hasPlace, isGuess, isWorkedOn, placedAt, withObjects, withPoints } from "./marks.js";
import { open, sortQueue } from "./navigation.js";
import { setView } from "./settings.js";
import { activePane, changed, documentOf, listImages, state } from "./state.js";
import { changedTracks, DELETED, firstOverlap, pointsOfRow, surveyed, trackName, unpacked } from "./tracks.js";
import { distance, frame as frameView, middleOf, reveal, steer, viewWith } from "./viewport.js";

const RUNS_AHEAD = 3;
const RADII_IN_SIGHT = 9;
const LONGEST_DELAY = 200; // milliseconds that playback makes up for

// It is also a pane, to viewport.js. `frame` is the one that is wanted, and `shown` the one whose picture is there.
export const player = {
  id: null, // of the tracks, with what is known `about` them, their `rows` and the document of their `changes`
  frame: 0,
  shown: null,
  picture: null,
  problem: null,
  playing: null,
  rate: 30,
  chosen: [], // tracks, in the order of choosing
  kinds: new Set(["gap", "encounter", "jump"]),
  view: null,
};

let latest = {};

// The tracks as they are now: { tracks, stretches, events }.
export function survey() {
  const [{ rows }, changes] = [player, player.changes.content];
  if (latest.rows !== rows || latest.changes !== changes) {
    const goesOn = latest.rows === rows && latest.changes.every((change, index) => change === changes[index]);
    const [before, rest] = goesOn ? [latest.tracks, changes.slice(latest.changes.length)] : [rows.tracks, changes];
    const tracks = changedTracks(rows, before, rest);
    latest = { rows, changes, tracks, ...surveyed(rows, tracks) };
  }
  return latest;
}

export const isReady = () => Boolean(state.view.proofreading && player.rows);
export const isSteady = () => isReady() && player.shown === player.frame;
export const nameOfTrack = (track) => trackName(player.about, track);
export const chosenTracks = () => player.chosen.filter((track) => survey().stretches.has(track));

export function rowsAt(frame) {
  const [{ starts }, { tracks }] = [player.rows, survey()];
  const rows = Array.from({ length: starts[frame + 1] - starts[frame] }, (_, index) => starts[frame] + index);
  return rows.filter((row) => tracks[row] !== DELETED);
}

export const rowOf = (track, frame = player.shown) => rowsAt(frame).find((row) => survey().tracks[row] === track);

const sheetAt = (frame) => state.sheets.get(state.frames.get(`${frame} ${player.about.video}`));
const standsFor = (row) => (object) => object.row?.[0] === player.id && object.row[1] === row;

// With a person's corrections.
export function pointsAt(row) {
  const marked = sheetAt(player.rows.frames[row])?.content.objects.find(standsFor(row));
  const checked = Object.entries(marked?.points ?? {}).filter(([, point]) => !isGuess(point));
  return { ...pointsOfRow(player.rows, row), ...Object.fromEntries(checked) };
}

export async function openTracks(id, frame = 0) {
  const about = state.about.get(id);
  Object.assign(player, {
    id,
    about,
    rows: null,
    shown: null,
    picture: null,
    problem: null,
    playing: null,
    view: null,
  });
  setView({ proofreading: true, review: false, tracks: id });
  loadFrame(about.video, Math.min(frame, about.length - 1)).catch(() => {}); // showing it will tell what is wrong
  const path = `tracks/${id}/changes`;
  const [buffer, { revision, changes }, corrected] = await Promise.all([
    request(`tracks/${id}/rows`).then((response) => response.arrayBuffer()),
    get(path),
    get(`tracks/${id}/corrected`),
  ]);
  if (player.id !== id) return;
  if (!state.tracks.has(id)) state.tracks.set(id, { ...documentOf(path, revision, changes), tracks: id });
  for (const sheet of corrected) received(sheet, true);
  Object.assign(player, { rows: unpacked(buffer, about), changes: state.tracks.get(id), chosen: [], span: null });
  await seek(frame);
}

export async function toggleProofreading() {
  const { proofreading, tracks, frame } = state.view;
  if (!proofreading)
    return state.about.has(tracks) ? openTracks(tracks, frame) : openTracks([...state.about.keys()].at(-1));
  pause();
  await setView({ proofreading: false });
  return open(activePane().wanted ?? state.queue[0].id);
}

// The picture and its points appear together. A frame that cannot be had shows its points, and the reason.
async function show(frame, ahead = 0) {
  const { id, about } = player;
  player.frame = frame;
  changed();
  const { picture, problem } = await loadFrame(about.video, frame, ahead).then(
    (picture) => ({ picture }),
    (problem) => ({ problem }),
  );
  if (player.id !== id || (!picture && !problem)) return;
  if (player.frame !== frame && player.shown === player.frame) return;
  player.picture?.bitmap.close();
  Object.assign(player, { shown: frame, picture, problem });
  const followed = chosenTracks()
    .map((track) => rowOf(track))
    .find((row) => row !== undefined);
  if (!player.view) frameView(player);
  else if (followed !== undefined && player.steered && !state.dragging)
    reveal(player, { x: player.rows.xs[followed], y: player.rows.ys[followed] }, 0.15);
  changed();
}

// With no track chosen, it chooses the first in the frame.
export function zoomToChosen() {
  const { xs, ys, radii } = player.rows;
  const row = rowOf(chosenTracks()[0], player.frame) ?? rowsAt(player.frame)[0];
  if (!chosenTracks().length) choose(survey().tracks[row]);
  const scale = Math.min(player.width, player.height) / (RADII_IN_SIGHT * Math.max(radii[row], 10));
  steer(player, viewWith(scale, { x: xs[row], y: ys[row] }, middleOf(player)));
}

export async function seek(frame) {
  player.playing = null;
  const wanted = clamp(Math.round(frame), 0, player.rows.length - 1);
  setView({ frame: wanted });
  await show(wanted, wanted === player.frame + 1 ? 1 : 0);
}

export function pause() {
  if (player.playing) setView({ frame: player.frame });
  player.playing = null;
}

// No frame is left out: on a slow computer it plays more slowly.
export async function togglePlaying() {
  if (player.playing) return pause();
  const own = (player.playing = {});
  let due = performance.now();
  if (player.frame === player.rows.length - 1) await show(0, RUNS_AHEAD);
  while (player.playing === own && player.frame < player.rows.length - 1 && !player.problem?.unanswered) {
    await show(player.frame + 1, RUNS_AHEAD);
    due = Math.max(due + 1000 / player.rate, performance.now() - LONGEST_DELAY);
    await new Promise((resolve) => setTimeout(resolve, due - performance.now()));
  }
  if (player.playing === own) pause();
}

export function choose(track, also = false) {
  const others = chosenTracks().filter((each) => each !== track);
  player.chosen = !also ? [track] : others.length < chosenTracks().length ? others : [...others.slice(-1), track];
  changed();
}

export function chooseNext() {
  const tracks = [...survey().stretches.keys()];
  choose(tracks[(tracks.indexOf(chosenTracks().at(-1)) + 1) % tracks.length]);
}

export const eventsToSee = () => survey().events.filter(({ kind }) => player.kinds.has(kind));

// Chooses the tracks of the events there, so that the next key can mend them.
export async function goToEvent(direction) {
  const [events, { frame }] = [eventsToSee(), player];
  const next = direction > 0 ? events.find(({ at }) => at > frame) : events.findLast(({ at }) => at < frame);
  if (!next) return toast(`There is nothing to look at ${direction > 0 ? "after" : "before"} this frame.`);
  player.chosen = [...new Set(events.filter(({ at }) => at === next.at).flatMap(({ tracks }) => tracks))].slice(0, 2);
  await seek(next.at);
}

function change(name, first, last, ...pairs) {
  pause();
  edit(name, [[player.changes, [...player.changes.content, { first, last, pairs }]]]);
  toast(`${name}.`);
}

const end = () => player.rows.length - 1;
const here = () => `frame ${player.frame.toLocaleString("en")}`;

// The two that are chosen. If there are only two in all, they need no choosing.
export function chosenPair() {
  const tracks = survey().stretches.size === 2 ? [...survey().stretches.keys()] : chosenTracks();
  return tracks.length === 2 ? tracks : undefined;
}

export function swap() {
  const [a, b] = chosenPair().toSorted((x, y) => x - y);
  change(`Swapped ${nameOfTrack(a)} and ${nameOfTrack(b)} from ${here()} on`, player.frame, end(), [a, b], [b, a]);
}

// The track that starts first keeps its id.
export function joinTracks() {
  const { stretches } = survey();
  const [a, b] = chosenPair().toSorted((x, y) => stretches.get(x)[0].first - stretches.get(y)[0].first);
  const overlap = firstOverlap(stretches.get(a), stretches.get(b));
  if (overlap === undefined) return change(`Joined ${nameOfTrack(b)} to ${nameOfTrack(a)}`, 0, end(), [b, a]);
  toast(`They cannot be one track, since both are in frame ${overlap}. Split one, or delete it there.`, "error");
  return seek(overlap);
}

export function canSplit() {
  const own = chosenTracks().length === 1 && survey().stretches.get(chosenTracks()[0]);
  return own && own[0].first < player.frame && player.frame <= own.at(-1).last;
}

export function split() {
  const [track] = chosenTracks();
  const made = player.changes.content.reduce((most, { pairs }) => Math.max(most, pairs[0][1]), -1);
  const fresh = Math.max(made + 1, player.about.names.length);
  change(`Split ${nameOfTrack(track)}: from ${here()} on it is ${nameOfTrack(fresh)}`, player.frame, end(), [
    track,
    fresh,
  ]);
  choose(fresh);
}

export function deleteHere() {
  const [track] = chosenTracks();
  change(`Deleted ${nameOfTrack(track)} in ${here()}`, player.frame, player.frame, [track, DELETED]);
}

export function deleteTrack() {
  const [track] = chosenTracks();
  change(`Deleted the track ${nameOfTrack(track)}`, 0, end(), [track, DELETED]);
}

async function sheetFor(frame) {
  const { sheet, images } = await post("frame", { tracks: player.id, frame });
  listImages(images);
  sortQueue();
  return received(sheet, true);
}

// The marks of a frame, with an object for each of its rows. Training would take an animal with none for background.
// One that a person marked before stands for the row that it lies on.
function withRows(marks, frame) {
  const objects = marks.objects.filter(isWorkedOn);
  for (const row of rowsAt(frame).filter((row) => !objects.some(standsFor(row)))) {
    const points = pointsOfRow(player.rows, row);
    const gapTo = (object) => {
      const shared = Object.keys(points).filter((id) => hasPlace(points[id]) && hasPlace(object.points[id]));
      const total = shared.reduce((sum, id) => sum + distance(points[id], object.points[id]), 0);
      return shared.length && object.row?.[0] !== player.id ? total / shared.length : Infinity;
    };
    const [same] = objects.filter((each) => gapTo(each) < player.rows.radii[row]).sort((a, b) => gapTo(a) - gapTo(b));
    const object = { ...(same ?? { accepted: true, points }), row: [player.id, row] };
    objects.splice(same ? objects.indexOf(same) : objects.length, 1, object);
  }
  return withObjects(marks, objects);
}

export async function correct(row, id, place) {
  const frame = player.rows.frames[row];
  const sheet = sheetAt(frame) ?? (await sheetFor(frame));
  const marks = withRows(sheet.content, frame);
  edit("Correct a point", [
    [sheet, withPoints(marks, marks.objects.findIndex(standsFor(row)), [[id, placedAt(place)]])],
  ]);
}

// In the marking view there are all the tools for its points.
export async function markFrame() {
  pause();
  const { frame } = player;
  const [sheet, row] = [await sheetFor(frame), rowOf(chosenTracks()[0], frame)];
  const marks = withRows(sheet.content, frame);
  edit("Mark the frame", [[sheet, marks]]);
  await setView({ proofreading: false });
  await open(sheet.id, { object: Math.max(0, marks.objects.findIndex(standsFor(row))), asItWas: true });
}

// Goes to the frame of a step that was undone or redone. `other` is what the document held before that.
export async function revisit(changedDocument, other) {
  const { video, frame } = state.images.get(changedDocument.id) ?? {};
  if (video === player.about.video) return seek(frame);
  if (changedDocument !== player.changes) return undefined;
  const { first } = (other.length > player.changes.content.length ? other : player.changes.content).at(-1);
  return first ? seek(first) : undefined;
}
