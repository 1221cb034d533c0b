// Numbers as text, in the same forms as the report on the terminal, and a little arithmetic.
"use strict";

const NUMBERS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const PREFIXES = [
  ["T", 1e12],
  ["G", 1e9],
  ["M", 1e6],
  ["k", 1e3],
  ["", 1],
  ["m", 1e-3],
  ["µ", 1e-6],
  ["n", 1e-9],
];

const grouped = number => NUMBERS.format(number);
const counted = (count, one, many = one + "s") => `${grouped(count)} ${count === 1 ? one : many}`;
const brief = (number, digits = 3) => String(Number(number.toPrecision(digits)));
const hex = number => "0x" + number.toString(16);
const capital = text => (/^\S*:/.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1));
const shortened = (text, most) => (text.length > most ? text.slice(0, Math.max(most - 1, 0)) + "…" : text);
const sum = numbers => numbers.reduce((total, number) => total + number, 0);
const largest = numbers => numbers.reduce((most, number) => Math.max(most, number), 0);
const clamp = (number, least, most) => Math.max(least, Math.min(most, number));
const range = count => Array.from({ length: count }, (_, place) => place);

function percent(part, whole = 1) {
  const share = whole ? (100 * part) / whole : 0;
  return share > 0 && share < 0.5 ? "<1%" : `${share.toFixed(0)}%`;
}

function scaled(value, unit, digits = 3) {
  const [prefix, factor] = PREFIXES.find(([, least]) => value >= least * 0.9995) ?? ["", 1];
  return `${brief(value / factor, digits)} ${prefix}${unit}`.trim();
}

/** Of a line, or of a function, which has no line. */
function placeOf(file, line) {
  if (file == null) return "(no line)";
  return line == null ? file : `${file.split("/").pop()}:${line}`;
}

/** At most about `count` round numbers in a range. */
function ticks(from, to, count, leastStep = 0) {
  const rough = (to - from) / Math.max(count, 1) || 1,
    power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(power * [1, 2, 5, 10].find(factor => factor * power >= rough * 0.999), leastStep);
  const first = Math.ceil(from / step);
  return range(Math.floor(to / step) - first + 1).map(place => (first + place) * step);
}

/** The place of the first item that passes the test. All that follow it must pass too. */
function firstWhere(items, test) {
  let low = 0,
    high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}
