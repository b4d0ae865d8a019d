// Shows a drawing at a scale that the reader can change.

import { h, redraw } from "../dom.js";

/** @typedef {{ key: string, width: number, height: number, start: number[] }} Drawing */

/** Any smaller and the text is hard to read, so a drawing scrolls instead. */
const READABLE = 0.7;
/** In less room than this, a part of a drawing says too little, so it is shown whole. */
const NARROW = 600;
const LARGEST_AT_FIRST = 1.2;
const LARGEST = 2;
const STEP = 1.4;

/** @type {{ key: string, scale?: number } | undefined} */
let chosen;

/** The width that a card has for a drawing, also once the page has gained a scrollbar. */
export function room() {
  return (document.querySelector("main")?.clientWidth ?? innerWidth) - 66;
}

/**
 * The scale, and the buttons that change it. A drawing that scrolls begins at its `start`.
 * @param {Drawing} drawing
 */
export function zoom({ key, width, height, start }) {
  const [across, down] = [room() / width, (innerHeight - 140) / height];
  const largest = Math.min(Math.max(down, 1), LARGEST_AT_FIRST);
  const usual = Math.min(room() < NARROW ? across : Math.max(across, READABLE), largest);
  const whole = Math.min(across, down, largest);
  if (chosen?.key !== key) {
    chosen = { key };
    queueMicrotask(() => centre(start[0] * usual));
  }
  const scale = chosen.scale ?? usual;
  const button = (/** @type {string} */ text, /** @type {string} */ name, wanted = whole) => {
    const onclick = () => {
      const box = document.querySelector(".graph");
      const middle = box ? (box.scrollLeft + box.clientWidth / 2) / box.scrollWidth : 0;
      const bounded = Math.min(Math.max(wanted, whole), LARGEST);
      chosen = { key, scale: bounded };
      redraw();
      centre(middle * width * bounded);
    };
    return h("button", { onclick, "aria-label": name }, text);
  };
  const buttons = [
    button("−", "Zoom out", scale / STEP),
    button("+", "Zoom in", scale * STEP),
    button("Fit", "Fit the whole graph"),
  ];
  return { scale, buttons: h("div", { class: "buttons zoom" }, buttons) };
}

/** @param {number} x */
function centre(x) {
  const box = document.querySelector(".graph");
  box?.scrollTo(x - box.clientWidth / 2, 0);
}
