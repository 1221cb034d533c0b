// The Overview: what held a kernel back, over the whole run.
"use strict";

/** A verdict's first sentence is its headline. */
function verdictOf(profile, heading) {
  const [, headline, rest] = profile.verdict.match(/^(.*?\.)(?:\s+(.*))?$/s) ?? ["", profile.verdict, ""];
  return html("div.verdict", html(heading, capital(headline)), " ", rest && html("p", rest));
}

function overviewOf(app) {
  const { run, profile } = app;
  const notes = [...(profile?.notes ?? []), ...run.notes].map(note => html("p.note", note));
  const tracks = Object.values(run.tracks).filter(spans => spans.length).length,
    timeline = tracks > 0 && timelineCard(run, app);
  if (!profile)
    return { element: html("div.overview", html("h1", "The program launched no kernel."), notes, timeline) };
  const about = [html("b", profile.name), profile.shape, run.machine].filter(Boolean).map(text => html("span", text));
  const isProgram = tracks > 1; // Its timeline then says what the rest is a part of.
  const charts = profile.charts.map(barsCard);
  const element = html(
    "div.overview",
    html("div.hero", html("p.about", about), verdictOf(profile, "h1")),
    profile.problems.map(problem => html("pre.note.problem", problem)),
    notes,
    html(
      "dl.figures",
      profile.figures.map(it =>
        html("div", html("dt", it.name), html("dd", html("b", it.value), html("small", it.note))),
      ),
    ),
    isProgram && timeline,
    html("div.columns.narrow", run.charts.map(barsCard), profile.roofline && charts),
    html("div.columns", stallsCard(profile), html("div.rows", adviceCard(profile, app), costliestCard(profile, app))),
    html(
      "div.columns.narrow",
      profile.roofline && rooflineCard(profile),
      profile.occupancy && occupancyCard(profile),
      busyCard(profile),
      !profile.roofline && charts,
    ),
    run.utilization && utilizationCard(run, app),
    !isProgram && timeline,
    run.profiles.length > 1 && profilesCard(run, app),
  );
  return { element };
}

function stallsCard(profile) {
  const whole = total(profile.slots);
  const rows = ranked(profile.slots).map(([key, count]) => {
    const { name, meaning, tone } = profile.causes[key];
    return [
      swatch(tone, name),
      html("b", percent(count, whole)),
      profile.slots_in_cpi ? (count / profile.slots_in_cpi).toFixed(3) : grouped(count),
      html("span.quiet", meaning),
    ];
  });
  return card(
    "stalls",
    "Where the time went",
    `${grouped(whole)} ${profile.slot_name}`,
    stack(profile, profile.slots, whole, true),
    table(["cause", ">share", profile.slots_in_cpi ? ">CPI" : ">count", ""], rows),
  );
}

function linkToSource(app, { file, line }) {
  return html("button.link", { onclick: () => app.showSource(file, line) }, placeOf(file, line));
}

function adviceCard(profile, app) {
  const items = profile.advice.map(it =>
    html("li", html("b", it.change), html("p.quiet", it.file != null && [linkToSource(app, it), " "], it.finding)),
  );
  return items.length > 0 && card("advice", "What to change", "", html("ol", items));
}

function costliestCard(profile, app) {
  const most = total(profile.parts[0]?.slots);
  const rows = profile.parts
    .slice(0, clamp(ranked(profile.slots).length - 2 * profile.advice.length, 4, 10))
    .map(part => [
      linkToSource(app, part),
      html("b", percent(total(part.slots), profile.charged)),
      stack(profile, part.slots, most),
      part.line != null && highlighted(part.text.trim()),
    ]);
  return (
    rows.length > 0 &&
    card("costliest", `Costliest ${profile.part_name}s`, "", table([profile.part_name, ">share", "", ""], rows))
  );
}

function occupancyCard({ occupancy: { capacity, limit, limiter, achieved }, words }) {
  const threads = words.wavefronts ?? "wavefronts",
    unit = words["a compute unit"] ?? "a compute unit";
  const count = Math.min(capacity, 80),
    size = capacity / count;
  const places = range(count).map(place =>
    html(place * size < limit ? "i.fits" : "i", { style: `--filled: ${100 * clamp(achieved / size - place, 0, 1)}%` }),
  );
  return card(
    "occupancy",
    "Occupancy",
    `${threads} on ${unit}`,
    html("p.big", html("b", achieved.toFixed(1)), ` of ${capacity} on average`),
    html("div.places", { "aria-hidden": true, style: `--columns: ${count % 10 ? (count > 32 ? 16 : 8) : 10}` }, places),
    html(
      "p.legend",
      swatch("accent", "resident"),
      swatch("accent-soft", "would fit"),
      limit < capacity && swatch("trough", "does not fit"),
    ),
    html("p.reading", `${limit} fit before ${limiter}.`),
  );
}

function busyCard(profile) {
  const busy = profile.busy
    .filter(([, , busiest]) => busiest >= 0.005)
    .sort((one, other) => other[1] - one[1])
    .slice(0, 8);
  const rows = busy.map(([name, mean, busiest]) => [
    name,
    html("div", { "data-tip": `The busiest one: ${percent(busiest)}` }, meter(mean)),
    percent(mean),
  ]);
  const hits = profile.hit_rates.map(([name, rate]) => `${name}\u00a0${percent(rate)}`).join(", ");
  return (
    rows.length > 0 &&
    card(
      "busy",
      "How busy each part is",
      "",
      html("div.bars", table(["part", "", ">busy"], rows)),
      hits && html("p.reading", `Reads that hit: ${hits}.`),
    )
  );
}

function barsCard({ title, bars, reading, whole }) {
  const most = whole || largest(bars.map(bar => bar.length)) || 1,
    rows = bars.map(bar => [bar.name, meter(bar.length / most, bar.tone), bar.text]);
  return card(null, title, "", html("div.bars", table(["", "", ">"], rows)), reading && html("p.reading", reading));
}

function profilesCard(run, app) {
  const rows = run.profiles.map(profile => [
    html("button.link", { onclick: () => app.showProfile(run, profile) }, profile.name),
    profile.core,
    grouped(profile.cycles),
    stack(profile, profile.slots),
    html("span.quiet", capital(profile.verdict.split(". ")[0])),
  ]);
  return card("profiles", "Everything that ran", "", table(["name", "on", ">cycles", "", ""], rows));
}
