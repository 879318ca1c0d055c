// Lines and intervals, in SVG.

const CHART_WIDTH = 900;

function extent(values) {
  const low = values.reduce((a, b) => Math.min(a, b), Infinity);
  const high = values.reduce((a, b) => Math.max(a, b), -Infinity);
  if (low > high) return [0, 1];
  return low < high ? [low, high] : [low - 1, high + 1];
}

function ticks([low, high], leastStep = 0) {
  const rough = (high - low) / 6;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(leastStep, power * [1, 2, 5, 10].find((factor) => factor * power >= rough));
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

function padded([low, high]) {
  const margin = (high - low) * 0.06;
  return [low - margin, high + margin];
}

const scale = ([low, high], from, to) => (value) => from + ((value - low) / (high - low)) * (to - from);
const rule = (x1, y1, x2, y2, stroke = "#e4e9ee", width = 1) => svg("line", { x1, y1, x2, y2, stroke, "stroke-width": width });
const label = (x, y, text, anchor = "middle") => svg("text", { x, y, "text-anchor": anchor }, text);
const chart = (height, title, parts) =>
  svg("svg", { class: "chart", role: "img", "aria-label": title, viewBox: `0 0 ${CHART_WIDTH} ${height}` }, parts);

// Each of `series` has a name, a colour and points, whose x are whole numbers.
// The result's `mark(x, colour)` adds an upright line, and returns a function that moves it.
function lineChart(series, { xTitle, yTitle, formatX = number, dots = false }) {
  const [left, right, top, bottom] = [72, CHART_WIDTH - 40, 26, 236];
  const points = series.flatMap((each) => each.points);
  const xs = extent(points.map(([x]) => x));
  const ys = padded(extent(points.map(([, y]) => y)));
  const [toX, toY] = [scale(xs, left, right), scale(ys, bottom, top)];
  const node = chart(280, `${yTitle} by ${xTitle}`, [
    ...ticks(ys).flatMap((y) => [rule(left, toY(y), right, toY(y)), label(left - 8, toY(y) + 4, number(y), "end")]),
    ...ticks(xs, 1).map((x) => label(toX(x), bottom + 18, formatX(x))),
    label((left + right) / 2, bottom + 38, xTitle),
    label(4, 14, yTitle, "start"),
  ]);
  for (const { name, colour, points: own } of series) {
    const path = own.map(([x, y]) => `${toX(x).toFixed(1)},${toY(y).toFixed(1)}`).join(" ");
    node.append(svg("polyline", { points: path, fill: "none", stroke: colour, "stroke-width": 2 }, svg("title", {}, name)));
    for (const [x, y] of dots ? own : []) {
      node.append(svg("circle", { cx: toX(x), cy: toY(y), r: 3.5, fill: colour }, svg("title", {}, `${name}: ${number(y)}`)));
    }
  }
  node.mark = (x, colour) => {
    const line = node.appendChild(rule(0, top, 0, bottom, colour, 1.5));
    const move = (to) => line.setAttribute("transform", `translate(${toX(to)})`);
    move(x);
    return move;
  };
  return node;
}

// Each row has an agent, a mean and maybe a ci95.
function intervalChart(rows, title) {
  const [left, right, pitch] = [220, CHART_WIDTH - 30, 28];
  const bottom = rows.length * pitch + 8;
  const xs = padded(extent(rows.flatMap((row) => row.ci95 ?? [row.mean])));
  const toX = scale(xs, left, right);
  const marks = rows.flatMap((row, index) => {
    const y = (index + 0.6) * pitch;
    const [low, high] = row.ci95 ?? [row.mean, row.mean];
    return [
      label(left - 10, y + 4, row.agent.length > 28 ? `…${row.agent.slice(-27)}` : row.agent, "end"),
      rule(toX(low), y, toX(high), y, colourOf(0), 3),
      svg("circle", { cx: toX(row.mean), cy: y, r: 4.5, fill: colourOf(0) }),
    ];
  });
  const axis = ticks(xs).flatMap((x) => [rule(toX(x), 0, toX(x), bottom), label(toX(x), bottom + 16, number(x))]);
  return chart(bottom + 44, title, [...axis, label((left + right) / 2, bottom + 36, title), ...marks]);
}
