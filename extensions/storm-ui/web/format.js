// Numbers as people read them. What was not measured is a dash.

const NONE = "–";
const exact = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @typedef {(value: number | null | undefined) => string} Format */

/** @type {Format} */
export const count = (value) => (value == null ? NONE : exact.format(value));

/** @type {Format} */
export const brief = (value) => (value == null ? NONE : short.format(value).replace("K", "k"));

/** @type {Format} */
export const rate = (value) => (value == null ? NONE : `${brief(Number(value.toFixed(2)))}/s`);

/** @type {Format} */
export const ratio = (value) => (value == null ? NONE : value.toFixed(2));

/** @type {Format} */
export const percent = (value) => (value == null ? NONE : `${Math.round(value * 100)}%`);

/** @type {Format} */
export function latency(ms) {
  if (ms == null) return NONE;
  if (ms === 0) return "0";
  if (ms >= 999.5) return `${brief(ms / 1e3)} s`;
  if (ms >= 0.9995) return `${brief(ms)} ms`;
  return ms >= 0.0009995 ? `${brief(ms * 1e3)} µs` : `${brief(ms * 1e6)} ns`;
}

/** @param {number} seconds */
export function span(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/** @param {number} number @param {string} noun */
export function several(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {string} text @param {number} most */
export function clip(text, most) {
  const characters = [...text];
  return characters.length > most ? `${characters.slice(0, most - 1).join("")}…` : text;
}

/**
 * The class that colours a capacity. The runtime calls a bolt a bottleneck from 0.6.
 * @param {number} capacity
 */
export function heat(capacity) {
  if (capacity >= 0.85) return "hot";
  return capacity >= 0.6 ? "warm" : "cool";
}
