// How the person likes to see the images. Kept in the project, so that it holds from one sitting to the next.

import { post } from "./api.js";
import { toast } from "./dom.js";
import { changed, state } from "./state.js";

let waiting = null;

export function setSetting(key, value) {
  state.settings[key] = value;
  changed();
  const idle = !waiting;
  waiting = { ...waiting, [key]: value };
  if (idle) send();
}

async function send() {
  await null;
  while (Object.keys(waiting).length) {
    const settings = waiting;
    waiting = {};
    await post("settings", settings).catch((error) => toast(error.message, "error"));
  }
  waiting = null;
}
