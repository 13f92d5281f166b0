// Marks and landmarks as values: nothing here changes one, or knows of the page. marks.py describes their fields.

export const isSettled = (point) => point !== undefined && point.state !== "predicted";
export const isGuess = (point) => point?.state === "predicted" || point?.state === "unchecked";
export const hasPlace = (point) => point?.x !== undefined;
export const isFinished = (status) => ["done", "unchecked", "skipped"].includes(status);
export const isWorkedOn = ({ accepted, points }) => accepted || Object.values(points).some(isSettled);
export const isClosed = (contour) => contour[0] === contour.at(-1);

const rounded = (value) => Math.round(value * 1000) / 1000;
export const roundedPlace = ({ x, y }) => ({ x: rounded(x), y: rounded(y) });
export const placedAt = (place) => ({ state: "placed", ...roundedPlace(place) });

// A prediction that a person has looked at, and agrees with.
export const confirmed = (point) =>
  point.absent ? { state: "missing" } : { state: "accepted", x: point.x, y: point.y };

// How far the work on an image has come. The server's `status` says the same.
export function statusOf({ objects, empty, skipped }, ids) {
  if (skipped) return "skipped";
  if (!objects.some(isWorkedOn)) return empty ? "done" : "unmarked";
  if (!objects.every(({ accepted, points }) => accepted && ids.every((id) => isSettled(points[id])))) return "started";
  return objects.some(({ points }) => ids.some((id) => points[id].state === "unchecked")) ? "unchecked" : "done";
}

export const withObjects = ({ ruler }, objects) => ({ objects, ...(ruler && { ruler }) });

export function withObject(marks, index, change) {
  const object = marks.objects[index] ?? { accepted: false, points: {} };
  return withObjects(marks, marks.objects.toSpliced(index, 1, change(object)));
}

// The object with some points replaced. An undefined point opens its landmark.
export function objectWith(object, entries) {
  const points = Object.entries({ ...object.points, ...Object.fromEntries(entries) });
  return { ...object, points: Object.fromEntries(points.filter(([, point]) => point)) };
}

export const withPoints = (marks, index, entries) => withObject(marks, index, (object) => objectWith(object, entries));

// The object accepted, with each guess at one of these landmarks turned into what `settle` makes of it.
export function accepted({ doubtful, reviewed, ...object }, ids, settle = confirmed) {
  const guesses = ids.filter((id) => isGuess(object.points[id])).map((id) => [id, settle(object.points[id])]);
  return { ...objectWith(object, guesses), accepted: true };
}

// The object no longer accepted. Predictions become predictions again, but a person's imported labels stay labels.
export function unaccepted(object) {
  const isLabel = object.record && !object.imported;
  const taken = Object.entries(object.points).filter(
    ([, { state }]) => state === "unchecked" || (state === "accepted" && !isLabel),
  );
  const guesses = taken.map(([id, point]) => [id, { ...point, state: "predicted" }]);
  return { ...objectWith(object, guesses), accepted: false };
}

// The landmarks without those that are removed, which stay in the stored list to keep their place.
export function withoutRemoved({ points, contours, scale, scale_replaces }) {
  const live = points.filter(({ removed }) => !removed);
  const ids = live.map(({ id }) => id);
  const stays = new Set(ids);
  const among = (contour) => {
    const members = [...new Set(contour.filter((id) => stays.has(id)))];
    return isClosed(contour) && members.length > 2 ? [...members, members[0]] : members;
  };
  return {
    ids,
    scale,
    scale_replaces,
    points: live.map((point) => (stays.has(point.partner) ? point : { ...point, partner: undefined })),
    contours: contours.map(among).filter((contour) => contour.length > 1),
  };
}

// The landmarks as if these had never been.
export function withoutLandmarks(landmarks, ids) {
  const points = landmarks.points.map((point) => ({ ...point, removed: ids.includes(point.id) }));
  const rest = withoutRemoved({ ...landmarks, points });
  const removed = new Map(landmarks.points.map(({ id, removed }) => [id, removed]));
  const kept = rest.points.map((point) => ({ ...point, removed: removed.get(point.id) }));
  return { ...landmarks, points: kept, contours: rest.contours };
}
