// The Memory view: the hierarchy at one cycle, one of its caches, and the accesses that concern it.
"use strict";

const MOST_ACCESSES_LISTED = 60;
const ACCESS_STAGES = { sent: "on its way", arrived: "being served", answered: "answer on its way" };

/** By "CORE UNIT", how many instructions have an access in the hierarchy. */
function instructionsInMemory(run, cycle) {
  const counts = new Map();
  for (const kind of instructionsOf(run)) {
    for (const [unit, instructions] of kind.byUnit) {
      const key = `${kind.core.name} ${unit}`;
      counts.set(key, instructions.filter(each => kind.phaseAt(each, cycle)?.kind === "memory").length);
    }
  }
  return counts;
}

function memoryOf(app) {
  const bar = app.cycleBar(), traffic = new Traffic(app.run.window), { modules, entrances } = traffic.memory;
  const hierarchy = new Hierarchy(traffic, cycle => instructionsInMemory(app.run, cycle), choose);
  const count = html("span"), listed = html("span"), list = html("div.accesses", { tabindex: 0 }), below = html("div.below");
  const accesses = card("accesses", "Accesses", listed, list);
  let chosen, cache;

  function choose(number) {
    chosen = number;
    cache = modules[number].contents && new CacheView(traffic, number);
    fill(below, cache?.element ?? card("cache", modules[number].name, modules[number].description, html("p.empty", "Main memory has every line, and no sets.")), accesses);
    draw(bar.cycle);
  }

  function draw(cycle) {
    const flying = traffic.inFlight(cycle), own = flying.filter(access => access.sender === chosen || access.receiver === chosen);
    hierarchy.show(cycle, flying, chosen);
    cache?.show(cycle, flying);
    count.textContent = `${counted(flying.length, "access", "accesses")} in flight`;
    listed.textContent = `${grouped(own.length)} to or from it` + (own.length > MOST_ACCESSES_LISTED ? `; the oldest ${MOST_ACCESSES_LISTED}` : "");
    fill(list, own.length ? table(["kind", "address", "with", "now", ">age"], own.slice(0, MOST_ACCESSES_LISTED).map(access => [
      access.kind, html("code", hex(access.address)),
      access.sender === chosen ? `→ ${modules[access.receiver].name}` : `← ${modules[access.sender].name}`,
      ACCESS_STAGES[access.stage], grouped(cycle - access.sent),
    ])) : html("p.empty", "None in this cycle."));
  }

  const legend = html("span.legend", count, html("span.keyed", html("i.swatch.request"), "request"), html("span.keyed", html("i.swatch.answer"), "answer"),
    html("span.keyed", html("b.count", "7"), " under way"), html("span.keyed", "idle", html("i.swatch.ramp"), "busy"));
  const element = html("div.memory", card("hierarchy", "Hierarchy", legend, hierarchy.element), below);
  choose((entrances.find(entrance => entrance.core === app.profile.core) ?? entrances[0]).modules[0]);

  function shown() {
    element.prepend(bar.element);
    bar.onChange = draw;
    draw(bar.cycle);
  }
  return { element, shown, keys: event => bar.keys(event) };
}
