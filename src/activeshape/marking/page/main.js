// Loads the project and starts each part of the page.

import { get } from "./api.js";
import { mountCommands } from "./commands.js";
import { mountContrast } from "./contrast.js";
import { byId, toast } from "./dom.js";
import { adopt } from "./edits.js";
import { mountExport } from "./exporting.js";
import { mountFinishing } from "./finishing.js";
import { paintFrames } from "./frames.js";
import { mountLandmarks } from "./landmarks.js";
import { followLearner } from "./learning.js";
import { open, sortQueue } from "./navigation.js";
import { mountPanes } from "./panes.js";
import { mountPlayer } from "./player.js";
import { openTracks } from "./proofreading.js";
import { mountQueue } from "./queue.js";
import { mountReview } from "./review.js";
import { resolveConflict } from "./saving.js";
import { documentOf, isToDo, listImages, onChange, state } from "./state.js";

addEventListener("unhandledrejection", ({ reason }) => toast(reason.message, "error"));

const project = await get("project");
document.title = `${project.name} · activeshape`;
byId("project").textContent = project.name;
listImages(project.images);
for (const [id, about] of Object.entries(project.tracks)) state.about.set(Number(id), about);
state.list = documentOf("landmarks", project.landmarks.revision, project.landmarks.landmarks);
state.view = { ...project.view, proofreading: project.view.proofreading && state.about.has(project.view.tracks) };
sortQueue();

mountReview();
mountPanes();
mountPlayer();
mountQueue();
mountLandmarks(project.schemes);
mountContrast();
mountExport(project.formats, project.track_formats, project.origin);
mountFinishing(project.folder);
mountCommands();
onChange(paintFrames);
byId("keep-mine").onclick = () => resolveConflict();
byId("take-theirs").onclick = () => resolveConflict(adopt);

const first = state.images.get(state.view.image) ?? state.queue.find(isToDo) ?? state.queue[0];
followLearner();
await (state.view.proofreading ? openTracks(state.view.tracks, state.view.frame) : open(first.id));
