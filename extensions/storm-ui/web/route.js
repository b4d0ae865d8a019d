// The address says what is shown, so any view can be bookmarked or sent to a colleague.

/** @typedef {{ topology?: string, component?: string, window: string }} Route */

/** @returns {Route} */
export function route() {
  const query = new URLSearchParams(location.hash.slice(1));
  return {
    topology: query.get("topology") ?? undefined,
    component: query.get("component") ?? undefined,
    window: query.get("window") ?? "recent",
  };
}

/** @param {string} topology @param {string} [component] */
export function linkTo(topology, component, window = route().window) {
  const query = new URLSearchParams({ topology });
  if (component !== undefined) query.set("component", component);
  if (window !== "recent") query.set("window", window);
  return `#${query}`;
}
