// Shows the view of an address. Back and Forward get the very view that was left, as it was left.

const VIEWS = new Map(Object.entries({ layer: layerView, cell: cellView, cause: causeView, fix: fixView, find: findView, runner: runnerView, change: changeView, unproven: unprovenView }));
const VIEWS_KEPT = 30;
const main = document.getElementById("view");
const left = new Map();
let current;

function draw() {
  const [name, query] = location.hash.slice(2).split(/\?(.*)/s);
  const absent = [element("h1", {}, "This run has no such result"), element("p", {}, "It may have been fixed, or left out of the run."), link("#/", "All results")];
  return element("div", {}, (VIEWS.get(name) ?? overview)(new URLSearchParams(query)) ?? absent);
}

function remember() {
  const boxes = [document.scrollingElement, ...main.querySelectorAll(".scrolls")];
  left.delete(current);
  left.set(current, { view: main.firstChild, focus: document.activeElement, scrolls: boxes.map((box) => [box, box.scrollLeft, box.scrollTop]) });
  if (left.size > VIEWS_KEPT) left.delete(left.keys().next().value);
}

function route(event) {
  const kept = left.get(history.state);
  if (event) remember();
  if (history.state === null) history.replaceState(Math.random(), "");
  current = history.state;
  main.replaceChildren(kept?.view ?? draw());
  document.title = `${main.querySelector("h1").textContent} · Keras conformance`;
  if (!event) return;
  (kept?.focus ?? main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
  for (const [box, x, y] of kept?.scrolls ?? [[window, 0, 0]]) box.scrollTo(x, y);
}

document.getElementById("facts").textContent = data.run.facts;
if (data.run.heading !== "Keras conformance") document.getElementById("colour").textContent = data.run.heading;
// The browser would scroll before the view has changed. After a reload it knows best.
addEventListener("pageshow", () => requestAnimationFrame(() => (history.scrollRestoration = "manual")));
addEventListener("pagehide", () => (history.scrollRestoration = "auto"));
addEventListener("hashchange", route);
route();
