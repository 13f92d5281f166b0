// Tracks as values: nothing here changes one, or knows of the page. tracks.py describes the rows and the changes.

export const DELETED = -1;
const TOUCHING = 1; // objects meet when their centres are nearer than this many times the sum of their radii
const JUMP = 1; // radii in a frame
const SAME_ENCOUNTER = 10; // frames; a shorter parting does not end an encounter

// The rows, and for each its centre and its RMS radius. `starts` has the first row of each frame.
export function unpacked(buffer, { ids, length }) {
  const width = 3 * ids.length;
  const count = buffer.byteLength / (8 + 4 * width);
  const [frames, tracks] = [0, 4 * count].map((offset) => new Int32Array(buffer, offset, count));
  const points = new Float32Array(buffer, 8 * count);
  const [xs, ys, radii] = [0, 1, 2].map(() => new Float32Array(count));
  const starts = new Int32Array(length + 1);
  for (let row = 0; row < count; row++) {
    let [n, x, y, squares] = [0, 0, 0, 0];
    for (let at = row * width; at < (row + 1) * width; at += 3) {
      if (Number.isNaN(points[at])) continue;
      n += 1;
      x += points[at];
      y += points[at + 1];
      squares += points[at] ** 2 + points[at + 1] ** 2;
    }
    xs[row] = x / n;
    ys[row] = y / n;
    radii[row] = Math.sqrt(Math.max(0, squares / n - (x / n) ** 2 - (y / n) ** 2));
    starts[frames[row] + 1] += 1;
  }
  for (let frame = 0; frame < length; frame++) starts[frame + 1] += starts[frame];
  return { ids, length, count, frames, tracks, points, xs, ys, radii, starts };
}

// The track of each row after the changes. The server's `changed_tracks` says the same.
export function changedTracks({ starts, length }, before, changes) {
  const tracks = before.slice();
  for (const { first, last, pairs } of changes) {
    const [[one, toOne], [other, toOther] = []] = pairs;
    for (let row = starts[first], end = starts[Math.min(last + 1, length)]; row < end; row++) {
      if (tracks[row] === one) tracks[row] = toOne;
      else if (tracks[row] === other) tracks[row] = toOther;
    }
  }
  return tracks;
}

// The server's `_name` says the same, with the word that stands before a number.
export const trackName = ({ names, free_number }, track) =>
  names[track]?.replace(/^individual(?=\d+$)/, "") ?? `${free_number + track - names.length}`;

export function pointsOfRow({ ids, points }, row) {
  const entries = ids.map((id, index) => {
    const [x, y, confidence] = points.subarray(3 * (row * ids.length + index)).slice(0, 3);
    const place = Number.isNaN(x) ? { absent: true } : { x: +x.toFixed(3), y: +y.toFixed(3) };
    if (Number.isNaN(confidence)) return [id, place.absent ? { state: "missing" } : { state: "accepted", ...place }];
    return [id, { state: "unchecked", ...place, confidence: Math.min(1, Math.max(0, +confidence.toFixed(3))) }];
  });
  return Object.fromEntries(entries);
}

// Track -> its unbroken stretches, and what to look at. An event has a kind, its tracks, the frames that it lasts,
// and the frame `at` which to start looking. The events are in order of that.
export function surveyed(rows, tracks) {
  const { frames, starts, xs, ys, radii, length } = rows;
  const [stretches, latest, meeting, events] = [new Map(), new Map(), new Map(), []];
  const apart = (a, b) => Math.sqrt((xs[a] - xs[b]) ** 2 + (ys[a] - ys[b]) ** 2);
  for (let row = 0; row < rows.count; row++) {
    const [track, frame] = [tracks[row], frames[row]];
    if (track === DELETED) continue;
    const before = latest.get(track);
    latest.set(track, row);
    if (before === undefined) stretches.set(track, []);
    if (frames[before] !== frame - 1) stretches.get(track).push({ first: frame, last: frame });
    else {
      stretches.get(track).at(-1).last = frame;
      if (radii[row] && apart(row, before) > JUMP * radii[row])
        events.push({ kind: "jump", tracks: [track], first: frame, last: frame, at: frame });
    }
    for (let other = starts[frame]; other < row; other++) {
      if (tracks[other] === DELETED || apart(row, other) >= TOUCHING * (radii[row] + radii[other])) continue;
      const pair = [Math.min(track, tracks[other]), Math.max(track, tracks[other])];
      const key = pair[0] * 2 ** 26 + pair[1];
      if (!(meeting.get(key)?.last >= frame - SAME_ENCOUNTER)) {
        events.push({ kind: "encounter", tracks: pair, first: frame, at: frame });
        meeting.set(key, events.at(-1));
      }
      meeting.get(key).last = frame;
    }
  }
  for (const [track, own] of stretches) {
    // A gap is seen where the track is lost, or else where it is first found.
    const add = (first, last, at) => first <= last && events.push({ kind: "gap", tracks: [track], first, last, at });
    add(0, own[0].first - 1, own[0].first);
    own.forEach(({ last }, index) => add(last + 1, (own[index + 1]?.first ?? length) - 1, last + 1));
  }
  events.sort((a, b) => a.at - b.at);
  const byKind = Object.groupBy(events, ({ kind }) => kind);
  return { stretches: new Map([...stretches].sort(([a], [b]) => a - b)), events, byKind };
}

// The first frame in which two tracks are both there, if there is one.
export function firstOverlap(one, other) {
  for (let [i, j] = [0, 0]; i < one.length && j < other.length; one[i].last < other[j].last ? i++ : j++) {
    const first = Math.max(one[i].first, other[j].first);
    if (first <= Math.min(one[i].last, other[j].last)) return first;
  }
  return undefined;
}
