// What marking has for the frames of a video: a look at their neighbours, and more of them.

import { post } from "./api.js";
import { byId, counted, setText, toast } from "./dom.js";
import { loadFrame } from "./footage.js";
import { open, sortQueue } from "./navigation.js";
import { allSaved } from "./saving.js";
import { activePane, changed, listImages, state, update } from "./state.js";

export const hasVideos = () => state.queue.some(({ video, present }) => video && present);
export const isFrame = ({ sheet }) => Boolean(state.images.get(sheet?.id)?.video);

// The marks stay those of the image itself. `peek` has the offset that is wanted, and the last picture that came.
export async function peek(step) {
  const pane = activePane();
  const { video, frame } = state.images.get(pane.sheet.id);
  const before = pane.peek;
  const offset = Math.max(-frame, (before?.offset ?? 0) + step);
  const own = (pane.peek = offset ? { ...before, offset } : null);
  changed();
  try {
    const picture = own && (await loadFrame(video, frame + offset));
    if (picture && pane.peek === own) Object.assign(own, { picture, shown: offset });
  } catch (error) {
    if (pane.peek === own) pane.peek = before?.picture && { ...before, offset: before.shown };
    throw error;
  } finally {
    changed();
  }
}

// Returns whether a neighbour was on show.
export function stopPeeking() {
  const peeking = state.panes.filter(({ peek }) => peek);
  for (const pane of peeking) pane.peek = null;
  changed();
  return peeking.length > 0;
}

export async function moreFrames() {
  const [before, hasModel] = [new Set(state.images.keys()), state.learner.covered.length > 0];
  update({ picking: true });
  try {
    await allSaved();
    listImages(await post("more_frames", {}));
  } finally {
    update({ picking: false });
  }
  sortQueue();
  const added = state.queue.filter(({ id }) => !before.has(id));
  if (!added.length) return toast("Every moment of the video has a frame already.");
  toast(`Added ${counted(added.length, "frame")} that ${hasModel ? "the model is least sure of" : "differ"}.`);
  if (state.congratulating) await open(added[0].id);
}

export function paintFrames() {
  document.body.classList.toggle("videos", hasVideos());
  setText(byId("more-frames"), state.picking ? "Looking for frames…" : "More frames");
}
