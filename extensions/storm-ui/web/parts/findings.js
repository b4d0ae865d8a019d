// Says in words where a topology is slow or failing, and what to do about it.

import { isSteerable, nameOf } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { linkTo } from "../route.js";
import { rebalanceButton } from "./actions.js";
import { errorText, failureReasons } from "./columns.js";

/** @import { Child } from "../dom.js" */

/** The table of errors has the rest. */
const FAILING_SHOWN = 3;
/** A task with this many times its share has a hot key. */
const HIGH_SKEW = 2;

/** @param {Topology} topology */
export function findings(topology) {
  const all = [
    ...ending(topology),
    ...outages(topology),
    ...bottleneck(topology),
    ...failing(topology),
  ];
  const calm = finding("cool", ["The bolts are keeping up."], ["The spouts set the pace."]);
  return h("ul", { class: "findings", "aria-label": "Findings" }, all.length > 0 ? all : calm);
}

/** @param {string} tone @param {Child[]} what @param {Child[]} detail @param {Child} [remedy] */
function finding(tone, what, detail, remedy) {
  return h("li", { class: tone }, h("p", {}, h("strong", {}, what), " ", detail), remedy);
}

/** @param {Topology} topology @param {Component} component */
function link(topology, component) {
  return h("a", { href: linkTo(topology.name, nameOf(component)) }, nameOf(component));
}

/** @param {Topology} topology */
function ending({ status, failure }) {
  if (failure !== null) return [finding("hot", ["The topology has failed."], [errorText(failure)])];
  const [what, detail] =
    {
      INACTIVE: ["The topology is inactive.", "Its spouts are not asked for tuples."],
      KILLED: ["The topology has been killed.", "It ends once its tuples have drained."],
      ENDED: ["The topology has ended.", "These are its final figures."],
    }[status] ?? [];
  return what ? [finding("plain", [what], [detail])] : [];
}

/** @param {Topology} topology */
function outages({ workers, stateful }) {
  return workers.flatMap(({ worker, reachable, restarted }) => {
    if (!reachable) {
      const detail = "Its figures are stale. Check its process and the network.";
      return [finding("hot", [`Worker ${worker} is out of reach.`], [detail])];
    }
    const cost = stateful
      ? "The topology went back to its last checkpoint."
      : "Its bolts lost their state.";
    const detail = `${cost} Its log has the cause.`;
    return restarted ? [finding("warm", [`Worker ${worker} was restarted.`], [detail])] : [];
  });
}

/** @param {Topology} topology */
function bottleneck(topology) {
  const bolt = topology.bolts.find((each) => nameOf(each) === topology.bottleneck);
  if (!bolt || !isSteerable(topology)) return [];
  const { executors, tasks, skew } = bolt;
  const capacity = Number(bolt.capacity);
  const load = `It is busy ${format.percent(capacity)} of the time on ${format.several(executors, "executor")}`;
  const isSkewed = skew !== null && skew >= HIGH_SKEW;
  const canGrow = executors < tasks;
  const advice = [
    canGrow ? `, and has tasks for ${tasks}.` : ". To give it more, declare more tasks.",
    isSkewed && ` One task gets ${skew.toFixed(1)} times its share: look for a hot key.`,
  ];
  const remedy = canGrow && rebalanceButton(topology, nameOf(bolt), { class: "primary" });
  const what = [link(topology, bolt), " is the bottleneck."];
  return [finding(format.heat(capacity), what, [load, ...advice], remedy)];
}

/** A spout's failures are shown only if no bolt accounts for them. @param {Topology} topology */
function failing(topology) {
  const bolts = topology.bolts.filter((bolt) => bolt.failed > 0);
  const spouts = topology.spouts.filter(
    (spout) => spout.failures.timeout > 0 || (spout.failed > 0 && bolts.length === 0),
  );
  const worst = [...bolts, ...spouts].toSorted((a, b) => b.failed - a.failed);
  return worst.slice(0, FAILING_SHOWN).map((component) => {
    const share = component.failed / (component.failed + component.acked);
    const amount = share < 0.01 ? "under 1%" : format.percent(share);
    const what = [link(topology, component), ` failed ${amount} of its tuples.`];
    const error = component.lastError && errorText(format.clip(component.lastError, 160));
    return finding(share < 0.05 ? "warm" : "hot", what, [error || failureReasons(component)]);
  });
}
