// A program's host code, transfers and launches against simulated time.
"use strict";

const TRACK_TONES = { kernels: "green", transfers: "orange", host: "blue" };
// By the number that ends a thread's name.
const THREAD_TONES = ["sky", "pink", "sand", "violet", "teal", "red", "olive", "brown"];

const trackOrder = name => ["host", "transfers", "kernels", ""].findIndex(start => name.startsWith(start));

function timelineCard(run, app) {
  const tracks = Object.entries(run.tracks)
    .filter(([, spans]) => spans.length)
    .sort(([one], [other]) => trackOrder(one) - trackOrder(other) || one.localeCompare(other, "en", { numeric: true }));
  const end = largest(tracks.map(([, spans]) => largest(spans.map(span => span[2])))) || 1;
  const isNominal = run.profiles[0]?.seconds === null;
  const duration = (ns, digits) => (isNominal ? counted(Math.round(ns), "cycle") : scaled(ns / 1e9, "s", digits));
  let from = 0,
    length = end;

  function move(zoom, pivot, shift = 0) {
    const next = clamp(length / zoom, Math.min(end, 10), end);
    from = clamp(from + (length - next) * pivot + shift * length, 0, end - next);
    length = next;
    chart.redraw();
  }

  function drawn([name, start, stop, count, firstCycle, lastCycle], track, x, y) {
    const tone =
      TRACK_TONES[track.split(/\W/)[0]] ?? THREAD_TONES[Number(name.split(" ").pop()) % THREAD_TONES.length] ?? "grey";
    const left = x(Math.max(start, from)),
      width = Math.max(x(Math.min(stop, from + length)) - left - 1, 1);
    const namesakes = run.profiles.filter(each => each.name === name || each.name.startsWith(`${name} (`));
    const profile = namesakes.find(each => (each.core === "CPU") === track.endsWith("CPU"));
    const tip = [
      name + (count > 1 ? ` (${grouped(count)} together)` : ""),
      `${duration(stop - start)}, from ${duration(start, 6)}`,
      firstCycle != null &&
        `cycles ${[firstCycle, lastCycle].map(tick => grouped((tick * run.rate[0]) / run.rate[1])).join(" to ")}`,
    ]
      .filter(Boolean)
      .join("\n");
    const onclick = profile && (() => app.showProfile(run, profile));
    return svg(
      profile && profile === app.profile ? "g.span.chosen" : "g.span",
      { style: toned(tone), "data-tip": tip, onclick },
      svg("rect", { x: left, y, width, height: 24, rx: Math.min(3, width / 3) }),
      width > 36 && svg("text", { x: left + 7, y: y + 16 }, shortened(name, Math.floor((width - 12) / 6.6))),
    );
  }

  const chart = fitted("div.chart", width => {
    const x = time => LABELS_WIDTH + ((time - from) / length) * (width - LABELS_WIDTH - 44),
      floor = 30 * tracks.length;
    return svg(
      "svg",
      { width, height: floor + 16 },
      ticks(from, from + length, width / 150, 1).map(time => [
        svg("path.grid", { d: `M${x(time)} 0V${floor}` }),
        svg("text.middle", { x: x(time), y: floor + 12 }, duration(time, 9)),
      ]),
      tracks.map(([name, spans], row) => {
        const seen = spans.filter(span => span[2] >= from && span[1] <= from + length);
        return svg(
          "g.track",
          { "data-track": name },
          svg("text.label", { y: 30 * row + 17 }, shortened(name, 24)),
          seen.map(span => drawn(span, name, x, 30 * row + 1)),
          spans.every(span => span[3] === 1) &&
            svg(
              "text.end",
              { x: width, y: 30 * row + 17 },
              percent(sum(spans.map(([, start, stop]) => stop - start)), end),
            ),
        );
      }),
    );
  });
  const zoomIn = () => move(2, 0.5),
    zoomOut = () => move(0.5, 0.5);
  const earlier = () => move(1, 0, -0.25),
    later = () => move(1, 0, 0.25);
  dressed(chart, "", [
    {
      tabindex: 0,
      role: "group",
      "aria-label": "Timeline. Plus and minus zoom, and the arrows move.",
      onkeydown: event => act(event, { "+": zoomIn, "=": zoomIn, "-": zoomOut, ArrowLeft: earlier, ArrowRight: later }),
      onpointermove: event =>
        event.buttons === 1 && move(1, 0, -event.movementX / (chart.clientWidth - LABELS_WIDTH - 44)),
      onwheel: event => {
        if (!event.ctrlKey) return;
        event.preventDefault();
        const pivot =
          (event.clientX - chart.getBoundingClientRect().left - LABELS_WIDTH) / (chart.clientWidth - LABELS_WIDTH - 44);
        move(event.deltaY < 0 ? 1.3 : 1 / 1.3, clamp(pivot, 0, 1));
      },
    },
  ]);
  const controls = html(
    "span.controls",
    button("←", "Earlier", earlier),
    button("→", "Later", later),
    button("−", "Zoom out", zoomOut),
    button("+", "Zoom in", zoomIn),
  );
  return card("timeline", "Timeline", [`${duration(end)} in all`, controls], chart);
}
