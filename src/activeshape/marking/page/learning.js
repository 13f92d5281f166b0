// Follows the model as it learns, and shows its held-out error.

import { get } from "./api.js";
import { byId, counted, setText } from "./dom.js";
import { open, selectOpen, sortQueue } from "./navigation.js";
import { fillBlanks } from "./predictions.js";
import { activePane, changed, pointsOf, shownPanes, state } from "./state.js";
import { frame } from "./viewport.js";

const POLL_MILLISECONDS = 300;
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
  setText(byId("error-to"), counted(last, "shape"));
}

function paint({ training, thorough, examples, error, outlook, advice, history, problem, starter, slips }) {
  const learned = examples ? `Trained on ${counted(examples, "shape")}` : "Accept an image to train";
  setText(byId("model-state"), training ? "Training…" : learned);
  byId("model-state").classList.toggle("busy", training);
  setText(byId("error"), error === null ? "–" : `${error.toFixed(2)} px`);
  byId("chart").hidden = history.length < 2;
  if (history.length > 1) paintChart(history);
  setText(byId("outlook"), error === null ? "" : outlook);
  const notes = [
    problem,
    thorough ? `A stronger model is on its way. ${thorough}` : advice,
    starter && "Predicting with the starting model.",
    ...slips.slice(0, 2),
  ];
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
