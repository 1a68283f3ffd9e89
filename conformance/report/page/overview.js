// The first view: whether anything regressed, a score for each runner, the causes, and the grid.

function overview(query) {
  const { run } = data;
  const updates = Object.entries(run.updates).map(([name, [was, now]]) => `${name} ${was ?? "not installed"} → ${now ?? "not installed"}`);
  const unlisted = data.unlisted.length > 0 && `. Not in the ledger: ${count(data.unlisted.length, `${data.regressions.length ? "other " : ""}cause`)}`;
  return [
    element("h1", {}, run.headline, unlisted),
    run.missing.length > 0 && element("p", { class: "alert", role: "alert" }, `Incomplete: ${run.missing.join("; ")}.`),
    element("p", { class: "faint" }, run.tally, run.totals && ` Since the run before: ${run.totals}.`),
    element("div", { class: "top" }, scores(), element("div", {}, cards())),
    element("h2", {}, "Layers and ops by runners"),
    filteredGrid(query, ""),
    data.trend.length > 1 && trend(),
    element("h2", {}, "Versions"),
    updates.length > 0 && element("p", {}, `Changed: ${updates.join(", ")}`),
    faint(Object.entries(run.versions).map((pair) => pair.join(" ")).join(", ")),
  ];
}

const scoreOf = new Map(data.scores.all);

function quotation(name) {
  const { quotable, basis, rule } = data.scores;
  return quotable.includes(name) && element("p", { class: "quotation" }, `${name} has a conformance score of ${scoreOf.get(name).words}, for ${basis}. That is ${rule}.`);
}

function scores() {
  const byRunner = grouped(allCells, (cell) => cell.column);
  const present = new Set(columns.map((runner) => runner.split("/")[1]));
  const paths = [...new Set([...data.paths.map(([name]) => name), ...present])].filter((path) => present.has(path));
  const head = element("tr", {}, element("td", {}), [...backends, ...data.run.absent].map((name) => element("th", { scope: "col" }, name)));
  const rows = paths.map((path) => element("tr", {}, element("th", { scope: "row" }, path),
    backends.map((backend) => score(`${backend}/${path}`, byRunner.get(`${backend}/${path}`)))));
  rows[0]?.append(...data.run.absent.map(() => element("td", { rowspan: rows.length, class: "raises absent" }, "missing")));
  const whole = (backend, found = scoreOf.get(backend)) => element("td", { title: found?.words }, found && link(address("runner", { name: backend }), found.percent));
  if (backends.some((backend) => scoreOf.has(backend))) rows.unshift(element("tr", { class: "whole" }, element("th", { scope: "row" }, "backend"), backends.map((backend) => whole(backend))));
  const { obstacle, basis, rule } = data.scores;
  const meaning = obstacle ? `These are not conformance scores, since ${obstacle}. Each is ${rule} here.` : `Conformance scores for ${basis}: ${rule}.`;
  const help = "A bar shows the cells. ✗: some are silently wrong. A frame: a regression, or a failure that is not in the ledger. Blank: no cell.";
  const made = element("table", { class: "scores" }, element("thead", {}, head), element("tbody", {}, rows));
  return element("div", { class: "scoreboard" }, made, element("p", { class: "faint" }, `${meaning} ${help}`));
}

function score(runner, cells) {
  if (!cells) return element("td", {});
  const kinds = grouped(cells, (cell) => cell.kind);
  const number = (kind) => kinds.get(kind)?.length ?? 0;
  const present = ["pass", ...data.outcomes.filter((kind) => kind !== "pass")].filter(number);
  const isNew = cells.some((cell) => cell.news);
  const found = scoreOf.get(runner);
  const title = `${runner}: ${found?.words ?? "no score"}. ${count(cells.length, "cell")}: ${present.map((kind) => `${KINDS[kind][1]} ${number(kind)}`).join(", ")}${isNew ? "; new" : ""}`;
  const bar = element("span", { class: "bar" }, present.map((kind) => element("i", { class: kind, style: `flex:${number(kind)}` })));
  return element("td", { class: isNew && "new" }, element("a", { href: address("runner", { name: runner }), title, "aria-label": title }, number("wrong") + number("copies") > 0 && "✗ ", found?.percent ?? "–", bar));
}

function cards() {
  const known = data.causes.filter((cause) => cause.known).sort((a, b) => a.priority - b.priority);
  const changes = [...grouped(data.changes, (change) => change.section)].map(([section, found]) => {
    const item = ({ label, cells, detail }) => [link(address("change", { section, label }), section.startsWith("Lost") ? `was ${label}` : label), " ", faint([count(cells, "cell"), detail].filter(Boolean).join(", "))];
    const total = found.reduce((sum, change) => sum + change.cells, 0);
    return card(`${section}: ${count(total, "cell")}`, found.map(item), /^(Lost|No longer)/.test(section));
  });
  const entries = data.fixedEntries.map(([id, title]) => [withCode(title), " ", faint(id)]);
  return [
    causeCard("Regressions", data.regressions, true),
    causeCard("Not in the ledger", data.unlisted, true),
    data.unproven > 0 && card(`Required, and not judged: ${count(data.unproven, "cell")}`, [link(address("unproven"), "See which")], true),
    changes,
    [...grouped(data.fixes, (fix) => fix.section)].map(([section, fixes]) => card(`${section}: ${count(fixes.length, "cause")}`, fixes.map(fixItem))),
    card(`Ledger entries that no longer fail: ${entries.length}`, entries),
    causeCard("Known, and silently wrong", known.filter((cause) => cause.kind === "wrong")),
    causeCard("Other known causes", known.filter((cause) => cause.kind !== "wrong")),
  ];
}

function causeCard(title, causes, urgent) {
  const silent = causes.filter((cause) => cause.kind === "wrong").length;
  return card(`${title}: ${count(causes.length, "cause")}${urgent && silent ? `, ${silent} of them silent` : ""}`, causes.map(causeItem), urgent);
}

function card(title, items, urgent) {
  const list = (some) => element("ul", { class: "rows" }, some.map((item) => element("li", {}, item)));
  return items.length > 0 && element("section", { class: urgent ? "card urgent" : "card" }, element("h2", {}, title), folded(items, 3, list));
}

function runnerView(query) {
  const name = query.get("name");
  const runners = scoreOf.has(name) && !name.includes("/") ? data.scores.paths.map((path) => `${name}/${path}`) : [name];
  const cells = allCells.filter((cell) => runners.includes(cell.column));
  if (!cells.length) return null;
  const kinds = grouped(cells, (cell) => cell.kind);
  const causes = [...grouped(cells.flatMap((cell) => cell.causes), (number) => number)].sort(([a], [b]) => a - b);
  const item = ([number, hits]) => element("li", {}, causeItem({ ...data.causes[number], cells: hits.length }));
  const others = cells.filter((cell) => cell.kind !== "pass" && !cell.causes.length);
  return [
    element("h1", {}, name),
    quotation(name),
    element("div", { class: "legend" }, data.outcomes.filter((kind) => kinds.has(kind)).map((kind) => mark(kind, `${KINDS[kind][1]}: ${count(kinds.get(kind).length, "cell")}`))),
    causes.length > 0 && [element("h2", {}, count(causes.length, "cause")), element("ul", { class: "rows" }, causes.map(item))],
    others.length > 0 && [element("h2", {}, "Other cells that do not pass"), cellList(others)],
  ];
}

// A lost cell is not in this run, so it has no link.
function namedCells(names) {
  const row = ([id, runner], cell = findCell(id, runner)) => element("li", {}, cell && cellMark(cell), " ", faint(runner), " ", cell ? cellLink(id, runner) : wrapped(id));
  return folded(names, 200, (some) => element("ul", { class: "rows" }, some.map((name) => row(name))));
}

function changeView(query) {
  const number = data.changes.findIndex(({ section, label }) => section === query.get("section") && label === query.get("label"));
  if (number < 0) return null;
  const { section, label, cells } = data.changes[number];
  return [element("h1", {}, `${section}: ${label}, ${count(cells, "cell")}`), namedCells(read("lists").changes[number])];
}

const unprovenView = () => data.unproven ? [element("h1", {}, "Required, and not judged"), namedCells(read("lists").unproven)] : null;
