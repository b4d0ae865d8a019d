// One topology: what is wrong, then the graph, the charts and Storm's tables.

import { componentsOf, get, history, nameOf, pathOf } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { steeringButtons } from "../parts/actions.js";
import { charts } from "../parts/chart.js";
import * as columns from "../parts/columns.js";
import { findings } from "../parts/findings.js";
import { WINDOWS, card, empty, heading, statusBadge, windowPicker } from "../parts/frame.js";
import { graph } from "../parts/graph.js";
import { table } from "../parts/table.js";
import { linkTo } from "../route.js";

/** @import { Column } from "../parts/table.js" */

/** @param {string} name @param {string} window */
export async function loadTopology(name, window) {
  /** @type {Topology} */
  const topology = await get(`${pathOf(name)}?${new URLSearchParams({ window })}`);
  const points = await history(pathOf(topology.id));
  const facts = [
    `up ${topology.uptime}`,
    format.several(topology.workersTotal, "worker"),
    format.several(topology.executorsTotal, "executor"),
    format.several(topology.tasksTotal, "task"),
  ];
  const badge = () => statusBadge(topology.status);
  return () => [
    heading(topology.name, badge(), facts.join(" · "), steeringButtons(topology)),
    findings(topology),
    charts("topology", points),
    graph(topology),
    windowPicker(topology),
    card("Spouts", null, components(topology, "Spouts", columns.spoutWork, topology.spouts)),
    card("Bolts", null, components(topology, "Bolts", columns.boltWork, topology.bolts)),
    card("Errors and failures", null, errors(topology)),
    card("Workers", null, table("Workers", WORKERS, topology.workers)),
    h("div", { class: "pair" }, totals(topology), settings(topology)),
  ];
}

/** @param {Topology} topology @returns {Column<Component>} */
function nameColumn(topology) {
  const show = (/** @type {string} */ name) => h("a", { href: linkTo(topology.name, name) }, name);
  return { title: "Name", isText: true, value: nameOf, show };
}

/** @param {Topology} topology @param {string} title @param {Column<Work>[]} work @param {Component[]} rows */
function components(topology, title, work, rows) {
  /** @type {Column<Component>[]} */
  const all = [
    nameColumn(topology),
    {
      title: "Executors",
      help: "Executors, and the tasks that they share",
      value: (row) => row.executors,
      show: (executors, row) => `${executors} / ${row.tasks}`,
    },
    ...work,
    {
      title: "Skew",
      help: "The busiest task's tuples over the average task's. 1 is even.",
      value: (row) => row.skew,
      show: format.ratio,
    },
    {
      title: "Held up",
      help: "The share of the time that a task waited for room downstream",
      value: (row) => row.backpressure,
      show: format.percent,
    },
  ];
  return table(title, all, rows);
}

/** @param {Topology} topology */
function errors(topology) {
  const rows = componentsOf(topology).filter((each) => each.lastError !== "" || each.failed > 0);
  if (rows.length === 0) return empty("There have been none.");
  /** @type {Column<Component>[]} */
  const all = [
    nameColumn(topology),
    {
      title: "Failures by reason",
      isText: true,
      value: (row) => columns.failureReasons(row) || "–",
    },
    {
      title: "Last error",
      isText: true,
      value: (row) => row.lastError || "–",
      show: columns.errorText,
    },
    columns.when,
  ];
  return table("Last errors", all, rows);
}

/** @type {Column<WorkerRow>[]} */
const WORKERS = [
  { title: "Worker", isText: true, value: (row) => row.worker },
  {
    title: "State",
    isText: true,
    value: (row) => (row.reachable ? (row.restarted ? "restarted" : "up") : "unreachable"),
    show: statusBadge,
  },
  {
    title: "Tasks",
    isText: true,
    value: (row) =>
      Object.entries(row.componentNumTasks)
        .map(([name, tasks]) => `${name}\u00a0×${tasks}`)
        .join(", "),
    show: (text) => h("span", { class: "wraps" }, text),
  },
  { title: "Executors", value: (row) => row.executorsTotal },
  columns.rate("executed"),
];

/** @param {Topology} topology */
function totals({ topologyStats }) {
  /** @type {Column<Topology["topologyStats"][0]>[]} */
  const all = [
    { title: "Window", isText: true, value: (row) => WINDOWS.get(row.window) ?? null },
    columns.emitted,
    columns.transferred,
    columns.acked,
    columns.failed,
    {
      title: "Complete",
      value: (row) => Number(row.completeLatency) || null,
      show: format.latency,
    },
  ];
  const recentFirst = [...topologyStats.slice(-1), ...topologyStats.slice(0, -1)];
  return card("Totals", null, table("Totals", all, recentFirst));
}

/** @param {Topology} topology */
function settings({ configuration }) {
  /** @type {Column<[string, unknown]>[]} */
  const all = [
    { title: "Key", isText: true, value: ([key]) => key },
    { title: "Value", value: ([, value]) => String(value ?? "default") },
  ];
  return card("Settings", null, table("Settings", all, Object.entries(configuration)));
}
