// The Pipeline view: the units at one cycle, and the instructions of one of them around it.
"use strict";

function instructionDetail(app, kind, instruction) {
  const { code, awaited, thread } = instruction,
    lanes = kind.core.lanes && instruction.issue != null && lanesOf(instruction, kind.core.lanes);
  const steps = kind
    .stepsOf(instruction)
    .map(step =>
      swatch(
        step.phase.tone,
        html(
          "span",
          { "data-tip": stepText(instruction, step) },
          step.phase.name,
          " ",
          html("b", grouped(step.to - step.from), step.isUnfinished && "+"),
        ),
      ),
    );
  const hasWaited = kind.stepsOf(instruction).some(step => isHeldUp(step.phase));
  const facts = [
    kind.nameOf(thread),
    lanes && `${sum(lanes)} of ${lanes.length} lanes`,
    instruction.isSquashed && "squashed: it was on a wrong path",
    hasWaited && awaited && awaited !== code && ["held up by ", machineCode(awaited.text)],
  ];
  return [
    html(
      "p.about",
      machineCode(code.text),
      linkToSource(app, code),
      facts.filter(Boolean).map(fact => html("span", fact)),
    ),
    html("p.legend", steps),
  ];
}

function pipelineOf(app) {
  const kinds = instructionsOf(app.run),
    bar = app.cycleBar();
  const title = html("span"),
    threadPicker = html("span"),
    present = html("div.residents"),
    detail = html("div.chosen-instruction", { "aria-live": "polite" });
  const units = unitList(kinds, chooseUnit),
    diagram = new Diagram(chooseInstruction, explain);
  let kind, unit, followed, chosen;

  function chooseUnit(newKind, newUnit, thread = null) {
    [kind, unit, followed, chosen] = [newKind, newUnit, thread, null];
    const threads = kind.threads.filter(each => each.unit === unit),
      hadFocus = threadPicker.contains(document.activeElement);
    const names = [`every ${kind.core.thread}`, ...threads.map(each => kind.nameOf(each))];
    fill(
      threadPicker,
      picker("Whose instructions", names, threads.indexOf(thread) + 1, place =>
        chooseUnit(kind, unit, threads[place - 1]),
      ),
    );
    if (hadFocus) threadPicker.firstChild.focus();
    title.textContent = kind.core.units[unit];
    diagram.setRows(kind, thread ? thread.instructions : (kind.byUnit.get(unit) ?? []));
    bar.drive(kind.clock, moved);
  }

  function chooseInstruction(instruction, cycle) {
    chosen = instruction;
    bar.onChange = draw;
    bar.go(cycle);
    bar.onChange = moved;
  }

  function stepInstruction(step) {
    const { rows } = diagram;
    const place = chosen ? rows.indexOf(chosen) + step : firstWhere(rows, each => each.order >= bar.cycle) - (step < 0);
    const next = rows[clamp(place, 0, rows.length - 1)];
    if (next) chooseInstruction(next, next.order);
  }

  /** An instruction stays chosen for as long as it is under way. */
  function moved(cycle) {
    if (chosen && (cycle < chosen.start || cycle >= chosen.end)) chosen = null;
    draw(cycle);
  }

  function draw(cycle) {
    units.show(cycle, kind, unit);
    fill(
      present,
      residents(kind, unit, cycle, followed, thread => chooseUnit(kind, unit, thread === followed ? null : thread)),
    );
    if (chosen) fill(detail, instructionDetail(app, kind, chosen));
    diagram.show(cycle, chosen);
  }

  function explain(phases) {
    if (chosen) return;
    const [waits, stages] = [true, false].map(isWait =>
      kind.phases.filter(phase => phases.has(phase) && (phase.kind === "wait") === isWait),
    );
    fill(
      detail,
      html(
        "p.legend",
        html("span.what", "Stages"),
        stages.map(phase => swatch(phase.tone, html("b", phase.letter), " ", phase.name)),
        html("span.invitation", "Click an instruction, or press ↑ or ↓"),
      ),
      waits.length > 0 &&
        html(
          "p.legend",
          html("span.what", "Waits"),
          waits.map(phase =>
            html(
              "span.keyed",
              { "data-tip": phase.meaning },
              html("i.swatch.waiting", { style: toned(phase.tone) }),
              phase.name,
            ),
          ),
        ),
    );
  }

  const zoomIn = () => diagram.zoomBy(1),
    zoomOut = () => diagram.zoomBy(-1);
  const earlier = () => stepInstruction(-1),
    later = () => stepInstruction(1);
  const controls = html(
    "span.controls",
    threadPicker,
    button("↑", "Previous instruction", earlier),
    button("↓", "Next instruction", later),
    button("−", "Zoom out", zoomOut),
    button("+", "Zoom in", zoomIn),
  );
  dressed(diagram.element, "", [
    { tabindex: 0, role: "group", "aria-label": "Instructions against cycles. Up and down choose one." },
  ]);
  const tenants = [...new Set(kinds.map(each => `${each.core.tenant}s`))].join(" and ");
  const element = html(
    units.box.children.length > 1 ? "div.pipeline" : "div.pipeline.single",
    card("units", "Units", tenants, units.box),
    card("instructions", title, controls, present, diagram.element, detail),
  );
  const first =
    kinds.find(each => each.core.name === app.profile.core && each.all.length) ??
    kinds.find(each => each.all.length) ??
    kinds[0];
  const nearest =
    first.all[
      Math.min(
        firstWhere(first.all, each => each.order >= bar.tick * first.clock.speed - 1e-4),
        first.all.length - 1,
      )
    ];
  chooseUnit(first, nearest?.thread.unit ?? 0);

  function shown() {
    element.prepend(bar.element);
    bar.drive(kind.clock, moved);
    reveal(units.box, units.box.querySelector('[aria-selected="true"]'));
  }

  function keys(event) {
    act(event, { ArrowUp: earlier, ArrowDown: later, "+": zoomIn, "=": zoomIn, "-": zoomOut });
    bar.keys(event);
  }
  return { element, shown, keys };
}
