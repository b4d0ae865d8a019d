// One topology: what is wrong, then the graph, the charts and Storm's tables.

import { componentsOf, getTopology, history, isLive, nameOf, pathOf } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { steeringButtons } from "../parts/actions.js";
import { charts } from "../parts/chart.js";
import * as columns from "../parts/columns.js";
import { findings } from "../parts/findings.js";
import {
  WINDOWS,
  badge,
  card,
  heading,
  noErrors,
  statusBadge,
  windowPicker,
} from "../parts/frame.js";
import { graph } from "../parts/graph.js";
import { checkpoints, stateAndTime } from "../parts/state.js";
import { table } from "../parts/table.js";
import { linkTo } from "../route.js";

/** @import { Column } from "../parts/table.js" */

/** @param {string} name @param {string} window @returns {Promise<import("../dom.js").View>} */
export async function loadTopology(name, window) {
  const topology = await getTopology(name, window);
  const points = await history(pathOf(topology.id));
  const { endTime, uptime, windowSeconds } = topology;
  const facts = [
    endTime === null
      ? `up ${uptime}`
      : `at ${format.moment(endTime)}, after ${format.span(windowSeconds)}`,
    format.several(topology.workersTotal, "worker"),
    format.several(topology.executorsTotal, "executor"),
    format.several(topology.tasksTotal, "task"),
  ];
  const draw = () => [
    heading(topology.name, statusBadge(topology), facts.join(" · "), steeringButtons(topology)),
    findings(topology),
    charts("topology", points, !isLive(topology)),
    graph(topology),
    checkpoints(topology),
    windowPicker(topology),
    card("Spouts", null, components(topology, "Spouts", columns.spoutWork, topology.spouts)),
    card("Bolts", null, components(topology, "Bolts", columns.boltWork, topology.bolts)),
    stateAndTime(nameColumn(topology), componentsOf(topology)),
    card("Errors and failures, since the start", null, errors(topology)),
    card("Workers", null, workers(topology)),
    h("div", { class: "pair" }, totals(topology), settings(topology)),
  ];
  return { draw, isFinal: topology.ending !== null };
}

/** @param {Topology} topology @returns {Column<Component>} */
function nameColumn(topology) {
  const show = (/** @type {string} */ name) => h("a", { href: linkTo(topology.name, name) }, name);
  return { title: "Name", isText: true, value: nameOf, show };
}

/** @param {Topology} topology @param {string} title @param {Column<Component>[]} work @param {Component[]} rows */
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
  return table(title, columns.apt(topology, all), rows);
}

/** @param {Topology} topology */
function errors(topology) {
  const rows = componentsOf(topology).filter(
    (each) => each.latestError || columns.failureReasons(each),
  );
  if (rows.length === 0) return noErrors(topology);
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
      value: (row) => row.latestError?.error ?? "–",
      show: columns.errorText,
    },
    {
      title: "Its time",
      value: (row) => row.latestError?.errorLapsedSecs,
      show: (_, row) => columns.when(topology, row.latestError),
    },
  ];
  return table("Last errors", all, rows);
}

/** @param {Topology} topology */
function workers(topology) {
  const state = (/** @type {WorkerRow} */ { reachable, restarted }) =>
    reachable ? (restarted ? "restarted" : "up") : "unreachable";
  /** @type {Column<WorkerRow>[]} */
  const all = [
    { title: "Worker", isText: true, value: (row) => row.worker },
    ...(isLive(topology) ? [{ title: "State", isText: true, value: state, show: badge }] : []),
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
  return table("Workers", columns.apt(topology, all), topology.workers);
}

/** @param {Topology} topology */
function totals({ topologyStats, ending }) {
  /** @type {Column<WindowTotals>[]} */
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
  const whole = topologyStats.filter(({ window }) => window === ":all-time");
  return card("Totals", null, table("Totals", all, ending ? whole : recentFirst));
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
