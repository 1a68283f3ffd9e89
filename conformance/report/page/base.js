// The data, and the small parts that every view uses. Text only ever becomes text nodes.
"use strict";

const read = (id) => JSON.parse(document.getElementById(id).textContent);
const data = read("index");
const plainRunner = (runner) => runner.split("[")[0];
const columns = [...new Set(data.runners.map(plainRunner))];
const KINDS = {
  wrong: ["✗", "silently wrong"],
  raises: ["!", "raises"],
  copies: ["≈", "copies a wrong eager"],
  pass: ["✓", "passes"],
  none: ["–", "not judged"],
};

const cases = data.cases.map(([id, layer, freedom, cells], number) => {
  const found = { id, layer, freedom, number };
  found.cells = cells.map(([runner, verdict, copies, ...causes], place) => ({
    case: found,
    place,
    runner: data.runners[runner],
    column: plainRunner(data.runners[runner]),
    verdict: data.verdicts[verdict],
    kind: verdict < 4 ? "wrong" : verdict < 8 ? "raises" : verdict < 11 ? "none" : copies ? "copies" : "pass",
    causes,
    isNew: causes.some((cause) => data.causes[cause].state !== "known"),
  }));
  return found;
});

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
const worstKind = (cells) => Object.keys(KINDS).find((kind) => cells.some((cell) => cell.kind === kind));
const mark = (kind, text) => element("span", { class: `mark ${kind}` }, `${KINDS[kind][0]} ${text ?? KINDS[kind][1]}`);
const withCode = (title) => title.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));
const causeTitle = (cause) => (cause.entry ? withCode(cause.title) : cause.title);
const causeLink = (cause) => link(address("cause", { id: cause.id }), causeTitle(cause));

function table(head, rows) {
  const heading = element("tr", {}, head.map((name) => element("th", { scope: "col" }, name)));
  const body = rows.map((row) => element("tr", {}, row.map((value) => element("td", {}, value))));
  return element("table", { class: "list" }, head.length > 0 && element("thead", {}, heading), element("tbody", {}, body));
}
