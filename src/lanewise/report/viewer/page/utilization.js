// Utilisation over the whole run: each core's stall breakdown, and under it a strip for each resource.
"use strict";

const LABELS_WIDTH = 168;

function utilizationCard(run, app) {
  const { cycles, charts } = run.utilization,
    [first, last] = [cycles[0], cycles.at(-1)],
    speed = run.rate[0] / run.rate[1];
  const profileOf = core => run.profiles.find(profile => profile.core === core);
  const words = Object.assign({}, ...run.profiles.map(profile => profile.words));
  const stacks = Object.keys(charts)
    .filter(profileOf)
    .map(core => {
      const causes = Object.entries(profileOf(core).causes).filter(([key]) => charts[core][key]?.some(Boolean));
      return { core, layers: causes.map(([key, cause]) => ({ ...cause, shares: charts[core][key] })) };
    });
  const strips = Object.keys(charts)
    .filter(chart => !profileOf(chart))
    .sort((one, other) => one.endsWith("memory") - other.endsWith("memory"))
    .flatMap(chart =>
      Object.entries(charts[chart]).map(([key, shares]) => ({
        name: (chart === "CPU memory" ? "CPU " : "") + (Object.hasOwn(words, key) ? words[key] : key),
        shares,
      })),
    )
    .filter(({ shares }) => largest(shares) >= 0.01);

  const chart = fitted("div.chart", width => {
    const x = cycle => LABELS_WIDTH + ((cycle - first) / (last - first)) * (width - LABELS_WIDTH - 44);
    function area(shares, floor, height) {
      const steps = shares.map((share, at) => `V${floor - share * height}H${x(cycles[at + 1])}`);
      return `M${x(first)} ${floor}${steps.join("")}V${floor}Z`;
    }
    const drawn = [];
    let y = 18;
    for (const { core, layers } of stacks) {
      let tops = cycles.slice(1).map(() => 0);
      const paths = layers.map(layer => {
        tops = tops.map((share, at) => Math.min(share + layer.shares[at], 1));
        return svg("path.layer", { d: area(tops, y + 110, 110), style: toned(layer.tone) });
      });
      drawn.push(paths.reverse(), svg("text.label", { y: y + 58 }, `${core} ${profileOf(core).slot_name}`));
      y += 118;
    }
    for (const { name, shares } of strips) {
      const mean = sum(shares.map((share, at) => share * (cycles[at + 1] - cycles[at]))) / (last - first);
      drawn.push(
        svg("rect.trough", { x: x(first), y, width: x(last) - x(first), height: 20 }),
        svg("path.strip", { d: area(shares, y + 20, 20) }),
        svg("text.label", { y: y + 14 }, shortened(name, 24)),
        svg("text.end", { x: width, y: y + 14 }, percent(mean)),
      );
      y += 24;
    }
    const cycleAt = event =>
      Math.round(
        first +
          ((event.clientX - picture.getBoundingClientRect().left - x(first)) / (x(last) - x(first))) * (last - first),
      );
    const isInWindow = cycle => run.window && cycle >= run.window.start && cycle <= run.window.end;
    const [from, to] = run.window ? [x(run.window.start), x(Math.min(run.window.end + 1, last))] : [];
    const onclick = event => isInWindow(cycleAt(event)) && app.showTick(cycleAt(event));
    const picture = svg(
      "svg",
      { width, height: y + 16, role: "img", "aria-label": "Utilisation over time", onclick },
      drawn,
      ticks(first * speed, last * speed, width / 130, 1).map(cycle =>
        svg("text.middle", { x: x(cycle / speed), y: y + 12 }, grouped(cycle)),
      ),
      svg("text", { y: y + 12 }, speed === 1 ? "cycle" : "CPU cycle"),
      run.window && [
        svg("path.window", { d: `M${from} 16V12H${Math.max(to, from + 2)}V16` }),
        svg("text.middle.accent", { x: (from + to) / 2, y: 8 }, "window"),
      ],
    );
    picture.tipAt = event => {
      const cycle = cycleAt(event),
        at = firstWhere(cycles, each => each > cycle) - 1;
      if (at < 0 || at >= cycles.length - 1) return "";
      const lines = list =>
        list
          .filter(it => it.shares[at] >= 0.01)
          .map(it => `${it.name}: ${percent(it.shares[at])}`)
          .join("\n");
      const heading = `Cycles ${grouped(cycles[at] * speed)} to ${grouped(cycles[at + 1] * speed - 1)}`;
      return [
        heading,
        ...stacks.map(it => lines(it.layers)),
        lines(strips),
        isInWindow(cycle) && "Click to open the pipeline here.",
      ]
        .filter(Boolean)
        .join("\n\n");
    };
    return picture;
  });
  const legend = stacks.map(({ core, layers }) =>
    html(
      "p.legend",
      stacks.length > 1 && html("span.what", core),
      layers.map(layer => swatch(layer.tone, layer.name)),
    ),
  );
  return card("utilization", "Utilisation over time", "the whole run", chart, legend);
}
