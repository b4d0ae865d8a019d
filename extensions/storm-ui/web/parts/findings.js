// What the server has found: how a run stands, where it is slow or failing, and what to do.

import { connection } from "../api.js";
import { h, redraw } from "../dom.js";
import * as format from "../format.js";
import { linkTo } from "../route.js";
import { rebalanceButton } from "./actions.js";
import { errorText } from "./columns.js";

/** @type {Record<Severity, string>} */
export const TONES = { good: "cool", note: "plain", warning: "warm", critical: "hot" };
const SHOWN_AT_FIRST = 5;
const LONGEST_ERROR = 400;

let showsAll = false;

/** @param {Topology} topology */
export function findings(topology) {
  // Findings are about the present, of which nothing is known then.
  if (connection.isLost && !topology.ending) return undefined;
  const all = topology.findings;
  const shown = showsAll || all.length <= SHOWN_AT_FIRST + 1 ? all : all.slice(0, SHOWN_AT_FIRST);
  const onclick = () => {
    showsAll = true;
    redraw();
  };
  const rest = `There are ${all.length - shown.length} more findings.`;
  return h(
    "ul",
    { class: "findings", "aria-label": "Findings" },
    shown.map((each) => finding(topology, each)),
    shown !== all && h("li", {}, h("p", {}, rest), h("button", { onclick }, "Show all")),
  );
}

/** @param {Topology} topology @param {Finding} found */
function finding(topology, { kind, severity, component, headline, detail, error, executors }) {
  const title =
    component !== null && headline.startsWith(`${component} `)
      ? [
          h("a", { href: linkTo(topology.name, component) }, component),
          headline.slice(component.length),
        ]
      : headline;
  // The error that ended a run is shown nowhere else, so it comes first and whole.
  const body =
    kind === "status"
      ? [error && errorText(error), " ", ...withCode(detail)]
      : [...withCode(detail), " ", error && errorText(format.clip(error, LONGEST_ERROR))];
  return h(
    "li",
    { class: TONES[severity] },
    h("p", {}, h("strong", {}, title), " ", body),
    executors !== null && rebalanceButton(topology, component, { class: "primary" }),
  );
}

/** Sets what is between backticks as code. @param {string} text */
export function withCode(text) {
  return text.split(/`([^`]*)`/).map((part, at) => (at % 2 ? h("code", {}, part) : part));
}
