// What all parts of the page use. The user's text reaches the page only as text nodes, through `make`.

const byId = (id) => document.getElementById(id);

function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  fill(element, children);
  return element;
}

// Replaces an element's children. If one had the focus, the new one with its id takes it over.
function fill(element, children) {
  const focused = element.contains(document.activeElement) && document.activeElement.id;
  element.replaceChildren();
  for (const child of children) if (child) element.append(child);
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

// A link to a "node" or a "rule", by its number. main.js follows it.
const linkTo = (kind, number, text = `${kind} ${number}`) => make("a", { href: `#${kind}-${number}` }, text);

const separated = (items, separator) => items.flatMap((item, place) => [place && separator, item]);

// Text that recurs is sent once, and referred to by its position.
const phrase = (position) => REPORT.phrases[position];

const count = (number) => number.toLocaleString("en");

// Only all is 100%, and only none is 0%.
function percent(share) {
  if (share > 1e-13 && share < 0.001) return "<0.1%";
  return share > 0.999 && share < 1 - 1e-13 ? ">99.9%" : `${(100 * share).toFixed(1)}%`;
}
