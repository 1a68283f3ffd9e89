// A layer or an op: whether it can be exported, and its cases.

function layerView(query) {
  const [name, runner] = [query.get("name"), query.get("runner")];
  const members = cases.filter((each) => each.layer === name);
  if (!members.length) return null;
  const cells = members.flatMap((each) => each.cells);
  const answers = (new Map(read("answers")).get(name) ?? []).sort((a, b) => columns.indexOf(a.runner) - columns.indexOf(b.runner));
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
    element("h2", {}, "Can I export this?"),
    answers.length ? answers.map((answer) => exportAnswer(name, answer)) : faint("This run has no export of it."),
    element("h2", {}, count(members.length, "case")),
    legend(),
    matrix(rows, shown, "case"),
  ];
}

const shortId = (id) => id.replace(/\[(.*)\]/, (all, inner) => (inner.length > 70 ? `[${count(inner.split(/,(?=\w+=)/).length, "changed argument")}]` : all));
const exampleLink = ([id, runner]) => element("a", { href: cellAddress(id, runner), title: id }, wrapped(shortId(id)));

function exportAnswer(name, { runner, cases: total, passing, silent, defaults, way_out: wayOut, exceptions, in_models: inModels }) {
  const list = (items) => element("ul", { class: "rows" }, items.map((item) => element("li", {}, item)));
  const line = (...words) => element("div", {}, words);
  const reason = ({ cause, title, words }) => {
    const target = address("cause", { id: cause });
    return title ? [words, line("Cause: ", link(target, withCode(title)))] : cause ? link(target, words) : words;
  };
  const extent = ({ cases: number, condition }) => [count(number, "case"), condition && `, ${condition}`];
  const remedy = ({ remedies }) => remedies.map((words) => line(element("b", {}, "Remedy: "), withCode(words)));
  const plain = defaults.map(([trial, obstacles]) => [
    link(cellAddress(...trial.cell), mark(trial.outcome, trial.answer)),
    ` ${trial.axes}`,
    obstacles.map((each) => line(reason(each), line(faint(extent(each))), remedy(each))),
  ]);
  const other = wayOut && [mark("pass", "Another case passes"), ` ${wayOut.axes}: `, faint(exampleLink(wayOut.cell))];
  const exception = (each) => [mark(each.outcome), " ", reason(each), element("div", { class: "faint" }, extent(each), ". See ", exampleLink(each.example)), remedy(each)];
  // What is silently wrong is never folded away.
  const part = (kind, title, found) => found.length > 0 && element("div", { class: kind }, element("h4", {}, title),
    folded(found.map(exception), Math.max(3, found.filter((each) => ["wrong", "copies"].includes(each.outcome)).length), list));
  return element(
    "section",
    { class: "answer" },
    line(element("h3", {}, link(address("layer", { name, runner }), runner)), total > 0 && line(faint(`passes in ${passing} of ${count(total, "case")}`)), silent > 0 && mark("wrong", `wrong results in ${count(silent, "case")}`)),
    line(
      element("div", { class: "default" }, element("h4", {}, "With its defaults"), list([...(plain.length ? plain : ["It is not in this run."]), other].filter(Boolean))),
      part("in-models", "In larger models, where another layer may be to blame", inModels),
    ),
    part("exceptions", passing && !wayOut ? "Exceptions" : "In other cases", exceptions),
  );
}
