// What the pages have in common.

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

/** @param {Child[]} content @param {Date | undefined} staleSince @param {boolean} hasKilled */
export function frame(content, staleSince, hasKilled) {
  const { topology, component } = route();
  const trail = [
    h("a", { href: "#all", class: "brand" }, h("img", { src: "icon.svg", alt: "" }), "Storm"),
    topology !== undefined && h("a", { href: linkTo(topology) }, topology),
    component !== undefined && h("span", { "aria-current": "page" }, component),
  ];
  const silence = `No answer from the process since ${staleSince?.toLocaleTimeString()}.`;
  const sequel = hasKilled ? "A program usually exits after a kill." : "Still trying.";
  const link = staleSince
    ? h("strong", { class: hasKilled ? "quiet" : "bad", role: "alert" }, `${silence} ${sequel}`)
    : h("span", { class: "live" }, "Live");
  return h(
    "div",
    { id: "page" },
    h("header", {}, h("nav", { "aria-label": "Breadcrumbs" }, trail), link),
    h("main", { class: staleSince && "stale" }, content),
  );
}

/** @param {string} name @param {Child} badge @param {string} facts @param {Child[]} buttons */
export function heading(name, badge, facts, buttons) {
  return h(
    "div",
    { class: "heading" },
    h("h1", { tabindex: -1 }, name),
    badge,
    h("span", { class: "quiet facts" }, facts),
    h("div", { class: "buttons" }, buttons),
  );
}

/** @param {string} status */
export function statusBadge(status) {
  const word = status === "KILLED" ? "draining" : status.toLowerCase();
  return h("span", { class: `badge ${word}` }, word);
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
export function windowPicker({ name, window, windowSeconds }) {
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
