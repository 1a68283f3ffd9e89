// The data, and the small parts that every view uses. Text only ever becomes text nodes.
"use strict";

const parts = new Map();
const read = (id) => parts.get(id) ?? parts.set(id, JSON.parse(document.getElementById(id).textContent)).get(id);
const data = read("index");
const plainRunners = data.runners.map((runner) => runner.split("[")[0]);
const columns = [...new Set(plainRunners)];
const backends = [...new Set(columns.map((runner) => runner.split("/")[0]))];
const SIGNS = { wrong: "✗", raises: "!", copies: "≈", undeclared: "?", refused: "⊘", pass: "✓", unjudged: "–" };
const KINDS = Object.fromEntries(Object.entries(SIGNS).map(([kind, sign]) => [kind, [sign, data.words[kind]]]));

const cases = data.cases.map(([id, layer, cells], number) => {
  const found = { id, layer, number };
  found.cells = cells.map(([runner, verdict, outcome, news, ...causes], place) => ({
    case: found,
    place,
    runner: data.runners[runner],
    column: plainRunners[runner],
    verdict: data.verdicts[verdict],
    kind: data.outcomes[outcome],
    news: ["", "new", "regression"][news],
    causes,
  }));
  return found;
});
const allCells = cases.flatMap((each) => each.cells);
const casesById = new Map(cases.map((each) => [each.id, each]));
const findCell = (id, runner) => casesById.get(id)?.cells.find((cell) => cell.runner === runner);

function element(tag, attributes, ...children) {
  const drawn = ["svg", "rect", "text", "line", "polyline", "circle", "title"].includes(tag);
  const made = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) made.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child != null && child !== false && child !== "") made.append(child);
  return made;
}

function grouped(items, key) {
  const groups = new Map();
  for (const item of items) {
    const name = key(item);
    if (groups.has(name)) groups.get(name).push(item);
    else groups.set(name, [item]);
  }
  return groups;
}

function address(view, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return `#/${view}${given && "?"}${given}`;
}

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const link = (href, ...children) => element("a", { href }, children);
const faint = (text) => element("span", { class: "faint" }, text);
const cellAddress = (id, runner) => address("cell", { case: id, runner });
const worstKind = (cells) => data.outcomes.find((kind) => cells.some((cell) => cell.kind === kind));
const mark = (kind, text) => element("span", { class: `mark ${kind}` }, `${KINDS[kind][0]} ${text ?? KINDS[kind][1]}`.trim());
const cellMark = (cell) => mark(cell.kind, [cell.kind === "undeclared" || cell.kind === "copies" ? KINDS[cell.kind][1] : cell.verdict, cell.news].filter(Boolean).join(", "));
const withCode = (title) => title.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));
// A long id breaks between its arguments where it can.
const wrapped = (id) => id.split(/(?<=[,[])|(?=@)/).map((part, index) => [index > 0 && element("wbr", {}), part]);
const cellLink = (id, runner) => link(cellAddress(id, runner), wrapped(id));
const causeTitle = (cause) => (cause.listed ? withCode(cause.title) : wrapped(cause.title));
const causeLink = (cause) => link(address("cause", { id: cause.id }), causeTitle(cause));

// The first few items at once, and the rest when they are asked for.
function folded(items, first, draw) {
  if (items.length <= first + 1) return draw(items);
  const fill = ({ target }) => target.childElementCount === 1 && target.append(draw(items.slice(first)));
  const summary = element("summary", {}, `${(items.length - first).toLocaleString("en")} more`);
  return [draw(items.slice(0, first)), element("details", { ontoggle: fill }, summary)];
}

function cellList(cells) {
  const row = (cell) => element("li", {}, cellMark(cell), " ", faint(cell.runner), " ", cellLink(cell.case.id, cell.runner));
  const order = (cell) => data.outcomes.indexOf(cell.kind) - (cell.news ? 10 : 0);
  return folded([...cells].sort((a, b) => order(a) - order(b)), 200, (some) => element("ul", { class: "rows" }, some.map(row)));
}

function factList(facts) {
  return element("dl", {}, facts.map(([name, ...values]) => [element("dt", {}, name), element("dd", {}, values.map((value) => element("div", {}, value)))]));
}
