// Requests to the server. Addresses are relative, so each carries the token that is in the page's own path.

// Browsers finish a small request after the tab has closed, if asked to.
const KEEPALIVE_CHARACTERS = 20000;

export async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    const message = "The server does not answer. If it has stopped, run the same activeshape mark command again.";
    throw Object.assign(new Error(message), { unanswered: true });
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { status: response.status });
}

export const get = async (path) => (await request(path)).json();

export function send(path, content) {
  const body = JSON.stringify(content);
  const headers = { "Content-Type": "application/json" };
  const keepalive = path === "save" && body.length < KEEPALIVE_CHARACTERS;
  return request(path, { method: "POST", headers, body, keepalive });
}

export const post = async (path, content) => (await send(path, content)).json();
export const picture = async (path, content) => createImageBitmap(await (await send(path, content)).blob());
