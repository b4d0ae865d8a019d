// Storm's columns, which components, tasks and streams share.

import { h, svg } from "../dom.js";
import * as format from "../format.js";

/** @import { Column } from "./table.js" */

/** @param {string} title @param {Exclude<keyof Counts, "perSecond">} key @returns {Column<Counts>} */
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

/** @param {keyof Rates} key @returns {Column<{ perSecond: Rates }>} */
export function rate(key) {
  const help = `Tuples ${key} per second`;
  return { title: "Rate", help, value: (row) => row.perSecond[key], show: format.rate };
}

/** @param {string} title @param {keyof Work["latencyMs"]} key @returns {Column<Work>[]} */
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

/** @type {Column<Work>[]} */
export const spoutWork = [
  rate("emitted"),
  emitted,
  transferred,
  acked,
  failed,
  ...latencies("Complete", "complete"),
  { title: "Pending", value: (row) => row.pending, show: format.count },
];

/** @type {Column<Work>[]} */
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

/** @type {Column<Partial<Occasion>>} */
export const when = {
  title: "When",
  value: (row) => row.errorLapsedSecs,
  show: (seconds) => (seconds === undefined ? "–" : `${format.span(seconds)} ago`),
};

/** @param {string} message */
export function errorText(message) {
  return h("samp", { class: "error" }, message);
}

/** @param {Work} work */
export function failureReasons({ failures }) {
  const reasons = Object.entries(failures).toSorted((a, b) => b[1] - a[1]);
  return reasons.map(([reason, number]) => `${reason}: ${format.count(number)}`).join(", ");
}
