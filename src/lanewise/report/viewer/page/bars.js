// Bars, swatches and legends.
"use strict";

const toned = tone => `--tone: var(--${tone})`;
const total = slots => sum(Object.values(slots ?? {}));

/** The causes that have any slots, the costliest first. */
function ranked(slots) {
  return Object.entries(slots ?? {})
    .filter(([, count]) => count > 0)
    .sort((one, other) => other[1] - one[1]);
}

function swatch(tone, ...label) {
  return html("span.keyed", html("i.swatch", { style: toned(tone) }), label);
}

function meter(share, tone = "accent") {
  return html("span.meter", html("i", { style: `${toned(tone)}; width: ${100 * clamp(share, 0, 1)}%` }));
}

/** The causes keep one order in every bar, so that their place tells them apart as well as their colour. */
function stack(profile, slots, whole = total(slots), isLabelled = false) {
  const pieces = Object.entries(profile.causes)
    .filter(([key]) => slots?.[key] > 0)
    .map(([key, cause]) => {
      const share = slots[key] / whole,
        style = `${toned(cause.tone)}; width: ${100 * share}%`;
      const tip = `${cause.name}: ${percent(slots[key], total(slots))}\n${cause.meaning}`;
      return html(
        "i",
        { style, "data-tip": tip },
        isLabelled && share > 0.02 + cause.name.length / 75 && html("b", cause.name),
      );
    });
  return html(isLabelled ? "span.stack.large" : "span.stack", pieces);
}

/** Of a load from 0 to 1. Small loads are stretched, or they would not show. */
const heat = share => `--heat: ${(100 * Math.sqrt(clamp(share, 0, 1))).toFixed(0)}%`;
