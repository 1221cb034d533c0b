// One cache as sets by ways.
"use strict";

const MOST_CELLS = 1024; // on one page of sets
const LINE_STATES = {
  M: ["red", "modified"],
  O: ["orange", "owned"],
  E: ["green", "exclusive"],
  S: ["sky", "shared"],
  N: ["violet", "non-coherent"],
  V: ["sky", "valid"],
  D: ["red", "dirty"],
  P: ["orange", "dirty, and valid only in part"],
  I: ["grey", "invalid"],
};

function lineState(state) {
  return LINE_STATES[state] ?? ["yellow", `${LINE_STATES[state[0]][1]}, and has asked for ${state[1]}`];
}

class CacheView {
  constructor(traffic, number) {
    this.traffic = traffic;
    this.number = number;
    this.module = traffic.memory.modules[number];
    const { sets, ways, recorded_sets: recorded } = this.module.contents;
    this._size = Math.max(Math.floor(MOST_CELLS / ways), 1);
    const pages = range(Math.ceil(recorded / this._size)).map(
      page => `sets ${page * this._size} to ${Math.min((page + 1) * this._size, recorded) - 1}`,
    );
    this._box = roving(
      html("div.sets"),
      item => this._choose(Number(item.dataset.item)),
      () => ways,
    );
    this._legend = html("p.legend");
    this._reading = html("p.reading", { "aria-live": "polite" });
    const aside = [
      `${counted(sets, "set")} × ${counted(ways, "way")} × ${this.module.line_bytes} B`,
      pages.length > 1 &&
        picker("Sets", pages, 0, page => {
          this._build(page);
          this._update();
        }),
    ];
    this.element = card(
      "cache",
      this.module.name,
      aside,
      this._legend,
      this._box,
      this._reading,
      recorded < sets &&
        html("p.note", `Only its first ${grouped(recorded)} sets were recorded, to keep the page small.`),
    );
    this._build(0);
  }

  show(cycle, flying) {
    this._lines = this.traffic.linesOf(this.module.contents, cycle);
    this._pending = flying
      .filter(
        access => access.sender === this.number || (access.receiver === this.number && access.stage === "arrived"),
      )
      .map(access => ({ ...access, ...setAndTag(this.module, access.address) }));
    this._update();
  }

  _build(page) {
    const { ways, recorded_sets: recorded } = this.module.contents,
      first = page * this._size;
    this._rows = range(Math.min(this._size, recorded - first)).map(place => {
      const set = first + place,
        cells = range(ways).map(way => html("td", { "data-item": set * ways + way, tabindex: place + way ? -1 : 0 }));
      return { set, cells, pending: html("td.pending") };
    });
    this._chosen = null;
    fill(
      this._box,
      html(
        "table",
        { role: "grid", "aria-label": "Sets by ways" },
        html(
          "thead",
          html(
            "tr",
            html("th", "set"),
            range(ways).map(way => html("th", ways > 8 ? way : `way ${way}`)),
            html("th", "pending"),
          ),
        ),
        html(
          "tbody",
          this._rows.map(row => html("tr", html("th", row.set), row.cells, row.pending)),
        ),
      ),
    );
  }

  _choose(frame) {
    this._chosen = frame;
    this._update();
  }

  _update() {
    const { ways } = this.module.contents,
      bySet = groupBy(this._pending, access => access.set);
    this._reading.textContent = "A line shows its state and tag, and after a dot how many caches above hold it.";
    for (const { set, cells, pending } of this._rows) {
      const waiting = bySet.get(set) ?? [];
      cells.forEach((cell, way) => {
        this._draw(cell, this._lines[set * ways + way], waiting);
        if (set * ways + way === this._chosen)
          this._reading.textContent = `Set ${set}, way ${way}: ${cell.dataset.tip.replaceAll("\n", ". ")}.`;
      });
      const text = [...groupBy(waiting, access => access.kind)]
        .map(([kind, each]) => (each.length > 1 ? `${each.length} × ${kind}` : `${kind} ${each[0].tag.toString(16)}`))
        .join(", ");
      if (pending.textContent !== text) pending.textContent = text;
    }
    const states = groupBy(this._lines.filter(Boolean), line => line.state);
    fill(
      this._legend,
      [...states]
        .sort()
        .map(([state, lines]) =>
          swatch(lineState(state)[0], html("b", state), ` ${lineState(state)[1]}: ${grouped(lines.length)}`),
        ),
      !states.size && html("span", "It is empty."),
      html("span.keyed", html("i.swatch.awaited"), `pending: ${grouped(this._pending.length)}`),
    );
  }

  _draw(cell, line, waiting) {
    const tag = line && setAndTag(this.module, line.address).tag,
      pending = waiting.filter(access => access.tag === tag);
    const tip = !line
      ? "empty"
      : [
          `${hex(line.address)}, tag ${hex(tag)}`,
          capital(lineState(line.state)[1]),
          line.sharers && `Held by ${line.sharers}`,
          pending.length && `Pending: ${pending.map(access => access.kind).join(", ")}`,
          line.isNew && "Changed in this cycle",
        ]
          .filter(Boolean)
          .join("\n");
    if (cell.dataset.tip === tip) return;
    cell.dataset.tip = tip;
    cell.className = !line ? "" : `line${pending.length ? " awaited" : ""}${line.isNew ? " new" : ""}`;
    cell.style.cssText = line ? toned(lineState(line.state)[0]) : "";
    fill(
      cell,
      line && [
        html("b", line.state),
        " ",
        tag.toString(16),
        line.sharers && html("small", `·${line.sharers.split(", ").length}`),
      ],
    );
  }
}
