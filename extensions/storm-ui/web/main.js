// Fetches the figures for the present address once a second, and draws them.

import { Refused, connection, token } from "./api.js";
import { h, patch, refresh } from "./dom.js";
import { loadComponent } from "./pages/component.js";
import { loadOverview } from "./pages/overview.js";
import { loadTopology } from "./pages/topology.js";
import { withCode } from "./parts/findings.js";
import { frame } from "./parts/frame.js";
import { route } from "./route.js";

/** @import { Child, View } from "./dom.js" */

const PERIOD_MS = 1000;
/** A process that is frozen keeps a request open, and never answers it. */
const SILENCE_MS = 4000;

/** The last answer, and the address that it was for. @type {View & { address: string, at: Date } | undefined} */
let fetched;
/** Counts the fetches, so that a slow answer cannot replace a newer one. */
let turn = 0;
let timer = 0;
let isCheckingToken = false;
let place = route();

function draw() {
  const view = fetched?.address === JSON.stringify(route()) ? fetched : undefined;
  const nothing = connection.isLost ? "The process does not answer." : "Waiting for the process…";
  const shown = document.getElementById("page");
  if (shown) patch(shown, frame(view?.draw() ?? [notice(nothing)], fetched?.at, view?.isFinal));
}

async function update() {
  clearTimeout(timer);
  const [mine, address] = [++turn, JSON.stringify(route())];
  // One address must not show another's figures for longer than a quick fetch takes.
  const slow = setTimeout(draw, PERIOD_MS / 4);
  const silent = setTimeout(() => {
    connection.isLost ||= mine === turn;
    draw();
  }, SILENCE_MS);
  const view = await load().catch(explain);
  [slow, silent].forEach(clearTimeout);
  if (mine !== turn) return;
  [connection.isLost, isCheckingToken] = [!view, false];
  if (view) fetched = { ...view, address, at: new Date() };
  draw();
  arrive();
  // A tab that nobody sees costs the topology nothing.
  if (!document.hidden && view?.draw !== askForToken) timer = setTimeout(update, PERIOD_MS);
}

/** @returns {Promise<View>} */
function load() {
  const { topology, component, window } = route();
  if (topology === undefined) return loadOverview();
  if (component === undefined) return loadTopology(topology, window);
  return loadComponent(topology, component, window);
}

/** Starts a reader at the top of a page that is new, as a real navigation would. */
function arrive() {
  const [before, now] = [place, route()];
  place = now;
  document.title = [now.component, now.topology, "Storm"].filter(Boolean).join(" · ");
  if (before.topology === now.topology && before.component === now.component) return;
  scrollTo(0, 0);
  document.querySelector("h1")?.focus();
}

/** @param {unknown} error @returns {View | undefined} */
function explain(error) {
  if (!(error instanceof Refused)) return void console.warn(error);
  if (error.status === 401) return { draw: askForToken };
  const message = `${error.message[0].toUpperCase()}${error.message.slice(1)}.`;
  return { draw: () => [notice(withCode(message))] };
}

/** @param {Child | Child[]} text */
function notice(text) {
  const back = h("a", { href: "#all" }, "See all topologies");
  return h("div", { class: "card alone" }, h("p", { role: "alert" }, text), back);
}

function askForToken() {
  const onsubmit = (/** @type {SubmitEvent & { target: HTMLFormElement }} */ event) => {
    event.preventDefault();
    token.set(String(new FormData(event.target).get("token")));
    isCheckingToken = true;
    refresh();
  };
  const isWrong = token.get() !== null && !connection.isLost && !isCheckingToken;
  const field = { name: "token", type: "password", pattern: "[!-~]+", required: true };
  return [
    h(
      "form",
      { class: "card alone", onsubmit },
      h("h1", { tabindex: -1 }, "This UI needs its token"),
      h("p", { class: "quiet" }, "It is kept in this tab, until the tab is closed."),
      h("label", {}, "Token", h("input", { ...field, autofocus: true })),
      isWrong && h("p", { class: "bad", role: "alert" }, "That token is wrong."),
      h("button", { class: "primary" }, "Open"),
    ),
  ];
}

for (const event of ["hashchange", "refresh", "visibilitychange"]) addEventListener(event, update);
for (const event of ["redraw", "resize"]) addEventListener(event, draw);
update();
