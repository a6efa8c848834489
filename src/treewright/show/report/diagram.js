// Draws part of a tree from left to right, for the screen and for print. Nodes are placed side by side and not nested,
// so that no depth is too great. A "spot" is a node that shows, with its element, its size and its place.

const MARGIN = 10, EDGE_LENGTH = 28, ROW_GAP = 11;
// In characters: a longer condition gets a wider node.
const LONG_CONDITION = 40;

// Each node of a tree of views.py as an object, with the nodes above and below it.
function nodesOf(tree) {
  const nodes = tree.nodes.map((row) => Object.fromEntries(tree.fields.map((field, place) => [field, row[place]])));
  nodes.forEach((node, index) => {
    Object.assign(node, { index, isColouredOpen: tree.coloursTests, children: nodes.slice(node.first, node.first + node.nBranches) });
    for (const child of node.children) child.parent = node;
  });
  return nodes;
}

// The nodes from the root to this one.
function pathTo(node) {
  const path = [];
  for (let step = node; step; step = step.parent) path.push(step);
  return path.reverse();
}

// The condition that leads to a node from the test above it, with the column's name.
function stepTo(node) {
  const condition = phrase(node.condition);
  return `${phrase(node.parent.column)} ${/^([=≠<>≤≥]|is |in |not in )/.test(condition) ? "" : "is "}${condition}`;
}

const unknownMark = () => make("span", { class: "unknown", role: "img", "aria-label": "unknown values go here" }, "?");

// An open test shows its column. Any other node shows its answer, and a folded test also `whenFolded`.
function boxOf(node, isOpen, whenFolded, tag = "div") {
  const heading = make("b", {}, make("span", { class: "number" }, `${node.number}`), phrase(isOpen ? node.column : node.answer));
  const colours = isOpen && !node.isColouredOpen ? {} : { "--fill": phrase(node.fill), "--hue": phrase(node.hue) };
  if (isOpen) {
    const about = make("span", { class: "about" }, phrase(node.about));
    return make(tag, { class: "box", ...colours }, heading, about, node.keepsUnknowns && unknownMark());
  }
  const lines = [phrase(node.figures), phrase(node.others), node.nBranches && whenFolded].filter(Boolean);
  return make(tag, { class: node.nBranches ? "box folded" : "box leaf", ...colours }, heading, ...lines.map((line) => make("span", {}, line)));
}

// A box, under the condition that leads to it.
function branchOf(node, box, remark) {
  const condition = node.parent && make("div", { class: "condition" }, stepTo(node), node.takesUnknowns && unknownMark(), remark);
  return make("div", { class: phrase(node.condition).length > LONG_CONDITION ? "node wordy" : "node" }, condition, box);
}

// The size of an element of `branchOf` that is in the page. Lines meet its box at `drop` below its top.
function sizeOf(element) {
  const { offsetWidth: width, offsetHeight: height } = element;
  return { element, width, height, drop: height - element.lastChild.offsetHeight / 2 };
}

// The spots from `root` down, each before those below it. `childrenOf` gives the nodes that show below a node.
function spotsFrom(root, childrenOf) {
  const spots = [], waiting = [{ node: root }];
  while (waiting.length) {
    const spot = waiting.pop();
    spot.children = childrenOf(spot.node).map((node) => ({ node, parent: spot }));
    spots.push(spot);
    for (const child of spot.children.toReversed()) waiting.push(child);
  }
  return spots;
}

// Gives spots that have sizes their places, and returns the size of the whole. Each subtree has a band of its own.
function place(spots) {
  for (const spot of spots.toReversed()) {
    spot.below = sum(spot.children.map((child) => child.band));
    spot.band = Math.max(spot.below, spot.height + ROW_GAP);
  }
  Object.assign(spots[0], { x: MARGIN, top: MARGIN });
  for (const spot of spots) {
    spot.y = spot.top + (spot.band - spot.height) / 2;
    let top = spot.top + (spot.band - spot.below) / 2;
    for (const child of spot.children) {
      Object.assign(child, { x: spot.x + spot.width + EDGE_LENGTH, top });
      top += child.band;
    }
  }
  return { width: most(spots.map((spot) => spot.x + spot.width)) + MARGIN, height: spots[0].band + 2 * MARGIN };
}

// Puts the spots in their places, and returns the lines between them.
function arrange(spots, isLit = () => false) {
  const svg = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), edges = svg("svg");
  for (const { element, x, y } of spots) Object.assign(element.style, { left: `${x}px`, top: `${y}px` });
  for (const { node, parent, x, y, drop } of spots.slice(1).sort((a, b) => isLit(a.node) - isLit(b.node))) {
    const path = edges.appendChild(svg("path")), middle = x - EDGE_LENGTH / 2, from = parent.y + parent.drop, to = y + drop;
    path.setAttribute("d", `M${x - EDGE_LENGTH} ${from}C${middle} ${from} ${middle} ${to} ${x} ${to}`);
    path.setAttribute("stroke-width", 1.5 + 9 * node.share);
    path.classList.toggle("lit", isLit(node));
  }
  edges.setAttribute("aria-hidden", true);
  return edges;
}

function setSize(frame, { width, height }) {
  frame.style.setProperty("--width", `${width}px`);
  frame.style.setProperty("--height", `${height}px`);
}
