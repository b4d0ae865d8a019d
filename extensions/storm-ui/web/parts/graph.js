// The topology as a live graph.

import { componentsOf, nameOf } from "../api.js";
import { h, svg } from "../dom.js";
import * as format from "../format.js";
import { linkTo } from "../route.js";
import { card } from "./frame.js";
import { layOut } from "./layout.js";
import { room, zoom } from "./zoom.js";

/** @import { Slot } from "./layout.js" */
/** @typedef {ReturnType<typeof plan>} Plan */

const NODE = { width: 156, height: 58 };
const NAME_FONT = "600 13px Inter, system-ui, sans-serif";
/** What a box has beside its name: its margins, and the number of executors. */
const BESIDE_NAME = 58;
const LONGEST_TEXT = 80;
const [CHARACTER_WIDTH, LINE_HEIGHT] = [6.4, 13];

/** A topology's shape never changes. @type {{ id: string, plans: Plan[] } | undefined} */
let planned;

/** @param {Topology} topology */
export function graph(topology) {
  if (planned?.id !== topology.id) {
    planned = { id: topology.id, plans: [plan(topology, true), plan(topology, false)] };
  }
  const [sideways, downwards] = planned.plans;
  const isSideways = room() / sideways.width >= 0.9 || sideways.width <= downwards.width;
  const chosen = isSideways ? sideways : downwards;
  const { width, height, nodes, chains } = chosen;
  const key = `${topology.id} ${isSideways}`;
  const { scale, buttons } = zoom({ key, width, height, start: chosen.place(nodes[0]) });
  const drawing = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, width: width * scale, height: height * scale },
    svg("defs", {}, arrowhead("arrow"), arrowhead("arrow-held")),
    topology.edges.map((edge, at) => line(edge, chains[at], chosen)),
    topology.edges.map((edge, at) => label(topology, edge, chosen.place(chains[at].slots[1]))),
    componentsOf(topology).map((each, at) =>
      node(topology, each, chosen.place(nodes[at]), chosen.box),
    ),
  );
  return card(
    "Graph",
    h("div", { class: "tools" }, legend(), buttons),
    h("div", { class: "scrolls graph" }, drawing),
  );
}

/** @param {Topology} topology @param {boolean} isSideways */
function plan(topology, isSideways) {
  const turn = (/** @type {{ width: number, height: number }} */ { width, height }) =>
    isSideways ? { along: width, across: height } : { along: height, across: width };
  const place = (/** @type {{ along: number, across: number }} */ { along, across }) =>
    isSideways ? [along, across] : [across, along];
  const names = componentsOf(topology).map(nameOf);
  const box = { ...NODE, width: Math.max(NODE.width, ...names.map(widthFor)) };
  const layout = layOut(names, topology.edges, turn(box), (edge) => turn(labelSize(edge)));
  const [width, height] = place(layout.size);
  return { ...layout, width, height, place, box };
}

/** @param {string} name */
function widthFor(name) {
  const pen = document.createElement("canvas").getContext("2d");
  if (pen) pen.font = NAME_FONT;
  return (pen?.measureText(format.clip(name, LONGEST_TEXT)).width ?? 0) + BESIDE_NAME;
}

/** A rate, or for a run that has ended a count. @param {Topology} topology @param {number} perSecond */
function traffic({ ending, windowSeconds }, perSecond) {
  return ending ? format.brief(Math.round(perSecond * windowSeconds)) : format.rate(perSecond);
}

/** @param {Edge} edge */
function captions({ grouping, fields, stream, isDefaultStream, feedback }) {
  const name = grouping.replace(/<.*/, "").replace(/.*::/, "");
  const how = fields.length > 0 ? `${name}(${fields.join(", ")})` : name;
  const lines = [...(isDefaultStream ? [] : [`.${stream}`]), feedback ? `↺ ${how}` : how];
  return lines.map((text) => format.clip(text, LONGEST_TEXT));
}

/** @param {Edge} edge */
function labelSize(edge) {
  const lines = captions(edge);
  const longest = Math.max(7, ...lines.map((text) => text.length));
  return { width: longest * CHARACTER_WIDTH + 10, height: (lines.length + 1) * LINE_HEIGHT + 4 };
}

/** @param {Topology} topology @param {Edge} edge @param {number[]} centre */
function label(topology, edge, [x, y]) {
  const { width, height } = labelSize(edge);
  const lines = [...captions(edge), traffic(topology, edge.perSecond)];
  const texts = lines.map((text, at) => svg("text", { y: (at + 1) * LINE_HEIGHT - 1 }, text));
  const fields = edge.fields.length > 0 ? `(${edge.fields.join(", ")})` : "";
  const held = edge.backpressured ? ", backpressured" : "";
  return svg(
    "g",
    { class: `label${held && " held"}`, transform: `translate(${x} ${y - height / 2})` },
    svg(
      "title",
      {},
      `${edge.from}.${edge.stream} to ${edge.to} by ${edge.grouping}${fields}${held}`,
    ),
    svg("rect", { x: -width / 2, width, height, rx: 6 }),
    texts,
  );
}

/** @param {Edge} edge @param {Plan["chains"][0]} chain @param {Plan} plan */
function line(edge, { slots: chain, isBackward }, { place }) {
  const points = chain.flatMap((slot, at) => {
    if (at === 0) return [port(slot, chain[1], -1)];
    if (at === chain.length - 1) return [port(slot, chain[at - 1], 1)];
    const isLoop = chain[0].layer === chain.at(-1)?.layer;
    const reach = isLoop ? 0 : slot.size.along / 2;
    return [-reach, reach].map((offset) => ({ along: slot.along + offset, across: slot.across }));
  });
  if (isBackward) points.reverse();
  const curves = points.slice(1).map((to, at) => {
    const [from, along] = [points[at], (points[at].along + to.along) / 2];
    return `C${place({ ...from, along })} ${place({ ...to, along })} ${place(to)}`;
  });
  return svg("path", {
    class: `edge${edge.backpressured ? " held" : ""}${edge.feedback ? " feedback" : ""}`,
    d: `M${place(points[0])}${curves.join("")}`,
    "marker-end": edge.backpressured ? "url(#arrow-held)" : "url(#arrow)",
  });
}

/**
 * Where an edge meets a component. The edges on one side stand in the order of their other ends,
 * and the two ends of a loop stand apart, by `side`.
 * @param {Slot} component @param {Slot} other @param {number} side
 */
function port(component, other, side) {
  const direction = Math.sign(other.layer - component.layer);
  const others = direction > 0 ? component.after : component.before;
  const ordered = others.toSorted((a, b) => a.across - b.across);
  const position = side < 0 ? ordered.indexOf(other) : ordered.lastIndexOf(other);
  const share = (position + 1) / (ordered.length + 1) - 0.5;
  const along = component.along + direction * (component.size.along / 2 + 1);
  return { along, across: component.across + share * component.size.across * 0.8 };
}

/** @param {Topology} topology @param {Component} component @param {number[]} centre @param {typeof NODE} box */
function node(topology, component, [x, y], { width, height }) {
  const [name, isBolt] = [nameOf(component), component.boltId !== undefined];
  const capacity = Number(component.capacity);
  const rate = traffic(topology, component.perSecond[isBolt ? "executed" : "emitted"]);
  const flags = [
    name === topology.bottleneck && "bottleneck",
    component.failed > 0 && `${format.brief(component.failed)} failed`,
  ].filter(Boolean);
  const flag = flags.join(" · ");
  const flagWidth = flag.length * 5.8 + 14;
  const executors = `${component.executors} of ${format.several(component.tasks, "executor")}`;
  const load = isBolt ? `capacity ${format.ratio(capacity)}` : "spout";
  const tone = isBolt ? format.heat(capacity) : "spout";
  const right = { x: width - 12, class: "quiet right" };
  return svg(
    "a",
    {
      href: linkTo(topology.name, name),
      class: `node ${tone}${name === topology.bottleneck ? " bottleneck" : ""}`,
      transform: `translate(${x - width / 2} ${y - height / 2})`,
    },
    svg("title", {}, [name, load, rate, executors, ...flags].join(", ")),
    svg("rect", { class: "box", width, height, rx: 10 }),
    svg("text", { class: "name", x: 12, y: 23 }, format.clip(name, LONGEST_TEXT)),
    svg("text", { ...right, y: 23 }, `×${component.executors}`),
    svg("text", { x: 12, y: 40 }, rate),
    svg("text", { ...right, y: 40 }, isBolt ? format.ratio(capacity) : "spout"),
    isBolt &&
      [1, capacity].map((share, at) => {
        const size = { width: share * (width - 24), height: 4, rx: 2 };
        return svg("rect", { class: at === 0 ? "track" : "load", x: 12, y: 46, ...size });
      }),
    flag !== "" &&
      svg(
        "g",
        { class: "flag" },
        svg("rect", { x: -4, y: -9, width: flagWidth, height: 16, rx: 8 }),
        svg("text", { x: flagWidth / 2 - 4, y: 2.5 }, flag),
      ),
  );
}

/** @param {string} id */
function arrowhead(id) {
  const size = { markerWidth: 8, markerHeight: 8, markerUnits: "userSpaceOnUse" };
  const shape = svg("path", { d: "M0,0L8,4L0,8z" });
  return svg("marker", { id, refX: 7, refY: 4, orient: "auto", ...size }, shape);
}

function legend() {
  const keys = [
    ["spout", "spout"],
    ["cool", "capacity under 0.6"],
    ["warm", "to 0.85"],
    ["hot", "above"],
    ["held", "backpressured"],
  ];
  const entries = keys.map(([tone, text]) => h("span", { class: tone }, text));
  return h("div", { class: "legend quiet" }, entries);
}
