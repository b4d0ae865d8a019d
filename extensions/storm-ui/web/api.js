// Talks to the HTTP API. Paths are relative, so the page also works under a proxy's prefix.

const TOKEN_KEY = "storm-ui-token";
const READ_TIMEOUT_MS = 10_000;
const POINTS_KEPT = 600;

/** The server answered, and said no. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem(TOKEN_KEY),
  /** @param {string} text */
  set: (text) => sessionStorage.setItem(TOKEN_KEY, text),
};

/** @param {string} topology @param {string} [component] */
export function pathOf(topology, component) {
  const path = `topology/${encodeURIComponent(topology)}`;
  return component === undefined ? path : `${path}/component/${encodeURIComponent(component)}`;
}

/** @param {string} path */
export function get(path) {
  return call(path, { signal: AbortSignal.timeout(READ_TIMEOUT_MS) });
}

/** @param {string} path @param {object} [body] */
export function post(path, body) {
  return call(path, { method: "POST", body: JSON.stringify(body) });
}

/** @param {string} path @param {RequestInit} options @returns {Promise<any>} */
async function call(path, options) {
  const secret = token.get();
  const headers = new Headers(secret ? { authorization: `Bearer ${secret}` } : {});
  const response = await fetch(`api/v1/${path}`, { ...options, headers });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(response.status, answer.errorMessage);
  return answer;
}

/** @type {{ path: string, points: Point[] }} */
let known = { path: "", points: [] };

/**
 * A chart's points. Only those that are new are fetched.
 * @param {string} path
 */
export async function history(path) {
  const earlier = known.path === path ? known.points : [];
  const { points } = await get(`${path}/history?after=${earlier.at(-1)?.time ?? 0}`);
  known = { path, points: earlier.concat(points).slice(-POINTS_KEPT) };
  return known.points;
}

/** @param {Component} component */
export function nameOf(component) {
  return component.spoutId ?? component.boltId ?? "";
}

/** @param {Topology} topology */
export function componentsOf(topology) {
  return [...topology.spouts, ...topology.bolts];
}

/** @param {Summary} topology */
export function isSteerable({ status }) {
  return status === "ACTIVE" || status === "INACTIVE";
}
