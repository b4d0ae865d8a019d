// The list of topologies.

import { get, isSteerable } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { card, empty, heading, statusBadge } from "../parts/frame.js";
import { table } from "../parts/table.js";
import { linkTo } from "../route.js";

/** @typedef {Summary & { recent: Totals }} Row */

/** @type {import("../parts/table.js").Column<Row>[]} */
const COLUMNS = [
  {
    title: "Name",
    isText: true,
    value: (row) => row.name,
    show: (name) => h("a", { href: linkTo(name) }, name),
  },
  { title: "Status", isText: true, value: (row) => row.status, show: statusBadge },
  {
    title: "Bottleneck",
    isText: true,
    value: (row) => (isSteerable(row) && row.bottleneck) || "",
    show: (bolt, row) =>
      bolt ? h("a", { href: linkTo(row.name, bolt), class: "bad" }, bolt) : "–",
  },
  { title: "Acked", value: (row) => row.recent.perSecond.acked, show: format.rate },
  {
    title: "Failed",
    value: (row) => row.recent.perSecond.failed,
    show: (rate) => h("span", { class: rate > 0 && "bad" }, format.rate(rate)),
  },
  {
    title: "Complete latency",
    value: (row) => Number(row.recent.completeLatency) || null,
    show: format.latency,
  },
  { title: "Uptime", value: (row) => row.uptimeSeconds, show: (_, row) => row.uptime },
  { title: "Workers", value: (row) => row.workersTotal },
  { title: "Executors", value: (row) => row.executorsTotal },
  { title: "Tasks", value: (row) => row.tasksTotal },
];

export async function loadOverview() {
  /** @type {{ topologies: Row[] }} */
  const { topologies } = await get("topology/summary");
  // Most processes have one topology, and whoever opens the UI wants to see it.
  if (location.hash === "" && topologies.length === 1) location.replace(linkTo(topologies[0].name));
  const running = `${topologies.filter(isSteerable).length} running`;
  const content = () =>
    topologies.length > 0
      ? table("Topologies", COLUMNS, topologies)
      : empty("No topology has been submitted yet. It will appear here when one is.");
  return () => [heading("Topologies", null, running, []), card("In this process", null, content())];
}
