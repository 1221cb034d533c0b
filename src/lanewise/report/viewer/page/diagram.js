// Instructions against cycles. Only the rows in sight are drawn.
"use strict";

const ROW = 22,
  AXIS = 24;
const ZOOMS = [0.05, 0.1, 0.25, 0.5, 1, 2, 4, 7, 11, 14, 18, 24]; // pixels for a cycle

/** Lane 0 is on the left. */
function lanesOf(instruction, count) {
  const mask = BigInt(`0x${instruction.mask}`);
  return range(count).map(lane => ((mask >> BigInt(lane)) & 1n) === 1n);
}

class Diagram {
  /** `choose` is given an instruction and a cycle, and `explain` the phases that are in sight. */
  constructor(choose, explain) {
    Object.assign(this, { choose, explain });
    this.rows = [];
    this.zoom = this.left = this.top = 0;
    this.element = fitted("div.diagram", width => this._draw(width));
  }

  /** The view then moves to the cycle, at a zoom that suits what is there. */
  setRows(kind, rows) {
    [this.kind, this.rows, this.zoom] = [kind, rows, 0];
  }

  show(cycle, chosen) {
    [this.cycle, this.chosen] = [cycle, chosen];
    this.element.redraw();
  }

  zoomBy(steps) {
    const zoom = ZOOMS[clamp(ZOOMS.indexOf(this.zoom) + steps, 0, ZOOMS.length - 1)];
    this.left = this.cycle - ((this.cycle - this.left) * this.zoom) / zoom;
    this.zoom = zoom;
    this.element.redraw();
  }

  /** The view stays still for as long as it holds the cycle and the row of that cycle. */
  _frame(room, count) {
    const { rows, cycle } = this,
      isNew = !this.zoom;
    const row = this.chosen
      ? rows.indexOf(this.chosen)
      : Math.min(
          firstWhere(rows, each => each.order >= cycle),
          rows.length - 1,
        );
    const isLost = isNew || row < this.top || row >= this.top + count;
    if (isLost) this.top = clamp(row - Math.floor(count * 0.4), 0, Math.max(rows.length - count, 0));
    const seen = rows.slice(this.top, this.top + count),
      middle = seen[Math.floor(seen.length * 0.4)];
    const [before, after] = this.kind.core.out_of_order
      ? [middle.order - middle.start, middle.end - middle.order].map(cycles => Math.min(cycles, 16) + 3)
      : [8, 12];
    if (isNew) {
      // Long gaps may run out of sight, or one miss would squeeze every stage to nothing.
      const gaps = seen.slice(1).map((each, place) => each.order - seen[place].order);
      const spread = sum(gaps.map(gap => (gap > 40 ? 0 : gap))) + before + after;
      this.zoom = ZOOMS.findLast(zoom => zoom * spread <= room) ?? ZOOMS[0];
    }
    const span = room / this.zoom;
    if (isLost || cycle < this.left || cycle + 1 > this.left + span) {
      this.left = Math.max(Math.floor(cycle - span * clamp(before / (before + after), 0.25, 0.75)), 0);
    }
  }

  _draw(width) {
    const { kind, cycle } = this,
      height = Math.max(this.element.clientHeight, 200),
      count = Math.floor((height - AXIS) / ROW);
    if (!this.rows.length) return html("p.empty", "This unit runs nothing in the window.");
    const lanes = kind.core.lanes,
      text = Math.min(Math.max(width * 0.27, 130), 7 * Math.max(kind.longestText, 10) + 14);
    const names = kind.core.out_of_order ? 104 : 70,
      edge = names + text + (lanes ? 78 : 6);
    this._frame(width - edge, count);
    const x = at => clamp(edge + (at - this.left) * this.zoom, edge, width),
      right = this.left + (width - edge) / this.zoom;
    const phases = new Set();
    const rows = this.rows.slice(this.top, this.top + count).map((instruction, place) => {
      const { thread, code, isSquashed } = instruction;
      const steps = kind.stepsOf(instruction).filter(step => x(step.to) > x(step.from));
      for (const step of steps) phases.add(step.phase);
      const onclick = event => {
        const at = event.clientX - this.element.getBoundingClientRect().left - edge;
        this.choose(instruction, at < 0 || !steps.length ? instruction.order : Math.floor(this.left + at / this.zoom));
      };
      const attributes = {
        transform: `translate(0 ${AXIS + place * ROW})`,
        "data-issue": instruction.issue,
        "data-address": code.address,
        onclick,
      };
      return svg(
        `g.instruction${instruction === this.chosen ? ".chosen" : ""}${isSquashed ? ".squashed" : ""}`,
        attributes,
        svg("rect.band", { width, height: ROW }),
        svg(
          "text.who",
          { x: 6, y: 15, "data-tip": capital(kind.nameOf(thread)) },
          shortened(thread.tenant + (thread.name && `·${thread.name}`), Math.floor(names / 6.5)),
        ),
        svg(
          "text.code",
          { x: names, y: 15, "data-tip": `${code.text}\n${placeOf(code.file, code.line)}` },
          shortened(code.text, Math.floor(text / 7)),
        ),
        lanes > 0 && instruction.issue != null && this._lanes(instruction, edge - 74),
        !steps.length && this._pointer(instruction, edge, width),
        steps.map(step => this._step(instruction, step, x(step.from), x(step.to))),
      );
    });
    this.explain(phases);
    const marks = ticks(this.left, right - 20 / this.zoom, (width - edge) / 70, 1);
    return svg(
      "svg",
      { width, height: height - 4 },
      marks.map(at => [
        svg("path.grid", { d: `M${x(at)} ${AXIS - 4}V${height}` }),
        Math.abs(x(at) - x(cycle)) > 48 && svg("text.middle", { x: x(at + 0.5), y: 14 }, grouped(at)),
      ]),
      svg("text", { x: 6, y: 14 }, kind.core.thread),
      svg("text", { x: names, y: 14 }, "instruction"),
      lanes > 0 && svg("text", { x: edge - 74, y: 14 }, "lanes"),
      rows,
      svg("rect.cursor", { x: x(cycle), y: AXIS - 4, width: Math.max(this.zoom, 1.5), height }),
      svg("text.middle.accent", { x: Math.min(x(cycle + 0.5), width - 24), y: 14 }, grouped(cycle)),
    );
  }

  /** Says where an instruction is that is out of sight. Clicking its row goes there. */
  _pointer({ order }, left, right) {
    const isEarlier = order < this.cycle,
      text = isEarlier ? `← ${grouped(order)}` : `${grouped(order)} →`;
    return svg(
      isEarlier ? "text.elsewhere" : "text.elsewhere.end",
      { x: isEarlier ? left + 4 : right - 4, y: 15 },
      text,
    );
  }

  _lanes(instruction, left) {
    const lanes = lanesOf(instruction, this.kind.core.lanes),
      size = 64 / lanes.length,
      bar = size > 2 ? size - 1 : size;
    const d = lanes.map((isActive, lane) => (isActive ? `M${left + lane * size} 7h${bar}v8h${-bar}Z` : "")).join("");
    return svg(
      "g.lanes",
      { "data-tip": `${sum(lanes)} of ${lanes.length} lanes are active` },
      svg("rect.trough", { x: left, y: 7, width: 64, height: 8 }),
      svg("path", { d }),
    );
  }

  _step(instruction, step, from, to) {
    const { phase } = step,
      width = to - from,
      isWait = phase.kind === "wait",
      fits = text => text.length * 6.2 + 8 <= width;
    const label = [phase.name, !isWait && width >= 9 && phase.letter].find(
      (text, place) => text && (place || fits(text)),
    );
    const attributes = { style: toned(phase.tone), "data-phase": phase.name, "data-tip": stepText(instruction, step) };
    return svg(
      isWait ? "g.wait" : phase.name === "issue" ? "g.stage.issue" : "g.stage",
      attributes,
      svg("rect", {
        x: from,
        y: 3,
        width: Math.max(width - (width > 3), phase.name === "issue" ? 2 : 0.5),
        height: ROW - 6,
        rx: isWait ? 0 : 2,
      }),
      isWait && svg("rect.edge", { x: from, y: ROW - 5.5, width: width - (width > 3), height: 2.5 }),
      label &&
        svg(
          isWait ? "text" : "text.middle",
          { x: isWait ? from + 4 : from + (width - 1) / 2, y: isWait ? 13.5 : 14.5 },
          label,
        ),
    );
  }
}

/** Another instruction is to blame for any wait but those for the scheduler and for a unit. */
const isHeldUp = phase => phase.kind === "wait" && !["turn", "queue"].includes(phase.name);

function stepText({ awaited }, { phase, from, to, isUnfinished }) {
  const length = (isUnfinished ? "at least " : "") + counted(to - from, "cycle");
  const culprit = isHeldUp(phase) && awaited && `Held up by ${awaited.text}`;
  return [`${phase.name}: ${length}, from ${grouped(from)}`, phase.meaning, culprit].filter(Boolean).join("\n");
}
