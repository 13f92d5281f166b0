// Loads the project and starts each part of the page.

import { get } from "./api.js";
import { mountCommands } from "./commands.js";
import { mountContrast } from "./contrast.js";
import { byId, toast } from "./dom.js";
import { mountExport } from "./exporting.js";
import { forget } from "./history.js";
import { mountLandmarks } from "./landmarks.js";
import { followLearner } from "./learning.js";
import { keepObjectInRange, open, sortQueue } from "./navigation.js";
import { mountPanes } from "./panes.js";
import { cancelPredictions } from "./predictions.js";
import { mountQueue } from "./queue.js";
import { resolveConflict } from "./saving.js";
import { shownPanes, state } from "./state.js";

addEventListener("unhandledrejection", ({ reason }) => toast(reason.message, "error"));

const project = await get("project");
document.title = `${project.name} · activeshape`;
byId("project").textContent = project.name;
for (const [id, name, status, present] of project.images) state.images.set(id, { id, name, status, present });
Object.assign(state, {
  landmarks: project.landmarks,
  landmarksRevision: project.landmarks.revision,
  settings: project.settings,
  tool: project.landmarks.points.length ? "points" : "add",
});
sortQueue();

mountPanes();
mountQueue();
mountLandmarks(project.schemes);
mountContrast();
mountExport(project.formats);
mountCommands();
byId("keep-mine").onclick = () => resolveConflict(true);
byId("take-theirs").onclick = async () => {
  cancelPredictions();
  forget();
  await resolveConflict(false);
  shownPanes().forEach(keepObjectInRange);
};

const first = state.images.get(state.settings.image) ?? state.queue.find(({ status }) => status !== "done");
followLearner();
await open((first ?? state.queue[0]).id);
