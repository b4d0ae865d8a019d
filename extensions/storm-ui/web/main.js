// Fetches the figures for the present address once a second, and draws them.

import { Refusal, token } from "./api.js";
import { h, patch, refresh } from "./dom.js";
import { loadComponent } from "./pages/component.js";
import { loadOverview } from "./pages/overview.js";
import { loadTopology } from "./pages/topology.js";
import { frame } from "./parts/frame.js";
import { route } from "./route.js";

const PERIOD_MS = 1000;

/** @typedef {() => import("./dom.js").Child[]} View */

/** @type {View} */
let view = () => [];
/** When the figures that are shown were fetched. */
let fetchedAt = new Date();
let isStale = false;
let hasKilled = false;
/** Counts the fetches, so that a slow answer cannot replace a newer one. */
let turn = 0;
let timer = 0;
let place = route();

function draw() {
  const shown = document.getElementById("page");
  if (shown) patch(shown, frame(view(), isStale ? fetchedAt : undefined, hasKilled));
}

async function update() {
  clearTimeout(timer);
  const mine = ++turn;
  const loaded = await load().catch(explain);
  if (mine !== turn) return;
  isStale = !loaded;
  if (loaded) [view, fetchedAt] = [loaded, new Date()];
  draw();
  arrive();
  // A tab that nobody sees costs the topology nothing.
  if (!document.hidden && view !== askForToken) timer = setTimeout(update, PERIOD_MS);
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
  if (!(error instanceof Refusal)) return void console.warn(error);
  if (error.status === 401) return askForToken;
  const back = () => h("a", { href: "#all" }, "See all topologies");
  return () => [
    h("div", { class: "card alone" }, h("p", { role: "alert" }, error.message), back()),
  ];
}

function askForToken() {
  const onsubmit = (/** @type {SubmitEvent & { target: HTMLFormElement }} */ event) => {
    event.preventDefault();
    token.set(String(new FormData(event.target).get("token")));
    refresh();
  };
  const field = { name: "token", type: "password", pattern: "[!-~]+", required: true };
  return [
    h(
      "form",
      { class: "card alone", onsubmit },
      h("h1", { tabindex: -1 }, "This UI needs its token"),
      h("p", { class: "quiet" }, "It is kept in this tab, until the tab is closed."),
      h("label", {}, "Token", h("input", { ...field, autofocus: true })),
      token.get() !== null && h("p", { class: "bad", role: "alert" }, "That token is wrong."),
      h("button", { class: "primary" }, "Open"),
    ),
  ];
}

for (const event of ["hashchange", "refresh", "visibilitychange"]) addEventListener(event, update);
for (const event of ["redraw", "resize"]) addEventListener(event, draw);
addEventListener("killed", () => (hasKilled = true));
update();
