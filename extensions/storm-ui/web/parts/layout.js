// Lays a graph out in layers, after Sugiyama. Components take the even layers. An edge has a slot in
// every layer that it crosses, and its label takes the first, so nothing is drawn over anything.
//
// `along` is the direction of flow, and `across` is at right angles to it.

/** @typedef {{ along: number, across: number }} Size */
/**
 * @typedef {object} Slot
 * @property {number} layer
 * @property {Size} size
 * @property {number} along Its centre.
 * @property {number} across Its centre.
 * @property {Slot[]} before Its neighbours in the layer before.
 * @property {Slot[]} after
 */

const SWEEPS = 12;
const MARGIN = 18;
const GAP = { along: 24, across: 18 };

/**
 * Each edge's chain of slots runs with the flow, so that of a backward edge starts at its receiver.
 * @param {string[]} names
 * @param {Edge[]} edges
 * @param {Size} nodeSize
 * @param {(edge: Edge) => Size} labelSize
 */
export function layOut(names, edges, nodeSize, labelSize) {
  /** @type {Slot[][]} */
  const layers = [];
  const addSlot = (/** @type {number} */ layer, /** @type {Size} */ size) => {
    /** @type {Slot} */
    const slot = { layer, size, along: 0, across: 0, before: [], after: [] };
    (layers[layer] ??= []).push(slot);
    return slot;
  };
  const nodes = rank(names, edges).map((depth) => addSlot(2 * depth, nodeSize));
  const chains = edges.map((edge) => {
    const ends = [edge.from, edge.to].map((name) => nodes[names.indexOf(name)]);
    const [first, last] = ends.toSorted((a, b) => a.layer - b.layer);
    const chain = [first, addSlot(first.layer + 1, labelSize(edge))];
    for (let layer = first.layer + 2; layer < last.layer; layer++) {
      chain.push(addSlot(layer, { along: 0, across: 0 }));
    }
    chain.push(last);
    chain.slice(1).forEach((slot, at) => link(chain[at], slot));
    return { slots: chain, isBackward: first !== ends[0] };
  });
  const filled = layers.filter(Boolean);
  return { nodes, chains, size: { along: stack(filled), across: arrange(filled) } };
}

/** @param {Slot} a @param {Slot} b */
function link(a, b) {
  const [earlier, later] = a.layer < b.layer ? [a, b] : [b, a];
  earlier.after.push(later);
  later.before.push(earlier);
}

/**
 * The longest way to each component. A spout then moves up to its nearest bolt.
 * @param {string[]} names @param {Edge[]} edges
 */
function rank(names, edges) {
  const forward = edges.filter((edge) => !edge.feedback);
  const arcs = forward.map(({ from, to }) => [names.indexOf(from), names.indexOf(to)]);
  const depths = names.map(() => 0);
  for (let round = 0; round < names.length; round++) {
    for (const [from, to] of arcs) depths[to] = Math.max(depths[to], depths[from] + 1);
  }
  return depths.map((depth, at) => {
    const next = arcs.filter(([from]) => from === at).map(([, to]) => depths[to]);
    return depth === 0 && next.length > 0 ? Math.min(...next) - 1 : depth;
  });
}

/** Puts the layers one after another, and returns their length. @param {Slot[][]} layers */
function stack(layers) {
  let reached = MARGIN;
  for (const layer of layers) {
    const thickness = Math.max(...layer.map((slot) => slot.size.along));
    for (const slot of layer) slot.along = reached + thickness / 2;
    reached += thickness + GAP.along;
  }
  return reached - GAP.along + MARGIN;
}

/**
 * Draws each slot towards its neighbours, down the layers and up again, which undoes most
 * crossings. Returns the breadth.
 * @param {Slot[][]} layers
 */
function arrange(layers) {
  layers.forEach((layer) => settle(layer, () => []));
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    layers.toReversed().forEach((layer) => settle(layer, (slot) => slot.after));
    layers.forEach((layer) => settle(layer, (slot) => slot.before));
  }
  layers.filter(([slot]) => slot.layer % 2 === 1).forEach((layer) => settle(layer, tellingEnd));
  const slots = layers.flat();
  const least = Math.min(...slots.map((slot) => slot.across - slot.size.across / 2));
  for (const slot of slots) slot.across += MARGIN - least;
  return Math.max(...slots.map((slot) => slot.across + slot.size.across / 2)) + MARGIN;
}

/**
 * A label stands by the end of its edge that has fewer others, since that tells it from them.
 * @param {Slot} label
 */
function tellingEnd({ before, after }) {
  if (before.length === 0 || after.length === 0) return [...before, ...after];
  return after[0].before.length < before[0].after.length ? after : before;
}

/**
 * Puts each slot as near to the middle of its neighbours as the others allow: slots that would
 * overlap join in a block, which stands where its members want it on average.
 * @param {Slot[]} layer @param {(slot: Slot) => Slot[]} neighbours
 */
function settle(layer, neighbours) {
  for (const slot of layer) {
    const places = neighbours(slot).map((other) => other.across);
    if (places.length > 0) slot.across = places.reduce((a, b) => a + b) / places.length;
  }
  layer.sort((a, b) => a.across - b.across);
  /** @type {{ shift: number, members: number }[]} */
  const blocks = [];
  let packed = 0;
  for (const slot of layer) {
    const tight = packed + slot.size.across / 2;
    packed += slot.size.across + GAP.across;
    const block = { shift: slot.across - tight, members: 1 };
    for (let last = blocks.at(-1); last && last.shift > block.shift; last = blocks.at(-1)) {
      const members = last.members + block.members;
      block.shift = (last.shift * last.members + block.shift * block.members) / members;
      block.members = members;
      blocks.pop();
    }
    blocks.push(block);
    slot.across = tight;
  }
  const shifts = blocks.flatMap(({ shift, members }) => Array(members).fill(shift));
  layer.forEach((slot, at) => (slot.across += shifts[at]));
}
