// How the person likes to see the images. Kept in the project, so that it holds from one sitting to the next.

import { post } from "./api.js";
import { state, update } from "./state.js";

let sending = null;

// Resolves when the server has heard.
export function setView(changes) {
  update({ view: { ...state.view, ...changes } });
  return (sending ??= send());
}

async function send() {
  await null;
  for (let sent; sent !== state.view;) {
    sent = state.view;
    await post("view", sent).catch(() => {}); // no work is lost with it, and the next change sends it all again
  }
  sending = null;
}
