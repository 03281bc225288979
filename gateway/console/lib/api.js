// Calls to the public API.

import { reloadAll } from "./live.js";

export class Problem extends Error {
  /** @param {number} status @param {string} detail */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** Whether the request may or may not have been carried out. @param {{status?: number}} problem */
export const isUnanswered = ({ status = -1 }) => [0, 502, 503, 504].includes(status);

/** @param {string} path @param {RequestInit} [options] */
export async function send(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Problem(0, "The server cannot be reached.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => null);
  throw new Problem(response.status, problem?.detail ?? `The server answered ${response.status}.`);
}

/** @param {string} path @param {RequestInit} [options] @returns {Promise<any>} */
export async function request(path, options) {
  const response = await send(path, options);
  return response.status === 204 ? null : response.json();
}

/** A question that is asked with a body, and changes nothing.
 * @param {string} method @param {string} path @param {object} [body] */
export const ask = (method, path, body) =>
  request(path, { method, headers: { "content-type": "application/json" }, body: JSON.stringify(body) });

/** The keys of the writes that have had no answer, by what they asked. @type {Map<string, string>} */
const unanswered = new Map();

/** `randomUUID` is offered only over HTTPS and on loopback. */
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** Sent again after it got no answer, a write keeps its key, and so happens once.
 * @param {string} method @param {string} path @param {object | File} [body] @param {Json} [conditions] headers */
export async function write(method, path, body, conditions) {
  const content = body instanceof File ? body : JSON.stringify(body);
  const what = JSON.stringify([method, path, body instanceof File ? [body.size, body.lastModified] : body]);
  const key = unanswered.get(what) ?? newKey();
  // After any other write, the same one again is a new wish: Pause, Resume, Pause.
  unanswered.clear();
  try {
    return await request(path, { method, headers: { "idempotency-key": key, ...conditions }, body: content });
  } catch (error) {
    // An answer that broke off half-way has no status.
    if (!(error instanceof Problem) || isUnanswered(error)) unanswered.set(what, key);
    throw error;
  } finally {
    reloadAll();
  }
}

/** @param {string} path @param {object} [body] */
export const post = (path, body = {}) => write("POST", path, body);

/** @param {string} path @param {Record<string, unknown>} values */
export function withQuery(path, values) {
  const given = Object.entries(values).filter(([, value]) => value !== undefined && value !== "");
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return query ? `${path}${path.includes("?") ? "&" : "?"}${query}` : path;
}

/** A list's items, page after page, up to `most`.
 * @param {string} path @param {number} most @param {string} [cursor] where to start
 * @returns {Promise<{items: any[], more: boolean}>} */
export async function list(path, most, cursor) {
  const items = [];
  do {
    const page = await request(withQuery(path, { limit: Math.min(1000, most - items.length), cursor }));
    items.push(...page.items);
    cursor = page.next ?? undefined;
  } while (cursor !== undefined && items.length < most);
  return { items, more: cursor !== undefined };
}

/** A `PUT` would replace what has the name already. @param {string} path a list's @param {string} name */
export async function refuseTaken(path, name) {
  const { items } = await list(path, Infinity);
  if (items.some((item) => item.name === name)) throw new Error(`${name} is taken. Choose another name.`);
}

/** `default.agent.analyst` becomes `agents/analyst`, which is its path in the API and in the console.
 * @param {string} stream */
export function sessionPath(stream) {
  const [, kind, name] = stream.split(".");
  return kind === "inbox" ? "inbox" : `${kind === "side" ? "side-session" : kind}s/${name}`;
}

/** @param {string} path */
export const escapePath = (path) => path.split("/").map(encodeURIComponent).join("/");
