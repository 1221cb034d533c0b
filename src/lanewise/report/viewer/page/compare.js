// The Compare view: two runs side by side.
"use strict";

const SIDES = ["A", "B"];

const side = place => html("span.side", SIDES[place]);

/** How long a run took in A's cycles, so that machines with different clocks can be compared. */
const lengthOf = ([first], profile) =>
  first.seconds && profile.seconds ? (first.cycles * profile.seconds) / first.seconds : profile.cycles;

const unitOf = pair =>
  Math.round(lengthOf(pair, pair[1])) === pair[1].cycles ? "in cycles" : "in cycles of A's clock";

/** Slots as the cycles that they amount to, so that machines with different numbers of units can be compared. */
const inCycles = (pair, profile, slots) => ((slots ?? 0) * lengthOf(pair, profile)) / (total(profile.slots) || 1);

function change(before, after) {
  const step = Math.round(after) - Math.round(before);
  return step
    ? html(step < 0 ? "b.better" : "b.worse", `${step < 0 ? "▼ −" : "▲ +"}${grouped(Math.abs(step))}`)
    : html("span.quiet", "same");
}

function headlineOf([one, other]) {
  const [before, after] =
    one.seconds != null && other.seconds != null ? [one.seconds, other.seconds] : [one.cycles, other.cycles];
  if (!before || !after) return "One of the two ran nothing.";
  if (before === after) return "A and B take the same time.";
  const ratio = Math.max(before / after, after / before);
  if (ratio < 1.1)
    return `B takes ${brief(100 * Math.abs(after / before - 1), 2)}% ${after < before ? "less" : "more"} time than A.`;
  return after < before ? `B is ${brief(ratio)} times as fast as A.` : `B takes ${brief(ratio)} times as long as A.`;
}

function stallChanges(pair) {
  const causes = Object.entries({ ...pair[1].causes, ...pair[0].causes })
    .map(([key, cause]) => ({ ...cause, cycles: pair.map(profile => inCycles(pair, profile, profile.slots[key])) }))
    .filter(cause => largest(cause.cycles) >= 0.5)
    .sort((one, other) => Math.abs(other.cycles[1] - other.cycles[0]) - Math.abs(one.cycles[1] - one.cycles[0]));
  const most = largest(causes.flatMap(cause => cause.cycles)),
    longest = largest(pair.map(profile => lengthOf(pair, profile)));
  const rows = causes.map(({ name, meaning, tone, cycles }) => [
    html("span", { "data-tip": meaning }, swatch(tone, name)),
    html(
      "div.paired",
      cycles.map(each => meter(each / most, tone)),
    ),
    ...cycles.map(grouped),
    change(...cycles),
  ]);
  return card(
    "stall-changes",
    "What changed in the stalls",
    unitOf(pair),
    pair.map((profile, place) =>
      html(
        "div.whole",
        side(place),
        stack(profile, profile.slots, (total(profile.slots) * longest) / (lengthOf(pair, profile) || 1), true),
      ),
    ),
    table(["cause", "", ">A", ">B", ">change"], rows),
  );
}

function machineChanges(changes) {
  const text = value => (value == null ? "none" : typeof value === "string" ? value : JSON.stringify(value));
  const rows = changes.map(([key, before, after]) => [html("code", key), text(before), html("b", text(after))]);
  return card(
    "machine-changes",
    "What changed in the machine",
    "",
    rows.length
      ? html("div.scrolling", { tabindex: 0 }, table(["field", ">A", ">B"], rows))
      : html("p.quiet", "Nothing: both ran on the same machine."),
  );
}

function figureChanges(pair) {
  const tables = pair.map(
    profile =>
      new Map([
        ...profile.figures.map(figure => [figure.name, figure.value]),
        ...(profile.occupancy
          ? [["Occupancy", `${profile.occupancy.achieved.toFixed(1)} of ${profile.occupancy.capacity}`]]
          : []),
        ...profile.hit_rates.map(([name, rate]) => [`Hits in ${name}`, percent(rate)]),
      ]),
  );
  const rows = [...new Set(tables.flatMap(each => [...each.keys()]))].map(name => {
    const [before, after] = tables.map(each => each.get(name) ?? "none");
    return [name, before, before === after ? html("span.quiet", after) : html("b", after)];
  });
  return card("figure-changes", "Figures", "", table(["", ">A", ">B"], rows));
}

/** Lines are matched by their text, as an edit moves their numbers. */
function lineChanges(pair) {
  const textOf = part => (part.line == null ? placeOf(part.file) : part.text.trim());
  const groups = pair.map(profile => groupBy(profile.parts, textOf));
  const lines = [...new Set(groups.flatMap(each => [...each.keys()]))].map(text => ({
    text,
    cycles: groups.map((each, place) =>
      each.has(text) ? inCycles(pair, pair[place], sum(each.get(text).map(part => total(part.slots)))) : null,
    ),
  }));
  const rows = lines
    .sort((one, other) => Math.abs(other.cycles[1] - other.cycles[0]) - Math.abs(one.cycles[1] - one.cycles[0]))
    .slice(0, 10)
    .map(({ text, cycles }) => [
      highlighted(text),
      ...cycles.map(each => (each == null ? html("span.quiet", "absent") : grouped(each))),
      change(...cycles),
    ]);
  return card(
    "line-changes",
    `What changed by ${pair[0].part_name}`,
    unitOf(pair),
    table(["", ">A", ">B", ">change"], rows),
  );
}

function compareOf({ page }) {
  const element = html("div.compare"),
    [first, second] = page.runs;
  if (!first.profiles.length || !second.profiles.length) {
    return { element: fill(element, html("h1", "One of the two launched no kernel."), machineChanges(page.changes)) };
  }
  const namesake = profile => second.profiles.find(each => each.name === profile.name);
  const pair = [first.profiles[0], namesake(first.profiles[0]) ?? second.profiles[0]];

  function choose(place, profile) {
    pair[place] = profile;
    if (place === 0) pair[1] = namesake(profile) ?? pair[1];
    draw();
    element.querySelectorAll(".runs .card")[place].querySelector("select").focus();
  }

  function draw() {
    const runs = page.runs.map((run, place) => {
      const profile = pair[place],
        names = run.profiles.map(each => each.name);
      const name =
        names.length > 1
          ? picker("Kernel", names, run.profiles.indexOf(profile), at => choose(place, run.profiles[at]))
          : profile.name;
      return card(
        `run-${SIDES[place]}`,
        [side(place), run.name],
        [name, html("span", run.machine)],
        verdictOf(profile, "h3"),
        [...profile.problems, ...profile.notes].map(note => html("pre.note", note)),
      );
    });
    fill(
      element,
      html("h1", headlineOf(pair)),
      html("div.columns.runs", runs),
      html("div.columns", stallChanges(pair), html("div.rows", machineChanges(page.changes), figureChanges(pair))),
      pair.some(profile => profile.parts.length) && lineChanges(pair),
    );
  }
  draw();
  return { element };
}
