// A cause, as a line in a list and as a view.

function causeItem(cause) {
  const about = cause.listed ? [`priority ${cause.priority}`, cause.status, cause.place] : [cause.detail];
  return [element("span", { title: KINDS[cause.kind][1] }, mark(cause.kind, "")), " ", causeLink(cause), " ", faint([count(cause.cells, "cell"), ...about].filter(Boolean).join(", "))];
}

const fixItem = (fix) => [mark("pass", ""), " ", link(address("fix", { id: fix.id }), causeTitle(fix)), " ", faint(fix.extent)];

// Earlier pages began the name with the cause's state, and named an unlisted cause by a cell.
function causeNumber(query, part) {
  const name = query.get("id") ?? "";
  const plain = name.replace(/^(regression|new|known|fixed):/, "");
  const [, runner, id] = plain.match(/^\w+:([^:]+):(.*)/s) ?? [];
  const numbers = new Map(read("lists")[part]);
  return numbers.get(name) ?? numbers.get(plain) ?? (part === "causes" ? findCell(id, runner)?.causes[0] : undefined);
}

function causeFacts(cause, now) {
  const shown = (name, value) => (name === "Upstream" && /^https:\/\/\S+$/.test(value) ? link(value, value) : withCode(value));
  const example = ["Example", [cellLink(...cause.example), ` on ${cause.example[1]}`], faint(cause.detail)];
  return [element("h1", {}, causeTitle(cause)), factList([["Now", now], ...cause.facts.map(([name, value]) => [name, shown(name, value)]), example])];
}

const fixedCells = (number) => [element("h2", {}, `Fixed in ${data.fixes[number].extent}`), namedCells(read("lists").fixed[number])];

function causeView(query) {
  const number = causeNumber(query, "causes");
  const cause = data.causes[number];
  if (!cause) return fixView(query);
  const cells = allCells.filter((cell) => cell.causes.includes(number));
  const regressed = cells.filter((cell) => cell.news === "regression").length;
  // Only the ledger can say that two nights have one cause. Two faults may share a symptom.
  const fix = data.fixes.findIndex((each) => cause.known && each.id === cause.id);
  return [
    causeFacts(cause, [mark(cause.kind), regressed > 0 && ` A regression in ${count(regressed, "cell")}`]),
    element("h2", {}, count(cells.length, "cell")),
    cellList(cells),
    fix >= 0 && fixedCells(fix),
  ];
}

function fixView(query) {
  const number = causeNumber(query, "fixes");
  const fix = data.fixes[number];
  if (!fix) return null;
  const rest = data.causes.find((cause) => fix.known && cause.id === fix.id);
  const partly = [`${fix.extent} pass. The rest do not, or were not run again. `, rest && link(address("cause", { id: rest.id }), "See where it fails")];
  return [causeFacts(fix, fix.left ? partly : mark("pass", "fixed since the run before")), fixedCells(number)];
}
