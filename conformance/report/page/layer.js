// A layer: whether it can be exported, and its cases.

function layerView(query) {
  const [name, runner] = [query.get("name"), query.get("runner")];
  const members = cases.filter((each) => each.layer === name);
  if (!members.length) return null;
  const cells = members.flatMap((each) => each.cells);
  const answers = new Map(read("answers")).get(name).sort((a, b) => columns.indexOf(a.runner) - columns.indexOf(b.runner));
  if (runner) {
    const own = cells.filter((cell) => cell.column === runner);
    return [
      element("h1", {}, `${name} on ${runner}`),
      element("p", {}, link(address("layer", { name }), `All runners of ${name}`)),
      answers.filter((answer) => answer.runner === runner).map((answer) => exportAnswer(name, answer)),
      own.length ? cellList(own) : element("p", {}, `This run has no cell of ${name} on ${runner}.`),
    ];
  }
  const shown = columns.filter((column) => cells.some((cell) => cell.column === column));
  const rows = members.map((each) => ({
    name: each.id,
    href: cellAddress(each.id, each.cells[0].runner),
    open: (_, cell) => cellAddress(each.id, cell.runner),
    cells: each.cells,
  }));
  return [
    element("h1", {}, name),
    element("h2", {}, "Can I export this layer?"),
    answers.length ? answers.map((answer) => exportAnswer(name, answer)) : faint("This run has no export of it."),
    element("h2", {}, count(members.length, "case")),
    legend(),
    matrix(rows, shown, "case"),
  ];
}

const ANSWERS = {
  pass: "Yes",
  undeclared: "Right values, but a declaration is missing",
  refused: "No: refused",
  raises: "No: raises",
  wrong: "No: silently wrong",
  copies: "No: copies a wrong eager",
  unjudged: "Not judged",
};
const shortId = (id) => id.replace(/\[(.*)\]/, (all, inner) => (inner.length > 70 ? `[${count(inner.split(/,(?=\w+=)/).length, "changed argument")}]` : all));
const exampleLink = ([id, runner]) => element("a", { href: cellAddress(id, runner), title: id }, wrapped(shortId(id)));
const dynamicAxes = ({ dynamic }) => (dynamic.length ? `with ${dynamic.join() === "batch" ? "only " : ""}${new Intl.ListFormat("en-GB").format(dynamic)} dynamic` : "at one fixed size");

function exportAnswer(name, { runner, cases: total, passing, defaults, way_out: wayOut, exceptions }) {
  const list = (items) => element("ul", { class: "rows" }, items.map((item) => element("li", {}, item)));
  const reason = ({ cause, words }) => (cause ? link(address("cause", { id: cause }), withCode(words)) : withCode(words));
  const extent = ({ cases: number, condition }) => [count(number, "case"), condition && [", ", withCode(condition)]];
  const remedy = ({ remedies }) => remedies.map((words) => element("div", {}, element("b", {}, "Remedy: "), withCode(words)));
  const plain = defaults.map(([trial, obstacles]) => [
    link(cellAddress(...trial.cell), mark(trial.outcome, ANSWERS[trial.outcome])),
    ` ${dynamicAxes(trial)}`,
    obstacles.map((each) => element("div", {}, reason(each), " ", faint(extent(each)), remedy(each))),
  ]);
  const other = wayOut && [mark("pass", "Another case passes"), ` ${dynamicAxes(wayOut)}: `, faint(exampleLink(wayOut.cell))];
  const exception = (each) => [mark(each.outcome), " ", reason(each), element("div", { class: "faint" }, extent(each), ". See ", exampleLink(each.example)), remedy(each)];
  return element(
    "section",
    { class: "answer" },
    element("div", {}, element("h3", {}, link(address("layer", { name, runner }), runner)), total > 0 && faint(`passes in ${passing} of ${count(total, "case")}`)),
    element("div", { class: "default" }, element("h4", {}, "The default layer"), list([...(plain.length ? plain : ["It is not in this run."]), other].filter(Boolean))),
    exceptions.length > 0 && element("div", { class: "exceptions" }, element("h4", {}, passing && !wayOut ? "Exceptions" : "In other cases"), folded(exceptions.map(exception), 4, list)),
  );
}
