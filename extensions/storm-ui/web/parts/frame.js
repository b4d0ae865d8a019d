// What the pages have in common.

import { connection } from "../api.js";
import { h } from "../dom.js";
import { span } from "../format.js";
import { linkTo, route } from "../route.js";

/** @import { Child } from "../dom.js" */

export const WINDOWS = new Map([
  ["recent", "Now"],
  ["600", "10 min"],
  ["10800", "3 h"],
  ["86400", "1 day"],
  [":all-time", "All time"],
]);

/** @param {Child[]} content @param {Date | undefined} lastAnswer @param {boolean} isFinal */
export function frame(content, lastAnswer, isFinal = false) {
  const { topology, component } = route();
  const trail = [
    h("a", { href: "#all", class: "brand" }, h("img", { src: "icon.svg", alt: "" }), "Storm"),
    topology !== undefined && h("a", { href: linkTo(topology) }, topology),
    component !== undefined && h("span", { "aria-current": "page" }, component),
  ];
  const since = lastAnswer ? ` since ${lastAnswer.toLocaleTimeString()}` : "";
  const sequel = isFinal
    ? "The run had ended, so these figures are final."
    : "Whether it still runs is not known. Still trying.";
  const silence = `No answer from the process${since}. ${sequel}`;
  const link = connection.isLost
    ? h("strong", { class: isFinal ? "quiet" : "bad", role: "alert" }, silence)
    : !isFinal && lastAnswer && h("span", { class: "live" }, "Live");
  return h(
    "div",
    { id: "page" },
    h("header", {}, h("nav", { "aria-label": "Breadcrumbs" }, trail), link),
    h("main", { class: connection.isLost && !isFinal && "stale" }, content),
  );
}

/** @param {string} name @param {Child} status @param {string} facts @param {Child[]} buttons */
export function heading(name, status, facts, buttons) {
  return h(
    "div",
    { class: "heading" },
    h("h1", { tabindex: -1 }, name),
    status,
    h("span", { class: "quiet facts" }, facts),
    h("div", { class: "buttons" }, buttons),
  );
}

/** @param {string} word It is also the class that colours it. */
export function badge(word) {
  return h("span", { class: `badge ${word}` }, word);
}

/** @type {Record<Ending, string>} */
const ENDINGS = { inputEnded: "ended", drained: "stopped", cut: "cut short", failed: "failed" };

/** @param {Summary} topology */
export function statusBadge({ status, ending, workersUnreachable }) {
  if (ending) return badge(ENDINGS[ending]);
  const word = status === "KILLED" ? "draining" : status.toLowerCase();
  if (connection.isLost) return h("span", { class: "badge" }, `last seen ${word}`);
  return badge(status === "ACTIVE" && workersUnreachable > 0 ? "degraded" : word);
}

/** @param {string} title @param {Child} aside @param {...(Child | Child[])} content */
export function card(title, aside, ...content) {
  const top = h("div", { class: "card-top" }, h("h2", {}, title), aside);
  return h("section", { class: "card", "aria-label": title }, top, ...content);
}

/** @param {string} text */
export function empty(text) {
  return h("p", { class: "empty quiet" }, text);
}

/** @param {Topology} topology */
export function noErrors({ failure, workers }) {
  if (workers.some(({ restarted }) => restarted)) {
    return empty("None is known. A restarted worker forgets those from before its return.");
  }
  return empty(failure ? "There were none before the run failed." : "There have been none.");
}

/** @param {Topology} topology */
export function windowPicker({ name, window, windowSeconds, ending }) {
  if (ending) return h("p", { class: "window quiet" }, "These figures cover the whole run.");
  const links = [...WINDOWS].map(([value, label]) => {
    const href = linkTo(name, route().component, value);
    return h("a", { href, "aria-current": value === window && "true" }, label);
  });
  return h(
    "div",
    { class: "window" },
    h("nav", { "aria-label": "Time window" }, links),
    h("span", { class: "quiet" }, `Counts, rates and latencies cover ${span(windowSeconds)}.`),
  );
}
