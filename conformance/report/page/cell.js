// A cell: its sizes, what went wrong there, and a command to copy.

function cellView(query) {
  const cell = findCell(query.get("case"), query.get("runner"));
  if (!cell) return null;
  const { cells, texts } = read("details");
  const [notes, flags, ...findings] = cells[cell.case.number][cell.place];
  const facts = [
    ["Verdict", cellMark(cell)],
    ["About", link(address("layer", { name: cell.case.layer }), cell.case.layer)],
    ...cell.causes.map((cause) => ["Cause", causeLink(data.causes[cause])]),
    ...texts[notes].split("\n").filter(Boolean).map((note) => note.split("\t")),
  ];
  return [
    element("h1", {}, wrapped(cell.case.id), ` on ${cell.runner}`),
    factList(facts),
    findings.map((finding) => findingView(...finding.map((text) => texts[text]))),
    texts[flags] && commandView(cell, texts[flags]),
    element("h2", {}, "This case on other runners"),
    element("div", { class: "legend" }, cell.case.cells.map((other) => link(cellAddress(cell.case.id, other.runner), mark(other.kind, other.runner)))),
  ];
}

// A failing cell comes with its whole command, and any other with its run's flags.
function commandView(cell, given) {
  const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;
  const [backend, path] = cell.runner.split(/\/(.*)/);
  const command = cell.causes.length ? given : `keras-conformance run ${quote(cell.case.id)} --backend ${quote(backend)} --path ${quote(path)} ${given}`;
  const shown = element("pre", { id: "command" }, command);
  const copy = (event) => {
    getSelection().selectAllChildren(shown);
    navigator.clipboard?.writeText(command).then(() => (event.target.textContent = "Copied"), () => {});
  };
  return [element("h2", {}, "To see it yourself"), shown, element("button", { onclick: copy }, "Copy the command")];
}

function findingView(where, verdict, detail, against, error, picture, caption) {
  const rows = picture ? picture.split(" ") : [];
  const squares = rows.map((row, y) => [...row].map((level, x) => [
    element("rect", { x: 18 * x, y: 18 * y, width: 18, height: 18, class: `level${level}` }),
    element("text", { x: 18 * x + 9, y: 18 * y + 13, "text-anchor": "middle" }, " •✗"[level]),
  ]));
  const [width, height] = [18 * rows[0]?.length + 1, 18 * rows.length + 1];
  const size = { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Where the output is wrong" };
  return element(
    "section",
    {},
    element("h2", {}, where ? `${verdict} at ${where}` : verdict),
    element("div", {}, detail, " ", against && faint(`against ${against}`)),
    picture && element("figure", {}, element("svg", size, squares), element("figcaption", {}, `${caption} • is wrong, and ✗ is off by over 100 tolerances.`)),
    error && element("pre", {}, error),
  );
}
