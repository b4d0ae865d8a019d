// One spout or bolt: its charts, tasks, streams, errors and tuples.

import { get, history, pathOf } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { rebalanceButton } from "../parts/actions.js";
import { charts } from "../parts/chart.js";
import * as columns from "../parts/columns.js";
import { findings } from "../parts/findings.js";
import { card, empty, heading, windowPicker } from "../parts/frame.js";
import { sample } from "../parts/sample.js";
import { table } from "../parts/table.js";
import { linkTo } from "../route.js";

/** @import { Column } from "../parts/table.js" */

/** @param {string} topologyName @param {string} name @param {string} window */
export async function loadComponent(topologyName, name, window) {
  const query = new URLSearchParams({ window });
  /** @type {Topology} */
  const topology = await get(`${pathOf(topologyName)}?${query}`);
  const path = pathOf(topology.id, name);
  /** @type {[ComponentPage, Point[]]} */
  const [component, points] = await Promise.all([get(`${path}?${query}`), history(path)]);
  const facts = [
    component.steps.join(", ") || format.clip(component.rustType.replaceAll(/\w+::/g, ""), 60),
    format.several(component.executors, "executor"),
    format.several(component.tasks, "task"),
  ];
  const badge = () => h("span", { class: "badge" }, component.componentType);
  return () => [
    heading(name, badge(), facts.join(" · "), [rebalanceButton(topology, name)]),
    findings(topology),
    charts(component.componentType, points),
    windowPicker(topology),
    tasks(component),
    h("div", { class: "pair" }, inputs(topology, component), outputs(component)),
    sample(topology, component),
    errors(component),
    ownMetrics(component),
  ];
}

/** @param {ComponentPage} component */
function tasks({ componentType, executorStats, skew }) {
  const tuples = (/** @type {Task} */ task) => task.executed ?? task.emitted;
  const sum = executorStats.reduce((total, task) => total + tuples(task), 0) || 1;
  const most = Math.max(1, ...executorStats.map(tuples));
  /** @type {Column<Task>[]} */
  const all = [
    { title: "Task", isText: true, value: (row) => row.task },
    { title: "Executor", value: (row) => row.executor },
    { title: "Worker", value: (row) => row.worker },
    {
      title: "Share",
      help: "Its share of the component's tuples",
      value: tuples,
      show: (own) => columns.bar(own / most, "first", format.percent(own / sum)),
    },
    ...(componentType === "bolt" ? columns.boltWork : columns.spoutWork),
  ];
  const note = skew !== null && `The busiest has ${format.ratio(skew)} times an even share.`;
  return card("Tasks", h("span", { class: "quiet" }, note), table("Tasks", all, executorStats));
}

/** @param {Topology} topology @param {ComponentPage} component */
function inputs(topology, { inputStats }) {
  /** @type {Column<ComponentPage["inputStats"][0]>[]} */
  const all = [
    {
      title: "From",
      isText: true,
      value: (row) => row.component,
      show: (name) => h("a", { href: linkTo(topology.name, name) }, name),
    },
    { title: "Stream", isText: true, value: (row) => row.stream },
    columns.rate("executed"),
    columns.executed,
    columns.acked,
    columns.failed,
  ];
  return inputStats.length > 0 && card("Inputs", null, table("Inputs", all, inputStats));
}

/** @param {ComponentPage} component */
function outputs({ outputStats }) {
  /** @type {Column<ComponentPage["outputStats"][0]>[]} */
  const all = [
    { title: "Stream", isText: true, value: (row) => row.stream },
    {
      title: "Fields",
      isText: true,
      value: (row) => row.fields.map(({ name }) => name).join(", "),
      show: (text) => h("span", { class: "wraps" }, text),
    },
    columns.rate("emitted"),
    columns.emitted,
    columns.transferred,
  ];
  return outputStats.length > 0 && card("Outputs", null, table("Outputs", all, outputStats));
}

/** @param {ComponentPage} component */
function errors(component) {
  /** @type {Column<ComponentPage["componentErrors"][0]>[]} */
  const all = [
    { title: "Error", isText: true, value: (row) => row.error, show: columns.errorText },
    { title: "Task", value: (row) => row.errorTask },
    columns.when,
  ];
  const [rows, reasons] = [component.componentErrors, columns.failureReasons(component)];
  const aside = reasons && h("span", { class: "bad" }, `Failures by reason – ${reasons}`);
  const content = rows.length > 0 ? table("Errors", all, rows) : empty("There have been none.");
  return card("Recent errors", aside, content);
}

/** @param {ComponentPage} component */
function ownMetrics({ userMetrics: { counters, gauges, histograms } }) {
  const spread = (/** @type {(typeof histograms)[string]} */ { count, mean, p50, p99 }) =>
    `${format.several(count, "value")}, mean ${format.brief(mean)}, p50 ${p50}, p99 ${p99}`;
  const rows = [
    ...Object.entries(counters).map(([name, value]) => [name, "counter", format.count(value)]),
    ...Object.entries(gauges).map(([name, value]) => [name, "gauge", format.count(value)]),
    ...Object.entries(histograms).map(([name, value]) => [name, "histogram", spread(value)]),
  ];
  /** @type {Column<string[]>[]} */
  const all = [
    { title: "Name", isText: true, value: (row) => row[0] },
    { title: "Kind", isText: true, value: (row) => row[1] },
    { title: "Since the start", value: (row) => row[2] },
  ];
  return rows.length > 0 && card("Its own metrics", null, table("Own metrics", all, rows));
}
