// The cycle bar, which the Pipeline and Memory views share.
"use strict";

const PLAY_MILLISECONDS = 120;

/** A window in the cycles of a part that has so many `cycles` in so many `ticks` of the run's clock. */
function clockOf(window, [cycles, ticks], name) {
  const firstCycle = tick => Math.ceil((tick * cycles) / ticks);
  return { name, speed: cycles / ticks, start: firstCycle(window.start), end: firstCycle(window.end + 1) - 1 };
}

/** It counts the cycles of whatever is shown, which differ between a CPU and a GPU. */
class CycleBar {
  constructor(run) {
    const kinds = instructionsOf(run);
    const ticks = kinds.flatMap(kind =>
      kind.all.filter(each => each.issue != null).map(each => each.issue / kind.clock.speed),
    );
    this._hasSeveralClocks =
      new Set([...kinds.map(kind => kind.core.rate), ...run.window.memories.map(it => it.rate), run.rate].map(String))
        .size > 1;
    [this._name, this._first, this._last, this._chart] = [
      html("span"),
      html("span.quiet"),
      html("span.quiet"),
      html("span"),
    ];
    this.onChange = () => {};
    this._timer = null;
    this._play = button("▶", "Play or pause (P)", () => this.toggle());
    this._slider = html("input", {
      type: "range",
      "aria-label": "Scrub",
      oninput: event => this.go(event.target.valueAsNumber),
    });
    this._field = html("input", {
      type: "number",
      id: "cycle",
      onchange: event => this.go(event.target.valueAsNumber),
    });
    this.element = html(
      "section.card.cycles",
      html(
        "span.controls",
        button("←", "One cycle back (,)", () => this.step(-1)),
        this._play,
        button("→", "One cycle on (.)", () => this.step(1)),
      ),
      html("label", this._name, this._field),
      this._first,
      html("div.scrubber", { "data-tip": "Instructions issued over the window" }, this._chart, this._slider),
      this._last,
    );
    // The start of a launch shows little, so it opens where two thirds of the window's instructions have issued.
    this.tick = Float64Array.from(ticks).sort()[Math.floor((2 * ticks.length) / 3)] ?? run.window.start;
    this._ticks = ticks;
  }

  /** From now on it counts this clock's cycles, and tells `onChange` of them. */
  drive(clock, onChange) {
    if (clock !== this.clock) {
      this.clock = clock;
      for (const input of [this._slider, this._field]) Object.assign(input, { min: clock.start, max: clock.end });
      [this._first.textContent, this._last.textContent] = [grouped(clock.start), grouped(clock.end)];
      this._name.textContent = this._hasSeveralClocks ? `${clock.name} cycle` : "Cycle";
      fill(this._chart, this._activity(this._ticks.map(tick => Math.round(tick * clock.speed))));
    }
    this.onChange = onChange;
    this._show(Math.floor(this.tick * clock.speed + 1e-4));
  }

  go(cycle) {
    this._show(Number.isNaN(cycle) ? this.cycle : Math.round(cycle));
    this.tick = this.cycle / this.clock.speed;
  }

  _show(cycle) {
    this._slider.value = this._field.value = this.cycle = clamp(cycle, this.clock.start, this.clock.end);
    this.onChange(this.cycle);
  }

  step(cycles) {
    this.go(this.cycle + cycles);
  }

  toggle() {
    if (this._timer) return this.pause();
    this._play.textContent = "❚❚";
    this._timer = setInterval(() => (this.cycle < this.clock.end ? this.step(1) : this.pause()), PLAY_MILLISECONDS);
  }

  pause() {
    clearInterval(this._timer);
    this._timer = null;
    this._play.textContent = "▶";
  }

  keys(event) {
    const by = cycles => () => this.step(cycles),
      far = event.shiftKey ? 50 : 1;
    act(event, {
      ",": by(-1),
      ".": by(1),
      "<": by(-50),
      ">": by(50),
      ArrowLeft: by(-far),
      ArrowRight: by(far),
      p: () => this.toggle(),
    });
  }

  _activity(issues) {
    const { start, end } = this.clock,
      cycles = end + 1 - start,
      size = Math.ceil(cycles / 240);
    const counts = range(Math.ceil(cycles / size)).fill(0);
    for (const cycle of issues) if (cycle >= start && cycle <= end) counts[Math.floor((cycle - start) / size)] += 1;
    const most = largest(counts) || 1,
      steps = counts.map((count, at) => `V${1 - count / most}H${(at + 1) * size}`);
    return svg(
      "svg",
      { viewBox: `0 0 ${cycles} 1`, preserveAspectRatio: "none", "aria-hidden": true },
      svg("path", { d: `M0 1${steps.join("")}V1Z` }),
    );
  }
}
