// Line charts of the last ten minutes. The newest values, or those under the pointer, are above.

import { h, patch, svg } from "../dom.js";
import * as format from "../format.js";

/** @typedef {{ name: string, key: keyof Point, tone: string }} Series */
/** @typedef {{ title: string, series: Series[], show: format.Format, top?: number, isPast?: boolean }} Chart */

const [WIDTH, HEIGHT] = [600, 100];
const SHORTEST_SPAN_MS = 30_000;

/** Where the pointer is, as a share of a chart's width. @type {{ title: string, at: number } | undefined} */
let pointer;

/** @param {"spout" | "bolt" | "topology"} kind @param {Point[]} points @param {boolean} isPast */
export function charts(kind, points, isPast) {
  if (isPast && points.length < 2) return undefined;
  const isBolt = kind === "bolt";
  /** @type {Chart[]} */
  const all = [
    {
      title: "Throughput",
      show: format.rate,
      series: [
        { name: isBolt ? "executed" : "emitted", key: "tuples", tone: "first" },
        { name: "failed", key: "failed", tone: "hot" },
      ],
    },
    {
      title: isBolt ? "Execute latency" : "Complete latency",
      show: format.latency,
      series: [
        { name: "mean", key: "meanMs", tone: "first" },
        { name: "p99", key: "p99Ms", tone: "second" },
      ],
    },
    {
      title: "Capacity",
      show: format.ratio,
      top: 1,
      series: [
        { name: isBolt ? "busiest executor" : "busiest bolt", key: "capacity", tone: "first" },
      ],
    },
    {
      title: "Queued",
      show: format.brief,
      series: [{ name: "tuples", key: "queued", tone: "first" }],
    },
  ];
  const shown = all
    .slice(0, kind === "spout" ? 2 : 4)
    .map((each) => chart({ ...each, isPast }, points));
  return h("div", { class: "charts" }, shown);
}

/** @param {Chart} spec @param {Point[]} points @returns {HTMLElement} */
function chart(spec, points) {
  const { title, series, show, isPast } = spec;
  const end = points.at(-1)?.time ?? 0;
  const span = Math.max(end - (points[0]?.time ?? 0), isPast ? 1 : SHORTEST_SPAN_MS);
  const values = series.flatMap(({ key }) => points.map((point) => point[key] ?? 0));
  const top = spec.top ?? roundUp(Math.max(0, ...values));
  const x = (/** @type {Point} */ point) => WIDTH * (1 - (end - point.time) / span);
  const y = (/** @type {number} */ value) => HEIGHT * (1 - value / top);
  const at = pointer?.title === title ? pointer.at * WIDTH : undefined;
  const pointed = at === undefined ? undefined : points.find((point) => x(point) >= at);
  const current = pointed ?? points.at(-1);

  // The last values of the past would be taken for the present's.
  const showsPeak = isPast && !pointed;
  const readings = series.map(({ name, key, tone }) => {
    const peak = Math.max(...points.map((point) => point[key] ?? -1));
    const value = showsPeak ? (peak < 0 ? null : peak) : current?.[key];
    return h("span", { class: `reading ${tone}` }, h("b", {}, show(value)), ` ${name}`);
  });
  const lines = series.map(({ key, tone }) => {
    let pen = "M";
    const steps = points.map((point) => {
      const value = point[key];
      const step = value === null ? "" : `${pen}${x(point).toFixed(1)},${y(value).toFixed(1)}`;
      pen = value === null ? "M" : "L";
      return step;
    });
    const isIdle = key === "failed" && points.every((point) => point.failed === 0);
    return !isIdle && svg("path", { class: `line ${tone}`, d: steps.join("") });
  });
  const follow = (/** @type {PointerEvent & { currentTarget: Element }} */ event) => {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    pointer = event.type === "pointermove" ? { title, at: (event.x - left) / width } : undefined;
    const figure = event.currentTarget.closest("figure");
    if (figure) patch(figure, chart(spec, points));
  };
  const plot = svg(
    "svg",
    {
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": `${title} over ${format.span(span / 1000)}`,
      onpointermove: follow,
      onpointerleave: follow,
    },
    [0, 0.5, 1].map((share) => svg("path", { class: "grid", d: `M0,${share * HEIGHT}H${WIDTH}` })),
    lines,
    pointed && svg("path", { class: "cursor", d: `M${x(pointed)},0V${HEIGHT}` }),
  );
  const times = [
    h("span", {}, isPast ? format.moment(points[0].time / 1e3) : `${format.span(span / 1e3)} ago`),
    h("span", {}, pointed || isPast ? format.moment((pointed?.time ?? end) / 1e3) : "latest"),
  ];
  const scale = [top, 0].map((value) => h("span", {}, value === 0 ? "0" : show(value)));
  return h(
    "figure",
    { class: "card chart" },
    h(
      "figcaption",
      {},
      h("h2", {}, showsPeak ? `${title}, at its highest` : title),
      h("div", { class: "readings" }, readings),
    ),
    h("div", { class: "scale quiet" }, scale),
    plot,
    h("div", { class: "times quiet" }, times),
  );
}

/** The next round number, so that the scale seldom changes. @param {number} value */
function roundUp(value) {
  if (value === 0) return 1;
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 1.5, 2, 3, 5, 7.5].find((step) => step * unit > value) ?? 10);
}
