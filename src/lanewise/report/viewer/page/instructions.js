// Unpacks the instructions of a window. The layout is that of `Pipeline` in recording.py.
"use strict";

const STAGE_LETTERS = { execute: "X", commit: "C", complete: "C", dispatch: "P" };

class Instructions {
  constructor(pipeline, window, causes) {
    const { core, rows, code, masks } = pipeline;
    this.core = core;
    this.clock = clockOf(window, core.rate, core.name);
    this.phases = core.phases.map(phase => describedPhase(phase, core, causes));
    this.stays = groupBy(
      pipeline.stays.map(([unit, slot, tenant, start, end]) => ({ unit, slot, tenant, start, end })),
      stay => stay.unit,
    );
    this.threads = pipeline.threads.map(([unit, tenant, name]) => ({ unit, tenant, name, instructions: [] }));
    this._rows = rows;
    this._end = this.clock.end + 1;
    this.all = [];
    this.longestText = largest(code.map(([, text]) => text.length));
    const codes = code.map(([address, text, file, line]) => ({ address, text, file, line }));
    for (let at = 0; at < rows.length; at += 7 + 2 * rows[at + 6]) {
      const instruction = {
        at,
        thread: this.threads[rows[at]],
        code: codes[rows[at + 1]],
        mask: masks[rows[at + 2]],
        awaited: codes[rows[at + 3]],
        isSquashed: rows[at + 4] === 1,
        start: this.clock.start + rows[at + 5],
        issue: null,
        end: 0,
        order: 0,
      };
      const steps = this.stepsOf(instruction);
      instruction.issue = steps.find(step => step.phase.name === "issue")?.from ?? null;
      instruction.end = steps.at(-1)?.to ?? instruction.start;
      instruction.order = instruction.issue ?? (core.out_of_order ? instruction.start : this._end);
      this.all.push(instruction);
    }
    if (core.out_of_order) this._keepProgramOrder();
    this.all.sort((one, other) => one.order - other.order);
    for (const instruction of this.all) instruction.thread.instructions.push(instruction);
    this.byUnit = groupBy(this.all, instruction => instruction.thread.unit);
  }

  /** An instruction's `order` is the cycle that its row stands for: here, when it and all before it have issued. */
  _keepProgramOrder() {
    const latest = [];
    for (const each of this.all.sort((one, other) => one.start - other.start || one.isSquashed - other.isSquashed)) {
      each.order = latest[each.thread.unit] = Math.max(latest[each.thread.unit] ?? 0, each.order);
    }
  }

  /** Each lasts from `from` to just before `to`. One whose end the window did not see is the last. */
  stepsOf({ at, start }) {
    const rows = this._rows,
      steps = [];
    for (let place = at + 7, from = start; place < at + 7 + 2 * rows[at + 6]; place += 2) {
      const isUnfinished = rows[place + 1] < 0,
        to = isUnfinished ? Math.max(this._end, from + 1) : from + rows[place + 1];
      const phase = this.phases[rows[place]];
      steps.push({ phase, from: steps.at(-1)?.phase === phase ? steps.pop().from : from, to, isUnfinished });
      if (isUnfinished) break;
      from = to;
    }
    return steps;
  }

  phaseAt(instruction, cycle) {
    if (cycle < instruction.start || cycle >= instruction.end) return undefined;
    return this.stepsOf(instruction).find(step => cycle < step.to).phase;
  }

  staysAt(unit, cycle) {
    return (this.stays.get(unit) ?? [])
      .filter(stay => stay.start <= cycle && cycle < stay.end)
      .sort((one, other) => one.slot - other.slot);
  }

  issuesAt(unit, cycle) {
    return (this.byUnit.get(unit) ?? []).some(instruction => instruction.issue === cycle);
  }

  /** The phase of a thread's next instruction to issue, or else of the one before. Out of order, of its oldest. */
  stateOf(thread, cycle) {
    if (this.core.out_of_order) {
      const oldest = thread.instructions.find(instruction => instruction.end > cycle && !instruction.isSquashed);
      return oldest && this.phaseAt(oldest, cycle);
    }
    const next = firstWhere(thread.instructions, instruction => instruction.order >= cycle);
    const phases = [next, next - 1].map(
      place => thread.instructions[place] && this.phaseAt(thread.instructions[place], cycle),
    );
    return phases[0] ?? phases[1];
  }

  nameOf(thread) {
    const { tenant, thread: word } = this.core;
    return thread.name === "" ? thread.tenant : `${tenant} ${thread.tenant}, ${word} ${thread.name}`;
  }
}

function describedPhase(phase, core, causes) {
  if (phase.cause) return { ...phase, tone: "grey", ...causes[phase.cause], ...(phase.meaning && phase) };
  const letter = STAGE_LETTERS[phase.name] ?? phase.name[0].toUpperCase();
  const names = core.phases.map(each => each.name),
    isEarly = names.indexOf(phase.name) < names.indexOf("issue");
  const isWork = ["execute", "banks", "local", "shared"].includes(phase.name),
    isFront = isEarly && phase.kind === "stage";
  const stage = phase.name === "issue" ? "green" : isWork ? "stage-work" : isFront ? "stage-front" : "stage-back";
  return { ...phase, letter, tone: { wait: "grey", memory: "stage-memory", stage }[phase.kind] };
}

const unpacked = new WeakMap();

/** For each kind of core in a run's window. */
function instructionsOf(run) {
  if (!unpacked.has(run)) {
    const causesOf = ({ core }) => run.profiles.find(profile => profile.core === core.name)?.causes ?? {};
    unpacked.set(
      run,
      run.window.pipelines.map(pipeline => new Instructions(pipeline, run.window, causesOf(pipeline))),
    );
  }
  return unpacked.get(run);
}
