// A grid of rows by runners. It is one stop for the Tab key, and the arrow keys move within it.

const ROWS_AT_ONCE = 80;

function matrix(rows, shown, label) {
  const groups = grouped(shown, (runner) => runner.split("/")[0]);
  const firsts = new Set([...groups.values()].map((runners) => runners[0]));
  const edge = (runner) => (firsts.has(runner) ? "first " : "");
  const head = element(
    "thead",
    {},
    element("tr", {}, element("th", { rowspan: 2, class: "corner" }, faint(label)), [...groups].map(([name, runners]) =>
      element("th", { colspan: runners.length, scope: "colgroup", class: "first" }, name))),
    element("tr", {}, shown.map((runner) =>
      element("th", { scope: "col", class: edge(runner) }, element("span", {}, runner.split("/")[1])))),
  );
  const drawRow = (row) => {
    const byRunner = grouped(row.cells, (cell) => cell.column);
    const name = element("th", { scope: "row" }, element("a", { href: row.href, tabindex: -1 }, wrapped(row.name)));
    return element("tr", {}, name, shown.map((runner) => square(row, runner, byRunner.get(runner), edge(runner))));
  };
  if (!rows.length) return element("p", {}, "Nothing matches.");
  const body = element("tbody", {}, rows.slice(0, ROWS_AT_ONCE).map(drawRow));
  const box = element("div", { class: "scrolls" }, element("table", { class: "matrix", onkeydown: moveFocus }, head, body));
  body.querySelector("a").tabIndex = 0;
  // Laying out a whole tier takes a second, so later rows are drawn as the reader nears them.
  const extend = () => {
    if (box.scrollTop + 2 * box.clientHeight < box.scrollHeight) return;
    body.append(...rows.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE).map(drawRow));
  };
  box.addEventListener("scroll", extend);
  return box;
}

function square(row, runner, cells, edge) {
  if (!cells) return element("td", { class: edge });
  const kind = worstKind(cells);
  const alike = cells.filter((cell) => cell.kind === kind);
  const isNew = cells.some((cell) => cell.news);
  const title = `${row.name} on ${runner}: ${KINDS[kind][1]}, ${alike.length} of ${cells.length}${isNew ? ", new" : ""}`;
  const some = alike.length < cells.length && kind !== "pass" ? alike.length : "";
  const target = { href: row.open(runner, alike[0]), tabindex: -1, title, "aria-label": title };
  return element("td", { class: `${edge}${kind}${isNew ? " new" : ""}` }, element("a", target, KINDS[kind][0] + some));
}

function moveFocus(event) {
  const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
  const from = event.target.closest("td, th");
  if (!step || !from || event.altKey) return;
  event.preventDefault();
  const rows = from.closest("tbody").rows;
  let [row, column] = [from.parentElement.sectionRowIndex, from.cellIndex];
  for (let cell = from; cell; ) {
    cell = rows[(row += step[0])]?.cells[(column += step[1])];
    const next = cell?.querySelector("a");
    if (next) {
      event.target.tabIndex = -1;
      next.tabIndex = 0;
      return focusClearOfHeadings(next);
    }
  }
}

// The headings stick to the top and the left, and the browser would scroll a square under them.
function focusClearOfHeadings(target) {
  const box = target.closest(".scrolls");
  const corner = box.querySelector(".corner");
  box.style.scrollPadding = `${corner.offsetHeight}px 0 0 ${target.closest("th") ? 0 : corner.offsetWidth}px`;
  target.focus({ preventScroll: true });
  target.closest("td, th").scrollIntoView({ block: "nearest", inline: "nearest" });
}

function legend() {
  const help = "A number counts the cells, when not all are so. A frame marks a regression, or a failure that is not in the ledger. Arrow keys move.";
  const blank = element("span", {}, element("span", { class: "mark blank" }), " no cell in this run");
  return element("div", { class: "legend" }, Object.keys(KINDS).map((kind) => mark(kind)), blank, faint(help));
}

const findView = (query) => [element("h1", {}, "Layers and ops by runners"), filteredGrid(query, "find")];

// Layers come first, then ops and the like, and then the grids that are about no one name.
const rowOrder = (name) => (name.includes("/") ? 3 : name.startsWith("ops.") ? 1 : 2 * name.includes("."));

function filteredGrid(query, view) {
  const holder = element("div", {});
  const state = Object.fromEntries(["q", "backend", "paths", "show"].map((name) => [name, query.get(name) ?? ""]));
  const layers = [...grouped(cases, (each) => each.layer)].sort(([a], [b]) => rowOrder(a) - rowOrder(b) || a.localeCompare(b));
  const isExport = new Map(data.paths);
  const draw = () => {
    const shown = columns.filter((runner) => {
      const [backend, path] = runner.split("/");
      return (!state.backend || backend === state.backend) && (!state.paths || (isExport.get(path) ?? true) === (state.paths === "exports"));
    });
    const wanted = { "": () => true, new: (cell) => cell.news, wrong: (cell) => cell.kind === "wrong", failing: (cell) => cell.causes.length }[state.show] ?? (() => true);
    const [words, visible] = [state.q.trim().toLowerCase(), new Set(shown)];
    const rows = layers.map(([name, members]) => ({
      name,
      href: address("layer", { name }),
      open: (runner) => address("layer", { name, runner }),
      cells: members.filter((each) => `${name} ${each.id}`.toLowerCase().includes(words)).flatMap((each) => each.cells),
    }));
    holder.replaceChildren(matrix(rows.filter((row) => row.cells.some((cell) => visible.has(cell.column) && wanted(cell))), shown, "layer or op"));
  };
  const change = (name) => (event) => {
    state[name] = event.target.value;
    history.replaceState(history.state, "", address(view, state));
    draw();
  };
  const choice = (label, name, options) => element("label", {}, `${label} `, element("select", { onchange: change(name) },
    options.map(([value, text]) => element("option", { value, selected: state[name] === value }, text))));
  const filters = element(
    "div",
    { class: "filters", role: "search" },
    element("label", {}, "Search ", element("input", { type: "search", value: state.q, placeholder: "layer, op or case id", autofocus: view === "find" && "", oninput: change("q") })),
    choice("Backend", "backend", [["", "all"], ...backends.map((name) => [name, name])]),
    choice("Paths", "paths", [["", "all"], ["exports", "exports"], ["keras", "within Keras"]]),
    choice("Rows", "show", [["", "all"], ["failing", "that fail"], ["wrong", "that are silently wrong"], ["new", "with a new failure"]]),
  );
  draw();
  return [element("p", { class: "faint" }, "Open a row to see whether it can be exported."), filters, legend(), holder];
}
