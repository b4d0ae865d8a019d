// Storm's columns, which components, tasks and streams share.

import { isLive } from "../api.js";
import { h, svg } from "../dom.js";
import * as format from "../format.js";

/** @import { Column } from "./table.js" */

/** @typedef {Partial<Pick<Work, "emitted" | "transferred" | "executed" | "acked" | "failed">>} Counts */
/** @typedef {Work & { queued: number, pending: number }} Unit A component or a task. */

/** @param {string} title @param {keyof Counts} key @returns {Column<Counts>} */
function counted(title, key) {
  return { title, value: (row) => row[key], show: format.count };
}

export const emitted = counted("Emitted", "emitted");
export const transferred = counted("Transferred", "transferred");
export const executed = counted("Executed", "executed");
export const acked = counted("Acked", "acked");

/** @type {Column<Counts>} */
export const failed = {
  ...counted("Failed", "failed"),
  show: (number) => h("span", { class: number > 0 && "bad" }, format.count(number)),
};

/** @param {keyof Rates} key @returns {Column<{ perSecond: Partial<Rates> }>} */
export function rate(key) {
  const help = `Tuples ${key} per second`;
  return { title: "Rate", help, value: (row) => row.perSecond[key], show: format.rate };
}

/**
 * A run that has ended has counts, and no rates.
 * @template Row
 * @param {Topology} topology @param {Column<Row>[]} all
 */
export function apt({ ending }, all) {
  return ending ? all.filter(({ title }) => title !== "Rate") : all;
}

/** @param {string} title @param {keyof Latencies} key @returns {Column<Work>[]} */
function latencies(title, key) {
  const column = (/** @type {string} */ name, /** @type {keyof Spread} */ figure) => ({
    title: name,
    help: `The ${figure} of the ${key} latency`,
    value: (/** @type {Work} */ row) => row.latencyMs[key]?.[figure],
    show: format.latency,
  });
  return [column(title, "mean"), column(`${title} p99`, "p99")];
}

/** @param {number} share @param {string} tone @param {string} text */
export function bar(share, tone, text) {
  const parts = [
    svg("rect", { width: "100%", height: "100%", rx: 3, class: "track" }),
    svg("rect", { width: format.percent(share), height: "100%", rx: 3 }),
  ];
  return h("span", { class: `bar ${tone}` }, svg("svg", { "aria-hidden": "true" }, parts), text);
}

/** @type {Column<Unit>[]} */
export const spoutWork = [
  rate("emitted"),
  emitted,
  transferred,
  acked,
  failed,
  ...latencies("Complete", "complete"),
  { title: "Pending", value: (row) => row.pending, show: format.count },
];

/** @type {Column<Unit>[]} */
export const boltWork = [
  {
    title: "Capacity",
    help: "The share of the time in execute, lately. A bolt shows its busiest executor.",
    value: (row) => Number(row.capacity),
    show: (capacity) => bar(capacity, format.heat(capacity), format.ratio(capacity)),
  },
  rate("executed"),
  executed,
  emitted,
  transferred,
  acked,
  failed,
  ...latencies("Execute", "execute"),
  ...latencies("Process", "process"),
  { title: "Queued", value: (row) => row.queued, show: format.count },
];

/** @param {Topology} topology @param {ComponentError | null} error */
export function when(topology, error) {
  if (!error) return "–";
  if (!isLive(topology)) return format.moment(error.errorTime);
  return error.errorLapsedSecs === 0 ? "just now" : `${format.span(error.errorLapsedSecs)} ago`;
}

/** @param {string} message */
export function errorText(message) {
  return h("samp", { class: "error" }, message);
}

/** @param {Component} component */
export function failureReasons({ failuresSinceStart }) {
  const reasons = Object.entries(failuresSinceStart).toSorted((a, b) => b[1] - a[1]);
  return reasons.map(([reason, number]) => `${reason}: ${format.count(number)}`).join(", ");
}
