// One spout or bolt: its charts, tasks, streams, errors and tuples.

import { get, getTopology, history, isLive, pathOf } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { rebalanceButton } from "../parts/actions.js";
import { charts } from "../parts/chart.js";
import * as columns from "../parts/columns.js";
import { findings } from "../parts/findings.js";
import { card, empty, heading, noErrors, statusBadge, windowPicker } from "../parts/frame.js";
import { lookup } from "../parts/lookup.js";
import { sample } from "../parts/sample.js";
import { stateAndTime } from "../parts/state.js";
import { table } from "../parts/table.js";
import { linkTo } from "../route.js";

/** @import { Column } from "../parts/table.js" */

/** @param {string} topologyName @param {string} name @param {string} window @returns {Promise<import("../dom.js").View>} */
export async function loadComponent(topologyName, name, window) {
  const query = new URLSearchParams({ window });
  const topology = await getTopology(topologyName, window);
  const path = pathOf(topology.id, name);
  /** @type {[ComponentPage, Point[]]} */
  const [component, points] = await Promise.all([get(`${path}?${query}`), history(path)]);
  const facts = [
    component.componentType,
    component.steps.join(", ") || format.clip(component.rustType.replaceAll(/\w+::/g, ""), 60),
    format.several(component.executors, "executor"),
    format.several(component.tasks, "task"),
  ];
  const draw = () => [
    heading(name, statusBadge(topology), facts.join(" · "), [rebalanceButton(topology, name)]),
    findings(topology),
    charts(component.componentType, points, !isLive(topology)),
    windowPicker(topology),
    tasks(topology, component),
    stateAndTime(TASK, component.executorStats),
    lookup(topology, component),
    h("div", { class: "pair" }, inputs(topology, component), outputs(topology, component)),
    sample(topology, component),
    errors(topology, component),
    ownMetrics(component),
  ];
  return { draw, isFinal: topology.ending !== null };
}

/** @type {Column<Task>} */
const TASK = { title: "Task", isText: true, value: (row) => row.task };

/** @param {Topology} topology @param {ComponentPage} component */
function tasks(topology, { componentType, executorStats, skew }) {
  const tuples = (/** @type {Task} */ task) => task.executed ?? task.emitted;
  const sum = executorStats.reduce((total, task) => total + tuples(task), 0) || 1;
  const most = Math.max(1, ...executorStats.map(tuples));
  /** @type {Column<Task>[]} */
  const all = [
    TASK,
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
  return card(
    "Tasks",
    h("span", { class: "quiet" }, note),
    table("Tasks", columns.apt(topology, all), executorStats),
  );
}

/** @param {Topology} topology @param {ComponentPage} component */
function inputs(topology, { inputStats }) {
  /** @type {Column<Input>[]} */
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
  return (
    inputStats.length > 0 &&
    card("Inputs", null, table("Inputs", columns.apt(topology, all), inputStats))
  );
}

/** @param {Topology} topology @param {ComponentPage} component */
function outputs(topology, { outputStats }) {
  /** @type {Column<Output>[]} */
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
  return (
    outputStats.length > 0 &&
    card("Outputs", null, table("Outputs", columns.apt(topology, all), outputStats))
  );
}

/** @param {Topology} topology @param {ComponentPage} component */
function errors(topology, component) {
  /** @type {Column<ComponentError>[]} */
  const all = [
    { title: "Error", isText: true, value: (row) => row.error, show: columns.errorText },
    { title: "Task", value: (row) => row.errorTask },
    {
      title: "When",
      value: (row) => row.errorLapsedSecs,
      show: (_, row) => columns.when(topology, row),
    },
  ];
  const [rows, reasons] = [component.componentErrors, columns.failureReasons(component)];
  const aside = reasons && h("span", { class: "bad" }, `Failures since the start – ${reasons}`);
  const none = reasons ? empty("None of those failures left an error here.") : noErrors(topology);
  const content = rows.length > 0 ? table("Errors", all, rows) : none;
  return card("Recent errors", aside, content);
}

/** @param {ComponentPage} component */
function ownMetrics({ userMetrics: { counters, gauges, histograms }, executorStats }) {
  const levels = (/** @type {string} */ name) => {
    const owners = executorStats.filter((task) => name in task.gauges);
    const each = owners.map((task) => `task ${task.task}: ${format.level(task.gauges[name])}`);
    return executorStats.length === 1 ? format.level(gauges[name]) : each.join(" · ");
  };
  const spread = (/** @type {Histogram} */ { count, mean, p50, p99 }) =>
    `${format.several(count, "value")}, mean ${format.brief(mean)}, p50 ${p50}, p99 ${p99}`;
  const rows = [
    ...Object.entries(counters).map(([name, value]) => [name, "counter", format.count(value)]),
    ...Object.keys(gauges).map((name) => [name, "gauge", levels(name)]),
    ...Object.entries(histograms).map(([name, value]) => [name, "histogram", spread(value)]),
  ];
  /** @type {Column<string[]>[]} */
  const all = [
    { title: "Name", isText: true, value: (row) => row[0] },
    { title: "Kind", isText: true, value: (row) => row[1] },
    { title: "Value", value: (row) => row[2], show: (text) => h("span", { class: "wraps" }, text) },
  ];
  return rows.length > 0 && card("Its own metrics", null, table("Own metrics", all, rows));
}
