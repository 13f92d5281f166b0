// The frames of a video. The server decodes them in runs, and is quickest if it is asked for those in order.

import { send } from "./api.js";
import { Picture } from "./pictures.js";

const RUN = 10; // frames
const KEPT = 30; // runs
const runs = new Map();
let queue = Promise.resolve();
let wanted = [];

async function fetchRun(video, run) {
  const response = await send("footage", { video, first: run * RUN, count: RUN });
  const [{ width, height, frames }, content] = [JSON.parse(response.headers.get("X-Frames")), await response.blob()];
  let end = 0;
  return frames.map((each) =>
    typeof each === "string"
      ? { fault: each }
      : { width, height, jpeg: content.slice(end, (end += each), "image/jpeg") },
  );
}

// One request at a time. A run that nobody wants by its turn, as in a drag along the timeline, is passed over.
function load(video, run) {
  const key = `${run} ${video}`;
  if (!runs.has(key)) {
    const forget = () => void runs.delete(key);
    const frames = queue.then(() => (wanted.includes(key) ? fetchRun(video, run) : forget()));
    queue = frames.catch(forget);
    runs.set(key, frames);
    if (runs.size > KEPT) runs.delete(runs.keys().find((other) => !wanted.includes(other)));
  }
  return runs.get(key);
}

// Gives nothing if a later call has made it needless. `ahead` is how many more runs to get ready.
export async function loadFrame(video, number, ahead = 0) {
  const needed = Array.from({ length: ahead + 1 }, (_, index) => Math.floor(number / RUN) + index);
  wanted = needed.map((run) => `${run} ${video}`);
  const [frames] = needed.map((run) => load(video, run));
  const { fault, jpeg, ...size } = (await frames)?.[number % RUN] ?? {};
  if (fault) throw Object.assign(new Error(fault), { status: 400 });
  return jpeg && new Picture({ ...size, channels: 4, depth: "shallow", bitmap: await createImageBitmap(jpeg) });
}
