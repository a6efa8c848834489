// The user's text reaches the page only as text nodes, through `make`.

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

function fill(element, children) {
  element.replaceChildren();
  for (const child of children) if (child) element.append(child);
}

// Text that recurs is sent once, and referred to by its position.
const phrase = (position) => REPORT.phrases[position];

// Only all is 100%, and only none is 0%.
function percent(share) {
  if (share > 1e-13 && share < 0.001) return "<0.1%";
  return share > 0.999 && share < 1 - 1e-13 ? ">99.9%" : `${(100 * share).toFixed(1)}%`;
}
