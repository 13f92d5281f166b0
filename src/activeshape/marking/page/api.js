// Requests to the server. Addresses are relative, so each carries the token that is in the page's own path.

// Browsers finish a small request after the tab has closed, if asked to.
const KEEPALIVE_CHARACTERS = 20000;

export async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The server does not answer. Is activeshape mark still running?");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { status: response.status });
}

export const get = async (path) => (await request(path)).json();

export async function post(path, content) {
  const body = JSON.stringify(content);
  const headers = { "Content-Type": "application/json" };
  const keepalive = path === "save" && body.length < KEEPALIVE_CHARACTERS;
  return (await request(path, { method: "POST", headers, body, keepalive })).json();
}
