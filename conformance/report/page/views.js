// One function for each kind of address.

function overview(query) {
  const isSilent = (cause) => data.verdicts.indexOf(cause.verdict) < 4;
  const item = (cause) => [causeLink(cause), " ", faint(`${cause.state === "regression" ? "regression, " : ""}${cause.detail}, ${count(cause.cells, "cell")}`)];
  const lost = [
    ...data.run.unjudged.map(([id, runner]) => [link(cellAddress(id, runner), `${id} on ${runner}`), " ", faint("is no longer judged")]),
    ...data.run.lost.map(([id, runner]) => [`${id} on ${runner}`, " ", faint("was in the run before, and is lost")]),
  ];
  const fixed = [
    ...data.mended.map((cause) => [link(cellAddress(...cause.example), causeTitle(cause)), " ", faint(`${cause.detail}, ${count(cause.cells, "cell")}`)]),
    ...data.fixed.filter(([id]) => !data.mended.some((cause) => cause.id === `fixed:${id}`)).map(([id, title]) => [withCode(title), " ", faint(id)]),
  ];
  const now = data.trend.at(-1);
  return [
    element("h1", {}, `Keras ${now.keras}: ${count(now.passed, "cell")} pass, ${now.silent.toLocaleString("en")} are silently wrong, ${now.raising.toLocaleString("en")} raise`),
    data.run.missing.length > 0 && element("p", { class: "alert", role: "alert" }, `Incomplete: ${data.run.missing.join("; ")}.`),
    element(
      "div",
      { class: "cards" },
      card("New", [...data.causes.filter((cause) => cause.state !== "known").map(item), ...lost], "Every failure is in the ledger."),
      card("Fixed", fixed, data.run.compared ? "Nothing since the run before." : "No entry of the ledger."),
      card("Silent wrong results", data.causes.filter(isSilent).map(item), "None."),
    ),
    data.trend.length > 1 && trend(),
    element("h2", {}, "Layers by runners"),
    filteredGrid(query),
    element("h2", {}, "Versions"),
    faint(Object.entries(data.run.versions).map((pair) => pair.join(" ")).join(", ")),
  ];
}

function card(title, items, empty) {
  const list = (some) => element("ul", {}, some.map((item) => element("li", {}, item)));
  const rest = items.length > 3 && element("details", {}, element("summary", {}, `${items.length - 3} more`), list(items.slice(3)));
  return element("section", { class: "card" }, element("h2", {}, `${title} (${items.length})`), items.length ? list(items.slice(0, 3)) : faint(empty), rest);
}

function trend() {
  const series = [["silent", "silently wrong", ""], ["raising", "raise", "7 4"], ["unjudged", "not judged", "2 4"]];
  const points = data.trend;
  const top = Math.max(1, ...points.flatMap((point) => series.map(([key]) => point[key])));
  const x = (index) => 60 + (560 * index) / (points.length - 1);
  const y = (value) => 130 - (115 * value) / top;
  const lines = series.map(([key, name, dashes], row) => [
    element("polyline", { class: "series", "stroke-dasharray": dashes, points: points.map((point, i) => `${x(i)},${y(point[key])}`).join(" ") }),
    points.map((point, i) => element("circle", { cx: x(i), cy: y(point[key]), r: 2, class: "series" }, element("title", {}, `${point.started}, Keras ${point.keras}: ${point[key]} ${name}`))),
    element("line", { class: "series", "stroke-dasharray": dashes, x1: 650, x2: 680, y1: 30 + 22 * row, y2: 30 + 22 * row }),
    element("text", { x: 688, y: 34 + 22 * row }, `${points.at(-1)[key]} ${name}`),
  ]);
  const ticks = [0, top].map((value) => [element("line", { class: "axis", x1: 60, x2: 620, y1: y(value), y2: y(value) }), element("text", { x: 52, y: y(value) + 4, "text-anchor": "end" }, value)]);
  const ends = [0, points.length - 1].map((i) => element("text", { x: x(i), y: 150, "text-anchor": i ? "end" : "start" }, `${points[i].started.slice(0, 10)}, Keras ${points[i].keras}`));
  const label = `Cells that do not pass, over ${count(points.length, "run")}`;
  return [element("h2", {}, label), element("svg", { viewBox: "0 0 840 160", width: 840, style: "max-width:100%", role: "img", "aria-label": label }, ticks, lines, ends)];
}

function layerView(query) {
  const [name, runner] = [query.get("name"), query.get("runner")];
  const members = cases.filter((each) => each.layer === name);
  if (!members.length) return null;
  const cells = members.flatMap((each) => each.cells);
  if (runner) {
    const back = link(address("layer", { name }), `All runners of ${name}`);
    return [element("h1", {}, `${name} on ${runner}`), back, cellList(cells.filter((cell) => cell.column === runner))];
  }
  const shown = columns.filter((column) => cells.some((cell) => cell.column === column));
  const rows = members.map((each) => ({
    name: each.id,
    href: cellAddress(each.id, each.cells[0].runner),
    open: (_, cell) => cellAddress(each.id, cell.runner),
    cells: each.cells,
  }));
  return [element("h1", {}, name), exportAnswers(name, cells, shown), element("h2", {}, count(members.length, "case")), legend(), matrix(rows, shown, "case")];
}

function exportAnswers(name, cells, shown) {
  const answer = (runner, freedom) => {
    if (data.static.includes(runner)) return mark("none", "No: one size only");
    const judged = cells.filter((cell) => cell.column === runner && cell.case.freedom === freedom && !["unavailable", "inconclusive"].includes(cell.verdict));
    if (!judged.length) return faint("not tried");
    const passing = judged.filter((cell) => cell.kind === "pass").length;
    const kind = passing === judged.length ? "pass" : worstKind(judged.filter((cell) => cell.kind !== "pass"));
    const why = kind === "none" ? "refused" : KINDS[kind][1];
    const text = kind === "pass" ? `Yes (${count(passing, "case")})` : passing ? `Not always: ${judged.length - passing} of ${judged.length} fail${kind === "wrong" ? ", some silently" : ""}` : `No: ${why}`;
    return link(address("layer", { name, runner }), mark(kind, text));
  };
  const rows = shown.filter((runner) => data.exports.includes(runner.split("/")[1])).map((runner) => {
    const causes = new Set(cells.filter((cell) => cell.column === runner).flatMap((cell) => cell.causes));
    return [runner, answer(runner, 2), answer(runner, 1), [...causes].map((cause) => element("div", { class: "faint" }, causeLink(data.causes[cause])))];
  });
  const heading = element("h2", {}, "Can it be exported with a dynamic size?");
  return [heading, rows.length ? table(["Path", "Any size dynamic", "Only the batch dynamic", "Why not"], rows) : faint("This run has no export of it.")];
}

function cellList(cells) {
  const order = (cell) => data.verdicts.indexOf(cell.verdict);
  const rows = [...cells].sort((a, b) => order(a) - order(b)).map((cell) => [
    mark(cell.kind, cell.verdict + (cell.isNew ? ", new" : "")),
    link(cellAddress(cell.case.id, cell.runner), cell.case.id),
    cell.runner,
  ]);
  return table(["Verdict", "Case", "Runner"], rows);
}

function causeView(query) {
  const number = data.causes.findIndex((cause) => cause.id === query.get("id"));
  if (number < 0) return null;
  const cause = data.causes[number];
  const upstream = /^https:\/\//.test(cause.upstream ?? "") ? link(cause.upstream, cause.upstream) : cause.upstream;
  const facts = [["Ledger", cause.entry ?? "not listed"], ["Upstream", upstream], ["Example", link(cellAddress(...cause.example), cause.example.join(" on "))]];
  const cells = cases.flatMap((each) => each.cells).filter((cell) => cell.causes.includes(number));
  return [element("h1", {}, causeTitle(cause)), table([], facts.filter(([, value]) => value)), element("h2", {}, count(cells.length, "cell")), cellList(cells)];
}

let details;

function cellView(query) {
  const cell = cases.find((each) => each.id === query.get("case"))?.cells.find((each) => each.runner === query.get("runner"));
  if (!cell) return null;
  details ??= read("details");
  const [passes, share, notes, ...findings] = details.cells[cell.case.number][cell.place];
  const lines = (text) => details.texts[text].split("\n").filter(Boolean);
  const facts = [
    ["Verdict", mark(cell.kind, cell.verdict + (cell.isNew ? ", new" : ""))],
    ["Layer", link(address("layer", { name: cell.case.layer }), cell.case.layer)],
    ...cell.causes.map((cause) => ["Cause", causeLink(data.causes[cause])]),
    ["Passes at", lines(passes).map((sizes) => element("div", {}, sizes))],
    ["Error there", share === null ? [] : [`at most ${(100 * share).toPrecision(2)}% of the tolerance`]],
    ...lines(notes).map((note) => note.split("\t")),
  ];
  const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;
  const [backend, path] = cell.runner.split(/\/(.*)/);
  const command = cell.causes.length
    ? `keras-conformance repro ${quote(cell.case.id)} --runner ${quote(cell.runner)} ${data.run.flags} --out repro`
    : `keras-conformance run ${quote(cell.case.id)} --backend ${quote(backend)} --path ${quote(path)} ${data.run.flags}`;
  const shown = element("pre", {}, command);
  const copy = (event) => {
    getSelection().selectAllChildren(shown);
    navigator.clipboard?.writeText(command).then(() => (event.target.textContent = "Copied"), () => {});
  };
  return [
    element("h1", {}, `${cell.case.id} on ${cell.runner}`),
    table([], facts.filter(([, value]) => value.length !== 0)),
    element("h2", {}, "To see it yourself"),
    shown,
    element("button", { onclick: copy }, "Copy the command"),
    findings.map((finding) => findingView(...finding.map((text) => details.texts[text]))),
    element("h2", {}, "This case on other runners"),
    element("div", { class: "legend" }, cell.case.cells.map((other) => link(cellAddress(cell.case.id, other.runner), mark(other.kind, other.runner)))),
  ];
}

function findingView(verdict, where, detail, against, error, picture, caption) {
  const rows = picture ? picture.split(" ") : [];
  const squares = rows.map((row, y) => [...row].map((level, x) => [
    element("rect", { x: 18 * x, y: 18 * y, width: 18, height: 18, class: `level${level}` }),
    element("text", { x: 18 * x + 9, y: 18 * y + 13, "text-anchor": "middle" }, " •✗"[level]),
  ]));
  const size = { width: 18 * rows[0]?.length + 1, height: 18 * rows.length + 1, role: "img", "aria-label": "Where the output is wrong" };
  return element(
    "section",
    {},
    element("h2", {}, where ? `${verdict} at ${where}` : verdict),
    element("div", {}, detail, " ", against && faint(`against ${against}`)),
    picture && element("figure", {}, element("svg", size, squares), element("figcaption", {}, `${caption} • is wrong, and ✗ is off by over 100 tolerances.`)),
    error && element("pre", {}, error),
  );
}

function route(event) {
  const [name, query] = location.hash.slice(2).split(/\?(.*)/s);
  const view = new Map([["layer", layerView], ["cell", cellView], ["cause", causeView]]).get(name) ?? overview;
  const absent = [element("h1", {}, "This run has no such result"), link("#/", "All results")];
  const main = document.getElementById("view");
  main.replaceChildren(element("div", {}, view(new URLSearchParams(query)) ?? absent));
  document.title = `${main.querySelector("h1").textContent} · Keras conformance`;
  if (event) {
    main.focus();
    scrollTo(0, 0);
  }
}

document.getElementById("facts").textContent = data.run.facts;
addEventListener("hashchange", route);
route();
