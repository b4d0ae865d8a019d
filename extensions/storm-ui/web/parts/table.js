// A table that is sorted by the heading that was last pressed.

import { h, redraw } from "../dom.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => any} value What it is sorted by.
 * @property {(value: any, row: Row) => import("../dom.js").Child} [show]
 * @property {boolean} [isText]
 * @property {string} [help]
 */

/** By table. @type {Map<string, { title: string, isRising: boolean }>} */
const orders = new Map();

/**
 * @template Row
 * @param {string} name
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
export function table(name, columns, rows) {
  const order = orders.get(name);
  const key = columns.find(({ title }) => title === order?.title)?.value;
  const sign = order?.isRising ? 1 : -1;
  const sorted = key ? rows.toSorted((a, b) => sign * compare(key(a), key(b))) : rows;
  const cells = (/** @type {Row} */ row) =>
    columns.map(({ value, show = String, isText }) =>
      h("td", { class: isText && "text" }, show(value(row), row)),
    );
  const headings = columns.map((column) => heading(name, column));
  const body = sorted.map((row) => h("tr", {}, cells(row)));
  const parts = [h("thead", {}, h("tr", {}, headings)), h("tbody", {}, body)];
  return h("div", { class: "scrolls" }, h("table", { "aria-label": name }, parts));
}

/** @template Row @param {string} name @param {Column<Row>} column */
function heading(name, { title, isText = false, help }) {
  const order = orders.get(name);
  const isRising = order?.title === title ? order.isRising : undefined;
  const onclick = () => {
    orders.set(name, { title, isRising: isRising === undefined ? isText : !isRising });
    redraw();
  };
  const sort = isRising !== undefined && (isRising ? "ascending" : "descending");
  const button = h("button", { onclick, title: help }, title);
  return h("th", { scope: "col", class: isText && "text", "aria-sort": sort }, button);
}

/** @param {any} a @param {any} b */
function compare(a, b) {
  if (typeof a === "string") return a.localeCompare(b ?? "", "en", { numeric: true });
  return (a ?? -1) - (b ?? -1);
}
