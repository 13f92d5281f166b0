// The only ways in which a document changes: a named edit, its undoing, a prediction, and what the server sends.

import { isUnsaved, save } from "./saving.js";
import { changed, documentOf, shownPanes, state, update } from "./state.js";

const DEPTH = 500;
export const history = { undo: [], redo: [] };

const snapshot = (documents) =>
  new Map([...documents].map((each) => [each, { content: each.content, shown: each.shown }]));

// What a person does. `changes` pairs documents with their new content, the one in hand first.
// Edits in a row with the same `gesture`, such as the moves of one drag, are undone together.
export function edit(name, changes, gesture) {
  const continues = gesture && history.undo.at(-1)?.gesture === gesture && !history.redo.length;
  if (!continues) {
    // The rings of an image on show follow the edit, and so must go back with it.
    const onShow = state.view.review ? [] : shownPanes().flatMap(({ sheet }) => sheet ?? []);
    const versions = snapshot([...changes.map(([each]) => each), ...onShow]);
    history.undo = [...history.undo.slice(-DEPTH), { name, gesture, versions }];
    history.redo = [];
  }
  for (const [each, content] of changes) {
    Object.assign(each, { content, shown: content, turn: each.turn + !continues });
  }
  update({ congratulating: false });
  save();
}

// Returns the step that was undone or redone, if there was one.
export function travel(direction) {
  const step = history[direction].pop();
  if (!step) return undefined;
  history[direction === "undo" ? "redo" : "undo"].push({ name: step.name, versions: snapshot(step.versions.keys()) });
  for (const [each, version] of step.versions) Object.assign(each, version, { turn: each.turn + 1 });
  update({ congratulating: false });
  save();
  return step;
}

// New predictions. They are stored along with a person's objects, and by themselves are only shown.
export function predicted(sheet, shown) {
  Object.assign(sheet, { shown }, sheet.content.objects.length && { content: shown });
  changed();
  save();
}

// Another tab's version. Undoing past it would erase it unasked, so the history goes.
export function adopt(each, revision, content) {
  Object.assign(each, documentOf(each.id, revision, content), { turn: each.turn + 1 });
  Object.assign(history, { undo: [], redo: [] });
  changed();
}

// The sheet for what the server says of an image. Unsaved edits stand, and so, if it is `onShow`, do its predictions.
export function received({ image, revision, marks, shown, scale, ...facts }, onShow = false) {
  if (!state.sheets.has(image)) state.sheets.set(image, documentOf(image, revision, marks));
  const sheet = state.sheets.get(image);
  if (scale !== undefined) sheet.scale = scale;
  if (isUnsaved(sheet) || revision < sheet.revision) return sheet;
  if (revision > sheet.revision) adopt(sheet, revision, marks);
  if (!onShow) Object.assign(sheet, facts, { shown: shown ?? sheet.content });
  return sheet;
}
