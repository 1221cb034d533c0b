// Sets a kernel under the roofs of its machine's arithmetic and memory.
"use strict";

function rooflineCard(profile) {
  const { flops, bytes, peak_flops_per_second: peak, peak_bytes_per_second: bandwidth } = profile.roofline;
  const isNominal = profile.seconds == null,
    time = isNominal ? profile.cycles : profile.seconds;
  const [work, rateUnit] = isNominal ? ["lane operations", "a cycle"] : ["FLOP", "FLOP/s"];
  const ridge = peak / bandwidth,
    rate = flops / time,
    hasPoint = flops > 0 && time > 0;
  const intensity = bytes ? flops / bytes : ridge * 64;
  const exponents = [ridge / 50, ridge * 10, ...(hasPoint ? [intensity / 2, intensity * 2] : [])].map(Math.log10);
  const [left, right] = [Math.min(...exponents), Math.max(...exponents)];
  const low = Math.log10(Math.min(bandwidth * 10 ** left, hasPoint ? rate / 3 : Infinity)),
    high = Math.log10(peak * 3);
  const used = bytes / (time || 1),
    start = Math.max(10 ** left, 10 ** low / used); // where the line of that bandwidth enters the chart
  const roof = Math.min(peak, bandwidth * intensity),
    side = intensity < ridge ? "memory" : "arithmetic";

  const chart = fitted("div.chart", width => {
    const height = 200,
      x = value => 46 + ((Math.log10(value) - left) / (right - left)) * (width - 50);
    const y = value => 6 + (height - 40) * (1 - (Math.log10(value) - low) / (high - low));
    const powers = (from, to) => ticks(from, to, 6, 1).map(power => 10 ** power);
    const outline = `M46 ${y(bandwidth * 10 ** left)}L${x(ridge)} ${y(peak)}H${width - 4}`;
    const slope = (Math.atan2(y(peak) - y(peak / 10), x(ridge) - x(ridge / 10)) * 180) / Math.PI;
    return svg(
      "svg",
      { width, height, role: "img", "aria-label": "Roofline" },
      powers(left, right).map(value => [
        svg("path.grid", { d: `M${x(value)} 0V${height - 34}` }),
        svg("text.middle", { x: x(value), y: height - 20 }, value < 1 ? brief(value) : scaled(value, "")),
      ]),
      powers(low, high).map(value => [
        svg("path.grid", { d: `M46 ${y(value)}H${width - 4}` }),
        svg("text.end", { x: 40, y: y(value) + 4 }, value < 1 ? brief(value) : scaled(value, "")),
      ]),
      svg("path.under", { d: `${outline}V${height - 34}H46Z` }),
      svg("path.roof", { d: outline }),
      svg(
        "text.end.strong",
        { x: width - 6, y: y(peak) - 7 },
        isNominal ? `${peak} ${rateUnit}` : scaled(peak, rateUnit),
      ),
      svg(
        "text.middle.strong",
        { transform: `translate(${x(ridge / 7)} ${y(peak / 7)}) rotate(${slope})`, y: -7 },
        scaled(bandwidth, isNominal ? "B a cycle" : "B/s"),
      ),
      svg(
        "text.middle",
        { x: 23 + width / 2, y: height - 3 },
        `${work} for each byte of ${isNominal ? "memory" : "DRAM"}`,
      ),
      !hasPoint &&
        used * ridge > 10 ** low &&
        svg("path.gap", {
          d: `M${x(start)} ${y(used * start)}L${x(ridge)} ${y(used * ridge)}`,
        }),
      hasPoint && [
        svg("path.gap", { d: `M${x(intensity)} ${y(rate)}V${y(roof)}` }),
        svg("circle.point", { cx: x(intensity), cy: y(rate), r: 6 }),
      ],
    );
  });
  const reached = isNominal ? `${brief(rate)} ${work} ${rateUnit}` : scaled(rate, rateUnit);
  const traffic = bytes ? `at ${brief(intensity)} a byte` : "with no memory traffic";
  const reading = hasPoint
    ? `${reached} ${traffic}: ${percent(rate, roof)} of the ${side} roof.`
    : `It does no floating-point arithmetic, and uses ${percent(used, bandwidth)} of the memory roof.`;
  return card("roofline", "Roofline", "", chart, html("p.reading", reading));
}
