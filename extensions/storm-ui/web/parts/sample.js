// A few of the tuples that a component emits, taken when the reader asks.

import { isSteerable, pathOf, post } from "../api.js";
import { h, redraw } from "../dom.js";
import { card, empty } from "./frame.js";
import { table } from "./table.js";

/** @type {{ path: string, isBusy: boolean, tuples: SampledTuple[], note: string } | undefined} */
let last;

/** @param {Topology} topology @param {ComponentPage} component */
export function sample(topology, component) {
  if (component.outputStats.length === 0) {
    const hint = "This bolt emits nothing. To see what it receives, sample one of its inputs.";
    return card("Tuples", null, empty(hint));
  }
  const path = pathOf(topology.id, component.id);
  const state = last?.path === path ? last : undefined;
  const onclick = () => state?.isBusy || take(path);
  const label = state?.isBusy ? "Sampling…" : "Sample tuples";
  const button = isSteerable(topology) && h("button", { onclick }, label);
  const note = state?.note ?? "Shows up to ten of its next emits, without their redacted fields.";
  return card("Tuples", button, state?.tuples.length ? tuples(state.tuples) : empty(note));
}

/** @param {string} path */
async function take(path) {
  const state = { path, isBusy: true, tuples: [], note: "Waiting for tuples." };
  last = state;
  redraw();
  try {
    state.tuples = (await post(`${path}/sample`)).tuples;
    state.note = "It emitted nothing in two seconds.";
  } catch (error) {
    state.note = `No sample was taken: ${error instanceof Error ? error.message : error}`;
  }
  state.isBusy = false;
  redraw();
}

/** @param {SampledTuple[]} rows */
function tuples(rows) {
  const field = (/** @type {SampledField} */ { name, value }) =>
    h(
      "span",
      { class: "field" },
      h("span", { class: "quiet" }, `${name} `),
      value === null ? h("span", { class: "badge" }, "redacted") : h("samp", {}, value),
    );
  return table(
    "Sampled tuples",
    [
      {
        title: "Fields",
        isText: true,
        value: (row) => row.fields.map(({ value }) => value).join(),
        show: (_, row) => h("div", {}, row.fields.map(field)),
      },
      { title: "Stream", value: (row) => row.stream },
      { title: "Task", value: (row) => row.task },
    ],
    rows,
  );
}
