// Calls to the daemon, typed by its OpenAPI document.

const TOKEN = "opensrcer-token";

/** The daemon said no, or could not be reached (status 0). The message is meant for people. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {string | null} token The half of the session that, unlike the cookie, no other port is sent. */
export function keepToken(token) {
  if (token) localStorage.setItem(TOKEN, token);
  else localStorage.removeItem(TOKEN);
}

/**
 * @param {string} address
 * @param {RequestInit} [init]
 */
export async function send(address, init = {}) {
  const headers = { ...init.headers, "X-Session-Token": localStorage.getItem(TOKEN) ?? "" };
  const response = await fetch(address, { ...init, headers }).catch(() => {
    throw new Refusal("The daemon can't be reached. Start it with `opensrcer daemon start`.", 0);
  });
  if (response.ok) return response;
  const problem = isJson(response) ? (await response.json()).error : `${response.statusText} (${response.status}).`;
  throw new Refusal(problem, response.status);
}

/**
 * @template {Method} M
 * @template {PathFor<M>} P
 * @param {M} method
 * @param {P} path
 * @param {Input<Paths[P][M]>} [input]
 * @returns {Promise<Output<Paths[P][M]>>}
 */
export async function api(method, path, input) {
  const query = Object.entries(input?.query ?? {}).filter(([, value]) => value != null);
  const search = new URLSearchParams(query.map(([name, value]) => [name, String(value)]));
  const address = path.replace("{id}", encodeURIComponent(input?.id ?? "")) + (search.size ? `?${search}` : "");
  const response = await send(address, { method: method.toUpperCase(), body: JSON.stringify(input?.body) });
  return isJson(response) ? response.json() : /** @type {any} */ (response.text());
}

/** @param {Response} response */
function isJson(response) {
  return response.headers.get("Content-Type") === "application/json";
}
