// What a bolt's state has for one key, read when the reader asks.

import { get, isLive, pathOf } from "../api.js";
import { h, redraw } from "../dom.js";
import { card, empty } from "./frame.js";

/** @type {{ page: string, note: string, value?: string } | undefined} */
let last;

/** @param {Topology} topology @param {ComponentPage} component */
export function lookup(topology, { id, states }) {
  if (states.length === 0) return null;
  const page = pathOf(topology.id, id);
  const shown = last?.page === page ? last : undefined;
  /** @param {SubmitEvent & { target: HTMLFormElement }} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const form = new FormData(event.target);
    const state = states[Number(form.get("state"))];
    const path = [id, state.name].map(encodeURIComponent).join("/");
    ask(page, `${pathOf(topology.id)}/state/${path}`, state, String(form.get("key")));
  };
  const options = states.map(({ name, keyType }, value) =>
    h("option", { value }, `${name}, by ${keyType}`),
  );
  const form = h(
    "form",
    { class: "lookup", onsubmit },
    h("select", { name: "state", "aria-label": "State" }, options),
    h("input", { name: "key", "aria-label": "Key", placeholder: "Key", autocomplete: "off" }),
    h("button", {}, "Look up"),
  );
  const hint = isLive(topology)
    ? "Type a text key as it is, and any other in JSON."
    : "A key can be looked up only while the topology runs.";
  const answer = h(
    "div",
    { role: "status", "aria-label": "Its value" },
    shown?.value !== undefined && h("pre", { class: "looked-up" }, shown.value),
    empty(shown?.note ?? hint),
  );
  return card("Look up a key", isLive(topology) && form, answer);
}

/** @param {string} page @param {string} path @param {StateName} state @param {string} typed */
async function ask(page, path, { name, keyType }, typed) {
  const key = keyType === "String" ? JSON.stringify(typed) : keyType === "()" ? "null" : typed;
  /** @type {NonNullable<typeof last>} */
  const asked = { page, note: `Looking up ${key}.` };
  last = asked;
  redraw();
  try {
    /** @type {Lookup} */
    const answer = await get(`${path}?${new URLSearchParams({ key })}`, keepDigits);
    const cover = answer.checkpointed ? "A checkpoint had" : "No checkpoint was known to have";
    const what = answer.found ? "this" : "nothing";
    asked.value = answer.found ? JSON.stringify(answer.value, null, 2) : undefined;
    asked.note = `At ${new Date().toLocaleTimeString()}, ${name} had ${what} for ${key}. ${cover} the same.`;
  } catch (error) {
    asked.note = `Nothing was looked up: ${error instanceof Error ? error.message : error}`;
  }
  redraw();
}

/**
 * JavaScript would round an integer past 2^53. Where a browser cannot keep its digits, it says so.
 * @param {string} _ @param {unknown} value @param {{ source?: string }} [context]
 */
function keepDigits(_, value, context) {
  if (!Number.isInteger(value) || Number.isSafeInteger(value)) return value;
  return Reflect.get(JSON, "rawJSON")?.(context?.source) ?? `about ${value}`;
}
