// What a window's memory system holds and does at a cycle. The layout is that of `Memory` in recording.py.
"use strict";

class Traffic {
  constructor(window, memory) {
    this.cores = [...new Set(memory.entrances.map(entrance => entrance.core))];
    this.clock = clockOf(window, memory.rate, this.cores.includes("GPU") ? "GPU" : "CPU");
    const { start } = this.clock;
    this.memory = memory;
    this._start = start;
    this._accesses = [];
    const rows = memory.accesses,
      cycle = at => (rows[at] == null ? Infinity : start + rows[at]);
    for (let at = 0; at < rows.length; at += 8) {
      this._accesses.push({
        kind: memory.kinds[rows[at]],
        address: rows[at + 1],
        sender: rows[at + 2],
        receiver: rows[at + 3],
        sent: cycle(at + 4),
        arrived: cycle(at + 5),
        answered: cycle(at + 6),
        home: cycle(at + 7),
      });
    }
    this._accesses.sort((one, other) => one.sent - other.sent);
  }

  /** The oldest first. `stage` is "sent", "arrived" or "answered", and `progress` the share of its way that is done. */
  inFlight(cycle) {
    return this._accesses
      .filter(access => access.sent <= cycle && cycle < access.home)
      .map(access => {
        const stage = cycle < access.arrived ? "sent" : cycle < access.answered ? "arrived" : "answered";
        const [from, to] = stage === "sent" ? [access.sent, access.arrived] : [access.answered, access.home];
        return { ...access, stage, progress: Number.isFinite(to) ? (cycle + 0.5 - from) / (to - from) : 0.5 };
      });
  }

  /** A cache's lines by frame, with holes where it has none. */
  linesOf({ changes }, cycle) {
    const lines = [];
    for (let at = 0; at < changes.length && this._start + changes[at] <= cycle; at += 5) {
      const [when, frame, address, state, sharers] = changes.slice(at, at + 5);
      const line = {
        address,
        state: this.memory.states[state],
        sharers: this.memory.sharers[sharers],
        isNew: this._start + when === cycle,
      };
      lines[frame] = address < 0 ? undefined : line;
    }
    return lines;
  }

  /** The interval of the readings of load that holds the cycle. */
  intervalAt(cycle) {
    const { cycles } = this.memory.load,
      place = clamp(firstWhere(cycles, each => this._start + each > cycle) - 1, 0, cycles.length - 2);
    return { place, from: this._start + cycles[place], to: this._start + cycles[place + 1] - 1 };
  }

  load(chart, name, interval) {
    return this.memory.load.charts[chart]?.[name]?.[interval.place] ?? 0;
  }

  /** Of a cache's ports, or of a memory's channels. */
  loadOf({ name, channels }, interval) {
    if (!channels.length) return this.load("ports", name, interval);
    return sum(channels.map(channel => this.load("channels", channel, interval))) / channels.length;
  }
}

/** A bank numbers its lines without gaps. Addresses have 48 bits, which is too many for shifts. */
function setAndTag({ line_bytes, contents: { sets, banks, interleave_bytes: stripe } }, address) {
  const line = Math.floor((Math.floor(address / (stripe * banks)) * stripe + (address % stripe)) / line_bytes);
  return { set: line % sets, tag: Math.floor(line / sets) };
}
