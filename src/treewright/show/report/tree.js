// The tree, from left to right. Nodes are placed side by side, not nested, so that no depth is too great.

const MARGIN = 14, EDGE_ROOM = 38, ROW_GAP = 8, PRINTED_PAGE = [680, 820];
const MOST_OPENED_AT_ONCE = 3000, LEAST_SHARE_OPENED = 0.1, LEAST_ZOOM_AT_FIRST = 0.8;

class TreeView {
  constructor() {
    byId("open-all").onclick = () => this.openAll();
    byId("fold-all").onclick = () => this.reopen([0]);
    byId("zoom-in").onclick = () => this.zoomTo(this.zoom * 1.25);
    byId("zoom-out").onclick = () => this.zoomTo(this.zoom / 1.25);
    byId("zoom-fit").onclick = () => this.zoomTo(this.fittingScreen());
  }

  show(tree) {
    byId("tree-section").hidden = !tree;
    this.tree = tree;
    this.reached = new Map();
    this.openedForCase = [];
    if (!tree) return;
    this.nodes = tree.nodes.map((row) => Object.fromEntries(tree.fields.map((field, place) => [field, row[place]])));
    const key = ([name, fill, hue]) => make("span", {}, make("span", { class: "swatch", "--fill": fill, "--hue": hue }), name);
    const hasMarks = this.nodes.some((node) => node.takesUnknowns || node.keepsUnknowns);
    fill(byId("legend"), [...tree.legend.map(key), hasMarks && make("span", {}, this.mark(), " where an unknown value goes")]);
    this.reopen(tree.open);
    this.zoomTo(Math.max(this.fittingScreen(), LEAST_ZOOM_AT_FIRST));
    this.scrollTo(0);
  }

  highlight(reached) {
    if (!this.tree) return;
    // What was opened only for the last case is folded again.
    const kept = new Set([...this.open].filter((index) => !this.openedForCase.includes(index)));
    this.reached = reached;
    this.openedForCase = [...reached.keys()].filter((index) => reached.get(index) >= LEAST_SHARE_OPENED && !kept.has(index));
    this.reopen([...kept, ...this.openedForCase]);
    const shown = [...reached.keys()].filter((index) => byId(`node-${this.nodes[index].number}`));
    const ends = shown.filter((index) => !this.open.has(index)).sort((a, b) => reached.get(b) - reached.get(a));
    if (ends.length) this.scrollTo(ends[0]);
  }

  reopen(indices) {
    this.open = new Set(indices.filter((index) => this.nodes[index].nBranches));
    this.draw();
  }

  openAll() {
    this.openedForCase = [];
    this.reopen([...this.open, ...this.nodes.keys()].filter((index) => this.nodes[index].first < MOST_OPENED_AT_ONCE));
  }

  toggle(index) {
    if (!this.open.delete(index)) this.open.add(index);
    this.draw();
    byId(`node-${this.nodes[index].number}`).focus();
  }

  zoomTo(zoom) {
    this.zoom = Math.min(Math.max(zoom, 0.02), 4);
    byId("frame").style.setProperty("--zoom", this.zoom);
  }

  fitting(width, height) {
    return Math.min(1, width / this.width, height / this.height);
  }

  fittingScreen() {
    return this.fitting(byId("viewport").offsetWidth - 4, innerHeight * 0.8);
  }

  // Scrolls the tree alone, so that the page stays put while the reader types.
  scrollTo(index) {
    const viewport = byId("viewport"), frame = viewport.getBoundingClientRect();
    const box = byId(`node-${this.nodes[index].number}`).getBoundingClientRect();
    viewport.scrollBy(box.right - frame.right + 2 * MARGIN, box.top - frame.top - frame.height / 2);
  }

  mark() {
    return make("span", { class: "unknown", role: "img", "aria-label": "unknown values go here" }, "?");
  }

  element(index) {
    const node = this.nodes[index], isOpen = this.open.has(index), share = this.reached.get(index);
    const heading = (text) => make("b", {}, make("span", { class: "number" }, `${node.number}`), text);
    const lines = isOpen
      ? [heading(phrase(node.column)), make("span", { class: this.tree.coloursTests ? "" : "note" }, phrase(node.about)), node.keepsUnknowns && this.mark()]
      : [heading(phrase(node.answer)), make("span", {}, phrase(node.figures))];
    if (phrase(node.others) && !isOpen) lines.push(make("span", {}, phrase(node.others)));
    if (node.nBranches && !isOpen) lines.push(make("span", {}, `+ ${node.leaves.toLocaleString("en")} leaves`));
    const colours = isOpen && !this.tree.coloursTests ? {} : { "--fill": phrase(node.fill), "--hue": phrase(node.hue) };
    const box = make(node.nBranches ? "button" : "div", { class: "box", id: `node-${node.number}`, ...colours }, ...lines);
    if (node.nBranches) {
      box.setAttribute("aria-expanded", isOpen);
      box.setAttribute("aria-describedby", `condition-${node.number}`);
      box.onclick = () => this.toggle(index);
    }
    const part = share < 1 - 1e-9 && make("div", { class: "note" }, `${percent(share)} of the case`);
    const condition = make("span", { class: "condition", id: `condition-${node.number}` }, phrase(node.condition), part);
    return make("div", { class: share ? "node lit" : "node" }, index && condition, node.takesUnknowns && this.mark(), box);
  }

  // The nodes that show, each before those below it.
  spots() {
    const spots = [], waiting = [{ index: 0, depth: 0 }];
    while (waiting.length) {
      const spot = waiting.pop(), { first, nBranches } = this.nodes[spot.index];
      const child = (_, branch) => ({ index: first + branch, depth: spot.depth + 1, parent: spot });
      spot.children = Array.from({ length: this.open.has(spot.index) ? nBranches : 0 }, child);
      spot.element = this.element(spot.index);
      spots.push(spot);
      for (const each of spot.children.toReversed()) waiting.push(each);
    }
    return spots;
  }

  draw() {
    const spots = this.spots();
    fill(byId("nodes"), spots.map((spot) => spot.element));
    this.place(spots);
    for (const spot of spots) Object.assign(spot.element.style, { left: `${spot.x}px`, top: `${spot.y - spot.height / 2}px` });
    const isLit = (spot) => this.reached.has(spot.index);
    fill(byId("edges"), spots.slice(1).sort((a, b) => isLit(a) - isLit(b)).map((spot) => this.edge(spot, isLit(spot))));
    const sizes = { width: `${this.width}px`, height: `${this.height}px`, "print-zoom": this.fitting(...PRINTED_PAGE) };
    for (const [name, size] of Object.entries(sizes)) byId("frame").style.setProperty(`--${name}`, size);
    const hidden = this.nodes.length - spots.length;
    byId("tree-note").textContent = `${hidden ? `${hidden.toLocaleString("en")} nodes are folded away. ` : ""}${this.tree.note}`;
  }

  // Each depth has a column for its conditions and one for its boxes. Each subtree has a band of its own.
  place(spots) {
    const columns = [];
    for (const spot of spots) {
      const column = (columns[spot.depth] ??= { words: 0, boxes: 0 });
      Object.assign(spot, { width: spot.element.offsetWidth, height: spot.element.offsetHeight, column });
      spot.words = spot.width - spot.element.lastChild.offsetWidth;
      column.words = Math.max(column.words, spot.words);
      column.boxes = Math.max(column.boxes, spot.width - spot.words);
    }
    let left = MARGIN;
    for (const column of columns) {
      Object.assign(column, { left, right: left + column.words + column.boxes });
      left = column.right + EDGE_ROOM;
    }
    for (const spot of spots.toReversed()) {
      spot.below = sum(spot.children.map((child) => child.band));
      spot.band = Math.max(spot.below, spot.height + ROW_GAP);
    }
    spots[0].top = MARGIN;
    for (const spot of spots) {
      let top = spot.top + (spot.band - spot.below) / 2;
      for (const child of spot.children) [child.top, top] = [top, top + child.band];
      Object.assign(spot, { x: spot.column.left + spot.column.words - spot.words, y: spot.top + spot.band / 2 });
    }
    this.width = left - EDGE_ROOM + MARGIN;
    this.height = spots[0].band + 2 * MARGIN;
  }

  edge({ parent, column, x, y, index }, isLit) {
    const path = document.createElementNS(byId("edges").namespaceURI, "path"), middle = column.left - EDGE_ROOM / 2;
    const turn = `C${middle} ${parent.y} ${middle} ${y} ${column.left} ${y}`;
    path.setAttribute("d", `M${parent.x + parent.width} ${parent.y}H${parent.column.right}${turn}H${x}`);
    path.setAttribute("stroke-width", 1.5 + 13 * this.nodes[index].share);
    path.classList.toggle("lit", isLit);
    return path;
  }
}
