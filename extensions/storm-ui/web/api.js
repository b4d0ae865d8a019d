// Talks to the HTTP API. Paths are relative, so the page also works under a proxy's prefix.

const TOKEN_KEY = "storm-ui-token";
const READ_TIMEOUT_MS = 10_000;
const POINTS_KEPT = 600;

/** The server answered, and said no. */
export class Refused extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Whether the last fetch went unanswered, so that what is shown is of the past. */
export const connection = { isLost: false };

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

/** @typedef {Parameters<typeof JSON.parse>[1]} Reviver */

/** @param {string} path @param {Reviver} [reviver] */
export function get(path, reviver) {
  return call(path, { signal: AbortSignal.timeout(READ_TIMEOUT_MS) }, reviver);
}

/** @param {string} path @param {object} [body] */
export function post(path, body) {
  return call(path, { method: "POST", body: JSON.stringify(body) });
}

/** @param {string} path @param {RequestInit} options @param {Reviver} [reviver] @returns {Promise<any>} */
async function call(path, options, reviver) {
  const secret = token.get();
  // A server whose run has ended stays for a moment if it knows that it is watched.
  const headers = new Headers({ "storm-ui-watching": "1" });
  if (secret) headers.set("authorization", `Bearer ${secret}`);
  const { response, answer } = await exchange(path, { ...options, headers }, reviver).catch(() => {
    throw new Error("the process gave no answer, so it may or may not have acted");
  });
  if (answer && response.ok) return answer;
  if (answer?.errorMessage) throw new Refused(response.status, answer.errorMessage);
  throw new Error(`something other than the process answered, with status ${response.status}`);
}

/** @param {string} path @param {RequestInit} options @param {Reviver} reviver */
async function exchange(path, options, reviver) {
  const response = await fetch(`api/v1/${path}`, options);
  const isJson = response.headers.get("content-type")?.startsWith("application/json");
  return { response, answer: isJson ? JSON.parse(await response.text(), reviver) : undefined };
}

/**
 * The latest run of this name.
 * @param {string} name @param {string} window
 * @returns {Promise<Topology>}
 */
export async function getTopology(name, window) {
  let id = name;
  // That is the path of the list, so such a topology has to be asked for by its id.
  if (name === "summary") {
    const { topologies } = await getList();
    const found = topologies.find((each) => each.name === name);
    if (!found) throw new Refused(404, "there is no topology `summary`");
    id = found.id;
  }
  return get(`${pathOf(id)}?${new URLSearchParams({ window })}`);
}

/** @returns {Promise<TopologyList>} */
export function getList() {
  return get("topology/summary");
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

/** Whether its figures are of the present. @param {Summary} topology */
export function isLive({ ending }) {
  return !ending && !connection.isLost;
}

/** @param {Summary} topology */
export function isSteerable({ status }) {
  return !connection.isLost && (status === "ACTIVE" || status === "INACTIVE");
}
