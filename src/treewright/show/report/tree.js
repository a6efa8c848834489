// The tree on the screen: which tests are open, which path is lit, and which node the reader is at.

const MOST_OPENED_AT_ONCE = 3000, LEAST_SHARE_OPENED = 0.1;

class TreeView {
  constructor() {
    this.panel = new Panel();
    byId("open-all").onclick = () => this.openOnly([...this.open, ...this.nodes].filter((node) => node.first < MOST_OPENED_AT_ONCE));
    byId("fold-all").onclick = () => this.openOnly([this.nodes[0]]);
    byId("zoom-in").onclick = () => this.zoomBy(ZOOM_STEP);
    byId("zoom-out").onclick = () => this.zoomBy(1 / ZOOM_STEP);
    byId("zoom-fit").onclick = () => this.panel.zoomTo(this.panel.fittingZoom);
  }

  show(tree) {
    this.nodes = nodesOf(tree);
    this.reached = new Map();
    const key = ([name, fill, hue]) => make("span", {}, make("span", { class: "swatch", "--fill": fill, "--hue": hue }), name);
    const hasMarks = this.nodes.some((node) => node.takesUnknowns || node.keepsUnknowns);
    fill(byId("legend"), [...tree.legend.map(key), hasMarks && make("span", {}, unknownMark(), " where an unknown value goes")]);
    byId("tree-note").textContent = tree.note;
    this.current = null;
    this.openOnly(tree.open.map((index) => this.nodes[index]));
    this.panel.zoomTo(Math.max(this.panel.zoom, LEAST_READABLE_ZOOM));
    this.panel.moveTo(this.boxAt(this.nodes[0]));
  }

  // `reached` has the share of a case at each node's index. What was opened only for the last case is folded again.
  highlight(reached) {
    const { style, offsetHeight } = this.panel.viewport, lit = [...reached.keys()].map((index) => this.nodes[index]);
    for (const node of this.openedForCase) this.open.delete(node);
    this.reached = reached;
    this.openedForCase = lit.filter((node) => node.nBranches && reached.get(node.index) >= LEAST_SHARE_OPENED && !this.open.has(node));
    for (const node of this.openedForCase) this.open.add(node);
    this.draw();
    // The form is below the tree, and must stay put while the reader types.
    if (offsetHeight) style.height = `${offsetHeight}px`;
    const ends = lit.filter((node) => this.boxAt(node) && !this.open.has(node));
    const [end] = ends.sort((a, b) => reached.get(b.index) - reached.get(a.index));
    if (!end) return;
    this.setCurrent(end);
    this.panel.moveTo(this.boxAt(end));
  }

  // Opens the path to a node, and takes the reader there.
  reveal(number) {
    const node = this.nodes.find((each) => each.number === number);
    for (const above of pathTo(node).slice(0, -1)) this.open.add(above);
    this.openedForCase = [];
    this.draw();
    this.panel.zoomTo(Math.max(this.panel.zoom, LEAST_READABLE_ZOOM));
    this.panel.moveTo(this.boxAt(node));
    this.panel.viewport.scrollIntoView({ block: "center" });
    this.setCurrent(node);
    this.boxAt(node).focus({ preventScroll: true });
  }

  openOnly(nodes) {
    this.open = new Set(nodes.filter((node) => node.nBranches));
    this.openedForCase = [];
    this.draw();
    this.panel.zoomTo(this.panel.fittingZoom);
  }

  // The test stays under the pointer, unless its branches need the room.
  toggle(node) {
    const before = centreOf(this.boxAt(node).getBoundingClientRect());
    if (!this.open.delete(node)) this.open.add(node);
    this.draw();
    this.panel.moveTo(this.boxAt(node), before);
    this.boxAt(node).focus({ preventScroll: true });
    const own = this.boxAt(node).parentElement;
    if (!this.open.has(node)) return this.panel.bringIntoView(own);
    const [first, last] = [node.children[0], node.children.at(-1)].map((child) => this.boxAt(child).parentElement);
    // On a narrow screen there is room for the test or for its branches, and it is those that the reader asked for.
    const bothFit = first.getBoundingClientRect().right - own.getBoundingClientRect().left + 2 * MARGIN < this.panel.window.width;
    this.panel.bringIntoView(last, first, bothFit ? own : first);
  }

  // Zooms about the reader's node. If they have scrolled away from it, the one nearest the middle takes its place.
  zoomBy(factor) {
    const { panel } = this;
    if (!this.current || !this.boxAt(this.current) || panel.distanceTo(this.boxAt(this.current)) > 1) {
      const shown = this.nodes.filter((node) => this.boxAt(node)), distances = shown.map((node) => panel.distanceTo(this.boxAt(node)));
      this.setCurrent(shown[distances.indexOf(least(distances))]);
    }
    const box = this.boxAt(this.current);
    panel.zoomTo(panel.zoom * factor, centreOf(box.getBoundingClientRect()));
    panel.bringIntoView(box);
  }

  setCurrent(node) {
    if (this.current) this.boxAt(this.current)?.classList.remove("current");
    this.current = node;
    this.boxAt(node).classList.add("current");
  }

  boxAt(node) {
    return byId(`node-${node.number}`);
  }

  element(node) {
    const isOpen = this.open.has(node), share = this.reached.get(node.index);
    const box = boxOf(node, isOpen, `+ ${count(node.leaves)} leaves`, node.nBranches ? "button" : "div");
    const element = branchOf(node, box, share < 1 - 1e-9 && make("div", { class: "note" }, `${percent(share)} of the case`));
    Object.assign(box, { id: `node-${node.number}`, tabIndex: node.nBranches ? 0 : -1, onfocus: () => this.setCurrent(node) });
    if (node.parent) box.setAttribute("aria-describedby", (element.firstChild.id = `condition-${node.number}`));
    if (node.nBranches) {
      box.setAttribute("aria-expanded", isOpen);
      box.onclick = () => this.toggle(node);
    }
    box.classList.toggle("current", node === this.current);
    element.classList.toggle("lit", share > 0);
    return element;
  }

  draw() {
    const spots = spotsFrom(this.nodes[0], (node) => (this.open.has(node) ? node.children : []));
    const elements = spots.map((spot) => this.element(spot.node));
    fill(byId("nodes"), elements);
    spots.forEach((spot, position) => Object.assign(spot, sizeOf(elements[position])));
    this.panel.viewport.style.height = "";
    this.panel.resize(place(spots));
    fill(byId("edges"), [arrange(spots, (node) => this.reached.has(node.index))]);
    const hidden = this.nodes.length - spots.length;
    byId("folded-count").textContent = hidden ? `${count(hidden)} nodes are folded away.` : "";
  }
}
