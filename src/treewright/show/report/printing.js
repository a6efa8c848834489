// The tree on paper: all of it, in parts that each fit a page at a readable size.

// In pixels: what is left of an A4 or a Letter page by its margins and the headings.
const PAGE = { width: 680, height: 840 };
// The text of a box is then from 6.6 to 8.3 points.
const LEAST_PRINTED_ZOOM = 0.68, MOST_PRINTED_ZOOM = 0.85;
const MOST_NODES_PRINTED = 5000, MOST_STEPS_IN_CAPTION = 8;

const printedZoom = ({ width, height }) => Math.min(MOST_PRINTED_ZOOM, PAGE.width / width, PAGE.height / height);

class PrintedTree {
  // `reached` has the indices of the nodes to light.
  constructor(nodes, reached) {
    this.reached = reached;
    this.nodes = nodes;
    this.measure(nodes.filter((node) => !(node.parent?.index >= MOST_NODES_PRINTED)));
    this.parts = [];
    // The parts that go on from a part follow it, so that a subtree's pages are together.
    for (const waiting = [{ root: nodes[0], branches: nodes[0].children }]; waiting.length; ) {
      const { root, branches } = waiting.pop(), spots = this.fillPage(root, branches), shown = spots[0].children.length;
      this.parts.push(spots);
      if (shown < branches.length) waiting.push({ root, branches: branches.slice(shown) });
      const folded = spots.filter((spot) => !spot.children.length && this.canOpen(spot.node));
      for (const { node } of folded.reverse()) waiting.push({ root: node, branches: node.children });
    }
  }

  canOpen(node) {
    return node.nBranches > 0 && node.index < MOST_NODES_PRINTED;
  }

  // A part's first node has the whole path to it in the caption, and so no condition.
  element(node, state, part = "000") {
    const box = boxOf(node, state !== "closed", this.canOpen(node) ? `continued in part ${part}` : `+ ${count(node.leaves)} leaves`);
    const element = state === "first" ? make("div", { class: "node" }, box) : branchOf(node, box);
    element.classList.toggle("lit", this.reached.has(node.index));
    return element;
  }

  // Finds the size of each node in each state. The browser lays them all out at once, which is far quicker than in turn.
  measure(nodes) {
    const statesOf = (node) => (this.canOpen(node) ? ["first", "open", "closed"] : ["closed"]);
    const samples = nodes.flatMap((node) => statesOf(node).map((state) => [node, state, this.element(node, state)]));
    fill(byId("ruler"), samples.map((sample) => sample[2]));
    this.sizes = { first: new Map(), open: new Map(), closed: new Map() };
    for (const [node, state, element] of samples) this.sizes[state].set(node, { ...sizeOf(element), state });
    fill(byId("ruler"), []);
  }

  // The spots of a part, if the nodes in `open` show the branches that it gives for them.
  layOut(root, open) {
    const spots = spotsFrom(root, (node) => open.get(node) ?? []);
    for (const spot of spots) {
      Object.assign(spot, this.sizes[spot.children.length ? (spot.parent ? "open" : "first") : "closed"].get(spot.node));
    }
    return spots;
  }

  // Takes as many of the branches as a page holds, and then opens every test that there is still room for.
  fillPage(root, branches) {
    const open = new Map([[root, branches.slice(0, 1)]]);
    const tryToShow = (node, children) => printedZoom(place(this.layOut(root, new Map([...open, [node, children]])))) >= LEAST_PRINTED_ZOOM && open.set(node, children);
    for (let n = 2; n <= branches.length; n++) if (!tryToShow(root, branches.slice(0, n))) break;
    const waiting = [...open.get(root)];
    for (const node of waiting) if (this.canOpen(node) && tryToShow(node, node.children)) waiting.push(...node.children);
    return this.layOut(root, open);
  }

  figures() {
    const partOf = new Map(this.parts.map((spots, position) => [spots[0].node, position + 1]).reverse());
    const figures = this.parts.map((spots, position) => {
      const size = place(spots), root = spots[0].node;
      for (const spot of spots) spot.element = this.element(spot.node, spot.state, partOf.get(spot.node));
      const drawing = make("div", { class: "drawing" }, arrange(spots, (node) => this.reached.has(node.index)), ...spots.map((spot) => spot.element));
      const frame = make("div", { class: "frame", "--zoom": printedZoom(size) }, drawing);
      setSize(frame, size);
      const steps = pathTo(root).slice(1), lastSteps = steps.slice(-MOST_STEPS_IN_CAPTION).map(stepTo);
      const path = [...(lastSteps.length < steps.length ? ["…"] : []), ...lastSteps].join(" → ");
      const start = root.parent ? `node ${root.number}, reached by ${path}` : "the top of the tree";
      const caption = make("figcaption", {}, make("b", {}, `Part ${position + 1} of ${this.parts.length}: `), start);
      return make("figure", {}, this.parts.length > 1 && caption, frame);
    });
    const left = this.nodes.length - this.sizes.closed.size;
    return [left && make("p", {}, `The tree is too large to print whole: its ${count(left)} deepest nodes are left out.`), ...figures];
  }
}
