// The cells that do not pass, night by night.

function trend() {
  const series = [["silent", "silently wrong", ""], ["raising", "raise", "7 4"], ["unjudged", "not judged", "2 4"]];
  const points = data.trend;
  const size = (point) => point.passed + point.silent + point.raising + point.undeclared + point.copies + point.unjudged;
  const top = Math.max(1, ...points.flatMap((point) => series.map(([key]) => point[key])));
  const width = Math.min(760, innerWidth - 30);
  const x = (index) => 50 + ((width - 60) * index) / (points.length - 1);
  const y = (value) => 130 - (115 * value) / top;
  // A run that lacks a backend has fewer failures, and is no better.
  const joined = points.map((point, i) => i > 0 && size(point) === size(points[i - 1]));
  const lines = series.map(([key, name, dashes]) => points.map((point, i) => [
    joined[i] && element("line", { class: `series ${key}`, "stroke-dasharray": dashes, x1: x(i - 1), y1: y(points[i - 1][key]), x2: x(i), y2: y(point[key]) }),
    element("circle", { cx: x(i), cy: y(point[key]), r: 2, class: `series ${key}` }, element("title", {}, `${point.started}, Keras ${point.keras}: of ${count(size(point), "cell")}, ${point[key]} ${name}`)),
  ]));
  const ticks = [0, top].map((value) => [element("line", { class: "axis", x1: 50, x2: width - 10, y1: y(value), y2: y(value) }), element("text", { x: 42, y: y(value) + 4, "text-anchor": "end" }, value)]);
  const ends = [0, points.length - 1].map((i) => [points[i].started.slice(0, 10), `Keras ${points[i].keras}`, count(size(points[i]), "cell")].map((words, row) =>
    element("text", { x: x(i), y: 150 + 15 * row, "text-anchor": i ? "end" : "start" }, words)));
  const keys = series.map(([key, name, dashes]) => element("span", {},
    element("svg", { width: 30, height: 10 }, element("line", { class: `series ${key}`, "stroke-dasharray": dashes, x1: 0, x2: 30, y1: 5, y2: 5 })), ` ${points.at(-1)[key]} ${name}`));
  const label = `Cells that do not pass, over ${count(points.length, "run")}`;
  return [
    element("h2", {}, label),
    element("svg", { viewBox: `0 0 ${width} 186`, width, role: "img", "aria-label": label }, ticks, lines, ends),
    element("div", { class: "legend" }, keys, joined.includes(false, 1) && faint("The lines break where the number of cells changes, since the counts cannot be compared there.")),
  ];
}
