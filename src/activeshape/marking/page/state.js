// All that the page knows. `landmarks` and each sheet's `marks` are replaced and never changed in place,
// so undo only has to keep the old ones.

export const state = {
  images: new Map(), // id -> { id, name, status, present, score }
  queue: [], // the images in the order of work
  sheets: new Map(), // image id -> { id, revision, marks, provisional: only predicted, and so not saved }
  landmarks: { points: [], contours: [], removed: [] },
  landmarksRevision: 0,
  settings: {}, // contrast, order, framing and the last image: kept in the project
  learner: { covered: [], history: [] },
  panes: [0, 1].map(() => ({ sheet: null, object: 0, picture: null, problem: "", view: null, cursor: null })),
  active: 0,
  paired: false,
  selection: [], // landmark ids, in the order of choosing
  tool: "points", // or "add" or "shape"
  dragging: false,
  refit: true,
  names: false,
  magnifier: true,
  bare: false,
};

const painters = [];
let scheduled = false;

export const onChange = (painter) => painters.push(painter);

export function changed() {
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    for (const painter of painters) painter();
  });
}

export function toggle(key) {
  state[key] = !state[key];
  changed();
}

export const activePane = () => state.panes[state.active];
export const shownPanes = () => (state.paired ? state.panes : [activePane()]);
export const otherPane = (pane) => shownPanes().find((other) => other !== pane && other.picture);
export const landmarkIds = () => state.landmarks.points.map(({ id }) => id);
export const objectOf = (pane) => pane.sheet?.marks.objects[pane.object];
export const pointsOf = (pane) => objectOf(pane)?.points ?? {};

export const isSettled = (point) => point !== undefined && point.state !== "predicted";
export const hasPlace = (point) => point?.x !== undefined;

// [id, point] for each current landmark that has a place on this object.
export const located = (points) =>
  landmarkIds()
    .map((id) => [id, points[id]])
    .filter(([, point]) => hasPlace(point));

export function withObject(marks, index, change) {
  const objects = [...marks.objects];
  const object = objects[index] ?? { accepted: false, points: {} };
  objects[index] = { ...object, ...change(object) };
  return { empty: false, objects };
}

// The marks with some points of one object replaced. An undefined point opens its landmark.
export const withPoints = (marks, index, replacements) =>
  withObject(marks, index, ({ points }) => ({
    points: Object.fromEntries(Object.entries({ ...points, ...replacements }).filter(([, point]) => point)),
  }));

export function select(...ids) {
  state.selection = ids.filter((id) => id !== undefined);
  changed();
}

export function extendSelection(id) {
  const others = state.selection.filter((chosen) => chosen !== id);
  select(...others, others.length === state.selection.length ? id : undefined);
}
