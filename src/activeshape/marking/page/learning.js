// Follows the model as it learns, and shows its held-out error.

import { get } from "./api.js";
import { byId, counted, setText } from "./dom.js";
import { fill, sortQueue } from "./navigation.js";
import { changed, shownPanes, state } from "./state.js";

const POLL_MILLISECONDS = 300;
const CHART = { width: 260, height: 56, margin: 5 };
let filledWith;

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

function paint({ training, examples, error, history, problem, starter, slips }) {
  const learned = examples ? `Trained on ${counted(examples, "shape")}` : "Accept an image to train";
  setText(byId("model-state"), training ? "Training…" : learned);
  byId("model-state").classList.toggle("busy", training);
  setText(byId("error"), error === null ? "–" : `${error.toFixed(2)} px`);
  byId("chart").hidden = history.length < 2;
  if (history.length > 1) paintChart(history);
  const notes = [problem, starter && "Predicting with the starting model.", ...slips.slice(0, 2)];
  setText(byId("model-note"), notes.filter(Boolean).join("\n"));
}

async function update() {
  const before = state.learner;
  const learner = (state.learner = await get("learner"));
  paint(learner);
  if (learner.scored !== before.scored) {
    for (const [id, score] of await get("scores")) if (state.images.has(id)) state.images.get(id).score = score;
    sortQueue();
  }
  // A new model redoes the images that nobody has touched.
  if (filledWith !== learner.generation && !state.dragging) {
    if (filledWith !== undefined) for (const pane of shownPanes()) if (pane.picture) fill(pane);
    filledWith = learner.generation;
  }
  changed();
}

export async function followLearner() {
  await update().catch((error) => setText(byId("model-note"), error.message));
  setTimeout(followLearner, POLL_MILLISECONDS);
}
