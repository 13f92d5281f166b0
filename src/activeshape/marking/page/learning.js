// Follows the model as it learns, and says which one predicts and how well.

import { get } from "./api.js";
import { byId, counted, setText } from "./dom.js";
import { open, selectOpen, sortQueue } from "./navigation.js";
import { fillBlanks } from "./predictions.js";
import { activePane, changed, pointsOf, shownPanes, state } from "./state.js";
import { frame } from "./viewport.js";

const POLL_MILLISECONDS = 300;
const RECENT_IMAGES = 5;
const CHART = { width: 260, height: 56, margin: 5 };
let scoredWith;

function paintChart(history) {
  const { width, height, margin } = CHART;
  const [first, last] = [history[0][0], history.at(-1)[0]];
  const worst = Math.max(...history.map(([, error]) => error)) || 1;
  const points = history.map(([count, error]) => [
    margin + (width - 2 * margin) * (last > first ? (count - first) / (last - first) : 1),
    height - (height - margin) * (error / worst),
  ]);
  byId("error-line").setAttribute("points", points.join(" "));
  byId("error-area").setAttribute("points", [[points[0][0], height], ...points, [width - margin, height]].join(" "));
  byId("error-now").setAttribute("transform", `translate(${points.at(-1)})`);
  setText(byId("error-from"), `${history[0][1].toFixed(1)} px at ${first}`);
  setText(byId("error-to"), counted(last, "object"));
}

const METHODS = {
  pretrained: "It builds on a pretrained network.",
  network: "It is a network that is trained on your images.",
};
const LEADERS = {
  "": "There is no model yet. Accept an image to train one.",
  imports: "The predictions are those of the imported file.",
  starter: "The starting model predicts.",
  quick: "Your quick model predicts.",
  stronger: "Your stronger model predicts.",
};

function learnedFrom({ leader, examples, checked }) {
  if (!examples) return "";
  if (leader === "imports" || leader === "starter") return "Your own model takes over when it does better.";
  const share = examples < checked ? `${examples} of your ${checked} objects so far` : counted(examples, "object");
  return `It learned from ${share}.`;
}

function effort() {
  const recent = [...state.corrections.values()].slice(-RECENT_IMAGES);
  const [moved, all] = ["moved", "all"].map((key) => recent.reduce((sum, each) => sum + each[key], 0));
  const images = recent.length > 1 ? `${recent.length} images` : "image";
  return all ? `In the last ${images}, you corrected ${moved} of ${counted(all, "point")}.` : "";
}

function paint(learner) {
  const { training, thorough, leader, error, found, history, problem, doubts } = learner;
  setText(byId("model-state"), training ? "Training…" : "");
  setText(
    byId("leader"),
    [LEADERS[leader], leader === "stronger" && METHODS[learner.method], learnedFrom(learner)].filter(Boolean).join(" "),
  );
  byId("figure").hidden = error === null;
  setText(byId("error"), `${error?.toFixed(1)} px`);
  const finds = found === null ? "" : ` There it finds ${Math.round(found * 100)}% of the objects.`;
  setText(byId("outlook"), error === null ? "" : `That is on images that it did not learn from.${finds}`);
  byId("chart").hidden = error === null || history.length < 2;
  if (history.length > 1) paintChart(history);
  setText(byId("effort"), effort());
  // Once the stronger model predicts, the line above says how far its training has come.
  const notes = [problem, leader !== "stronger" && thorough, ...doubts.slice(0, 2)];
  setText(byId("model-note"), notes.filter(Boolean).join("\n"));
}

async function fill(pane) {
  const { sheet } = pane;
  const before = pointsOf(pane);
  await fillBlanks(pane);
  if (pane.sheet !== sheet || pointsOf(pane) === before || Object.keys(before).length) return;
  if (!pane.steered) frame(pane);
  if (pane === activePane()) selectOpen();
}

async function poll() {
  const learner = (state.learner = await get("learner"));
  paint(learner);
  const scoring = `${state.view.order} ${learner.predicted}`;
  if (state.view.order === "doubt" && scoredWith !== scoring) {
    for (const [id, score] of await get("scores")) if (state.images.has(id)) state.images.get(id).score = score;
    sortQueue();
  }
  scoredWith = scoring;
  for (const pane of shownPanes().filter(({ sheet, wanted }) => sheet && sheet.id === wanted && !state.dragging)) {
    if (pane.problem?.unanswered) open(pane.wanted, { pane, asItWas: true });
    else if ((pane.sheet.filledWith ?? pane.sheet.generation) !== learner.generation) fill(pane);
    pane.sheet.filledWith = learner.generation;
  }
  changed();
}

export async function followLearner() {
  await poll().catch((error) => setText(byId("model-note"), error.message));
  setTimeout(followLearner, POLL_MILLISECONDS);
}
