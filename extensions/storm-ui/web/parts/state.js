// Checkpoints and restores, and the state and event time of components and tasks.

import { isLive } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { withCode } from "./findings.js";
import { card } from "./frame.js";
import { table } from "./table.js";

/** @import { Column } from "./table.js" */
/** @typedef {Pick<Component, "stateBytes" | "eventTime" | "late" | "deadLetters">} Row */

/** @param {Topology} topology */
export function checkpoints(topology) {
  if (!topology.checkpoints) return undefined;
  const { completed, last, pending, storedBytes, writtenBytes, restores } = topology.checkpoints;
  const when = (/** @type {LastCheckpoint} */ { time, ageSeconds }) =>
    isLive(topology) ? `${format.span(ageSeconds)} ago` : format.moment(time);
  const figures = [
    ["Last", last ? when(last) : "–"],
    ["It took", format.latency(last?.durationMs)],
    ["Size", format.bytes(storedBytes)],
    ["New in it", format.bytes(writtenBytes)],
    ["Completed", format.count(completed)],
  ];
  const tiles = figures.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value)));
  const wait =
    pending?.waitsFor &&
    `The next began ${format.span(pending.ageSeconds)} ago, and waits for ${pending.waitsFor}.`;
  /** @type {Column<Restore>[]} */
  const columns = [
    { title: "Restored because", isText: true, value: (row) => row.cause, show: sentence },
    { title: "When", value: (row) => row.time, show: format.moment },
  ];
  return card(
    "Checkpoints",
    wait && isLive(topology) && h("span", {}, withCode(wait)),
    h("dl", { class: "tiles" }, tiles),
    restores.length > 0 && table("Restores", columns, restores),
  );
}

/** @param {string} text */
function sentence(text) {
  return h("span", { class: "wraps" }, withCode(text));
}

/** @param {number | null} number */
function setAside(number) {
  return h("span", { class: Boolean(number) && "bad" }, format.count(number));
}

/** @param {EventTime | null} time */
function watermark(time) {
  if (!time) return "–";
  const reached = time.watermarkMs === null ? "none yet" : format.instant(time.watermarkMs);
  if (time.standing === "ended") return "the end of its input";
  return time.standing === "active" ? reached : `${reached}, ${time.standing}`;
}

/** @type {Column<Row>[]} */
const COLUMNS = [
  {
    title: "State",
    help: "Its size in the last checkpoint, where overwritten values can double it",
    value: (row) => row.stateBytes,
    show: format.bytes,
  },
  {
    title: "Watermark",
    value: (row) => row.eventTime && (row.eventTime.watermarkMs ?? 0),
    show: (_, row) => watermark(row.eventTime),
  },
  {
    title: "Lag",
    help: "How far its watermark is behind the clock",
    value: (row) => row.eventTime?.lagSeconds ?? null,
    show: (lag) => (lag === null ? "–" : `${format.span(Math.abs(lag))}${lag < 0 ? " ahead" : ""}`),
  },
  {
    title: "Held back by",
    help: "The partition or file that is furthest behind",
    value: (row) => row.eventTime?.partition ?? null,
    show: (partition) => h("span", { class: "wraps" }, partition ?? "–"),
  },
  { title: "Late", value: (row) => row.late, show: setAside },
  { title: "Dead letters", value: (row) => row.deadLetters, show: setAside },
];

/**
 * Only the rows and columns that have something to show.
 * @template {Row} R
 * @param {Column<R>} name @param {R[]} all
 */
export function stateAndTime(name, all) {
  const rows = all.filter((row) => row.stateBytes !== null || row.eventTime || row.deadLetters);
  const columns = COLUMNS.filter(({ value }) => rows.some((row) => value(row) !== null));
  const isStateless = rows.every((row) => row.stateBytes === null && !row.eventTime);
  const title = isStateless ? "Dead letters" : "State and event time";
  return rows.length > 0 && card(title, null, table(title, [name, ...columns], rows));
}
