// A cause, as a line in a list and as a view.

function causeItem(cause) {
  const about = cause.listed ? [`rank ${cause.rank}`, cause.status, cause.place] : [cause.detail];
  return [element("span", { title: KINDS[cause.kind][1] }, mark(cause.kind, "")), " ", causeLink(cause), " ", faint([count(cause.cells, "cell"), ...about].filter(Boolean).join(", "))];
}

// Earlier pages began the name with the cause's state, and named an unlisted cause by a cell.
function causeNumber(name, part) {
  const plain = name.replace(/^(regression|new|known|fixed):/, "");
  const [, runner, id] = plain.match(/^\w+:([^:]+):(.*)/s) ?? [];
  const numbers = new Map(read("lists")[part]);
  return numbers.get(name) ?? numbers.get(plain) ?? (part === "causes" ? findCell(id, runner)?.causes[0] : undefined);
}

function causeView(query) {
  const [number, fix] = ["causes", "fixes"].map((part) => causeNumber(query.get("id") ?? "", part));
  const cause = data.causes[number] ?? data.fixes[fix];
  if (!cause) return null;
  const cells = allCells.filter((cell) => cell.causes.includes(number));
  const regressed = cells.filter((cell) => cell.news === "regression").length;
  const shown = (name, value) => (name === "Upstream" && /^https:\/\/\S+$/.test(value) ? link(value, value) : withCode(value));
  const facts = [
    ["Now", cells.length ? [mark(cause.kind), regressed > 0 && ` A regression in ${count(regressed, "cell")}`] : mark("pass", "fixed since the run before")],
    ...cause.facts.map(([name, value]) => [name, shown(name, value)]),
    ["Example", [cellLink(...cause.example), ` on ${cause.example[1]}`], faint(cause.detail)],
  ];
  const fixed = read("lists").fixed[fix] ?? [];
  return [
    element("h1", {}, causeTitle(cause)),
    factList(facts),
    cells.length > 0 && [element("h2", {}, count(cells.length, "cell")), cellList(cells)],
    fixed.length > 0 && [element("h2", {}, `Fixed in ${count(fixed.length, "cell")}`), namedCells(fixed)],
  ];
}
