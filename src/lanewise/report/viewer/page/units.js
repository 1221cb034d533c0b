// Which work-groups or threads sit on which unit, and what those of the chosen unit are doing.
"use strict";

/** `choose` is given a kind of core's instructions, and one of its units. */
function unitList(kinds, choose) {
  const units = kinds.flatMap(kind =>
    kind.core.units.map((name, unit) => ({ kind, unit, name, tenants: html("span.tenants"), shown: null })),
  );
  const rows = units.map((each, place) =>
    html("div.unit", { role: "option", "data-item": place, tabindex: -1 }, html("b", each.name), each.tenants),
  );
  const box = roving(html("div.units", { role: "listbox", "aria-label": "Units" }, rows), item => {
    const { kind, unit } = units[item.dataset.item];
    choose(kind, unit);
  });

  function show(cycle, kind, unit) {
    units.forEach((each, place) => {
      const own = Math.floor((cycle / kind.clock.speed) * each.kind.clock.speed + 1e-4);
      const tenants = each.kind.staysAt(each.unit, own).map(stay => stay.tenant);
      if (tenants.join(" ") !== each.shown)
        fill(each.tenants, tenants.length ? tenants.map(name => html("i", name)) : html("span.quiet", "idle"));
      each.shown = tenants.join(" ");
      rows[place].classList.toggle("issuing", each.kind.issuesAt(each.unit, own));
    });
    markChosen(
      box,
      rows.filter((_, place) => units[place].kind === kind && units[place].unit === unit),
    );
  }
  return { box, show };
}

/** A unit's threads by tenant, each in the colour of what it does in the cycle. */
function residents(kind, unit, cycle, followed, follow) {
  const threads = groupBy(
    kind.threads.filter(thread => thread.unit === unit),
    thread => thread.tenant,
  );
  return kind.staysAt(unit, cycle).map(({ tenant }) => {
    const chips = (threads.get(tenant) ?? [])
      .sort((one, other) => one.name - other.name)
      .map(thread => {
        const phase = kind.stateOf(thread, cycle),
          tip = `${capital(kind.nameOf(thread))}: ${phase?.name ?? "not running"}`;
        const style = toned(phase?.tone ?? "trough");
        return html("button.chip", {
          style,
          tabindex: -1,
          "data-tip": tip,
          "aria-label": tip,
          "aria-pressed": thread === followed,
          onclick: () => follow(thread),
        });
      });
    return html(
      "span.resident",
      html("span", kind.core.units.length > 1 || kind.core.out_of_order ? tenant : `${kind.core.tenant} ${tenant}`),
      chips,
    );
  });
}
