// Undo and redo. A step holds the landmarks and marks from before an action; taking it swaps them with today's.

import { saveLandmarks, saveSheet } from "./saving.js";
import { activePane, otherPane, state } from "./state.js";

const DEPTH = 500;
export const stacks = { undo: [], redo: [] };

function snapshot(sheets, withLandmarks) {
  return { marks: new Map(sheets.map((sheet) => [sheet, sheet.marks])), landmarks: withLandmarks && state.landmarks };
}

// Call before an action. Actions in a row with the same `gesture`, such as nudges of one point, undo together.
export function remember({ landmarks = false, gesture } = {}) {
  const pane = activePane();
  const continues = gesture && stacks.undo.at(-1)?.gesture === gesture && !stacks.redo.length;
  stacks.redo = [];
  if (continues) return;
  const sheets = [pane.sheet, otherPane(pane)?.sheet].filter(Boolean);
  stacks.undo = [...stacks.undo.slice(-DEPTH), { ...snapshot(sheets, landmarks), gesture }];
}

// Returns the sheets that the step covers, the one that was being edited first.
export function travel(direction) {
  const step = stacks[direction].pop();
  if (!step) return [];
  const sheets = [...step.marks.keys()];
  stacks[direction === "undo" ? "redo" : "undo"].push(snapshot(sheets, Boolean(step.landmarks)));
  if (step.landmarks) {
    state.landmarks = { ...step.landmarks, removed: state.landmarks.removed };
    saveLandmarks();
  }
  for (const [sheet, marks] of step.marks) {
    if (sheet.marks === marks) continue;
    sheet.marks = marks;
    if (!sheet.provisional) saveSheet(sheet);
  }
  return sheets;
}

// For when another tab's work arrives: undoing past it would erase it unasked.
export function forget() {
  stacks.undo = [];
  stacks.redo = [];
}
