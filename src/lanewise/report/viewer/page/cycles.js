// The cycle bar, which the Pipeline and Memory views share.
"use strict";

const PLAY_MILLISECONDS = 120;

class CycleBar {
  constructor(run) {
    const { start, end } = (this.window = run.window);
    const issues = instructionsOf(run).flatMap(each => each.all.map(instruction => instruction.issue)).filter(cycle => cycle != null);
    this.onChange = () => {};
    this._timer = null;
    this._play = button("▶", "Play or pause (P)", () => this.toggle());
    const bounds = { min: start, max: end, step: 1 };
    this._slider = html("input", { type: "range", ...bounds, "aria-label": "Scrub", oninput: event => this.go(event.target.valueAsNumber) });
    this._field = html("input", { type: "number", id: "cycle", ...bounds, onchange: event => this.go(event.target.valueAsNumber) });
    this.element = html("section.card.cycles",
      html("span.controls", button("←", "One cycle back (,)", () => this.step(-1)), this._play, button("→", "One cycle on (.)", () => this.step(1))),
      html("label", "Cycle", this._field),
      html("span.quiet", grouped(start)),
      html("div.scrubber", { "data-tip": "Instructions issued over the window" }, this._activity(issues), this._slider),
      html("span.quiet", grouped(end)));
    // The start of a launch shows little, so it opens where two thirds of the window's instructions have issued.
    this.cycle = start;
    this.go(Float64Array.from(issues).sort()[Math.floor((2 * issues.length) / 3)] ?? start);
  }

  go(cycle) {
    if (!Number.isNaN(cycle)) this.cycle = clamp(Math.round(cycle), this.window.start, this.window.end);
    this._slider.value = this._field.value = this.cycle;
    this.onChange(this.cycle);
  }

  step(cycles) {
    this.go(this.cycle + cycles);
  }

  toggle() {
    if (this._timer) return this.pause();
    this._play.textContent = "❚❚";
    this._timer = setInterval(() => (this.cycle < this.window.end ? this.step(1) : this.pause()), PLAY_MILLISECONDS);
  }

  pause() {
    clearInterval(this._timer);
    this._timer = null;
    this._play.textContent = "▶";
  }

  keys(event) {
    const by = cycles => () => this.step(cycles), far = event.shiftKey ? 50 : 1;
    act(event, { ",": by(-1), ".": by(1), "<": by(-50), ">": by(50), ArrowLeft: by(-far), ArrowRight: by(far), p: () => this.toggle() });
  }

  _activity(issues) {
    const { start, end } = this.window, cycles = end + 1 - start, size = Math.ceil(cycles / 240);
    const counts = range(Math.ceil(cycles / size)).fill(0);
    for (const cycle of issues) if (cycle >= start && cycle <= end) counts[Math.floor((cycle - start) / size)] += 1;
    const most = largest(counts) || 1, steps = counts.map((count, at) => `V${1 - count / most}H${(at + 1) * size}`);
    return svg("svg", { viewBox: `0 0 ${cycles} 1`, preserveAspectRatio: "none", "aria-hidden": true }, svg("path", { d: `M0 1${steps.join("")}V1Z` }));
  }
}
