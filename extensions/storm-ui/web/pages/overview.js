// The list of topologies.

import { connection, getList, isLive } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { TONES } from "../parts/findings.js";
import { card, empty, heading, statusBadge } from "../parts/frame.js";
import { table } from "../parts/table.js";
import { linkTo } from "../route.js";

/** @type {import("../parts/table.js").Column<ListedTopology>[]} */
const COLUMNS = [
  {
    title: "Name",
    isText: true,
    value: (row) => row.name,
    show: (name) => h("a", { href: linkTo(name) }, name),
  },
  { title: "Status", isText: true, value: (row) => row.status, show: (_, row) => statusBadge(row) },
  { title: "Finding", isText: true, value: (row) => row.findings[0].headline, show: finding },
  { title: "Acked", value: (row) => recent(row)?.perSecond.acked, show: format.rate },
  {
    title: "Failed",
    value: (row) => recent(row)?.perSecond.failed,
    show: (rate) => h("span", { class: rate > 0 && "bad" }, format.rate(rate)),
  },
  {
    title: "Complete latency",
    value: (row) => Number(recent(row)?.completeLatency) || null,
    show: format.latency,
  },
  { title: "Uptime", value: (row) => row.uptimeSeconds, show: (_, row) => row.uptime },
  {
    title: "Workers",
    value: (row) => row.workersTotal,
    show: (all, { workersUnreachable: away }) => (away > 0 ? `${all - away} of ${all}` : all),
  },
  { title: "Executors", value: (row) => row.executorsTotal },
  { title: "Tasks", value: (row) => row.tasksTotal },
];

/** @param {ListedTopology} row */
function recent(row) {
  return isLive(row) ? row.recent : null;
}

/** @param {string} headline @param {ListedTopology} row */
function finding(headline, { findings, ending }) {
  if (connection.isLost && !ending) return "–";
  const more = findings.length > 1 && h("span", { class: "quiet" }, ` +${findings.length - 1}`);
  return h("span", { class: `wraps toned ${TONES[findings[0].severity]}` }, headline, more);
}

/** @returns {Promise<import("../dom.js").View>} */
export async function loadOverview() {
  const { topologies } = await getList();
  // Most processes have one topology, and whoever opens the UI wants to see it.
  if (location.hash === "" && topologies.length === 1) location.replace(linkTo(topologies[0].name));
  const running = topologies.filter(({ ending }) => !ending).length;
  const content = () =>
    topologies.length > 0
      ? table("Topologies", COLUMNS, topologies)
      : empty("No topology has been submitted yet. It will appear here when one is.");
  const draw = () => [
    heading("Topologies", null, connection.isLost ? "" : `${running} running`, []),
    card("In this process", null, content()),
  ];
  return { draw };
}
