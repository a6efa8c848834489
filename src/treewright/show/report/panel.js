// The window on the tree: it zooms, and is scrolled or dragged. It never moves the page around it.

const ZOOM_STEP = 1.25, MOST_ZOOM = 4, LEAST_READABLE_ZOOM = 0.8, SHARE_OF_SCREEN = 0.8, LEAST_DRAG = 4;

class Panel {
  constructor() {
    this.viewport = byId("viewport");
    this.zoom = 1;
    this.viewport.onpointerdown = (event) => this.drag(event);
    this.viewport.addEventListener("wheel", (event) => this.pinch(event), { passive: false });
  }

  resize(size) {
    this.size = size;
    setSize(byId("frame"), size);
  }

  get fittingZoom() {
    return Math.min(1, (this.viewport.offsetWidth - 4) / this.size.width, (innerHeight * SHARE_OF_SCREEN) / this.size.height);
  }

  // The part of the panel that is not under its border or its scroll bars.
  get window() {
    const { viewport } = this, { left, top } = viewport.getBoundingClientRect();
    return new DOMRect(left + viewport.clientLeft, top + viewport.clientTop, viewport.clientWidth, viewport.clientHeight);
  }

  // The point of the screen that is given stays on the same point of the tree, as far as the tree's edges allow.
  zoomTo(zoom, { x, y } = centreOf(this.window)) {
    const before = byId("frame").getBoundingClientRect(), old = this.zoom;
    this.zoom = Math.min(Math.max(zoom, this.fittingZoom / 2), MOST_ZOOM);
    byId("frame").style.setProperty("--zoom", this.zoom);
    const after = byId("frame").getBoundingClientRect(), growth = this.zoom / old;
    this.viewport.scrollBy(after.x + (x - before.x) * growth - x, after.y + (y - before.y) * growth - y);
  }

  // How far an element's centre is from the panel's, where 1 is at its edge.
  distanceTo(element) {
    const frame = this.window, { x, y } = centreOf(element.getBoundingClientRect()), centre = centreOf(frame);
    return 2 * Math.max(Math.abs(x - centre.x) / frame.width, Math.abs(y - centre.y) / frame.height);
  }

  // Scrolls no further than it takes to show each element in turn, so the last has the final say.
  bringIntoView(...elements) {
    const excess = (start, end) => (start < MARGIN ? start - MARGIN : Math.min(Math.max(end + MARGIN, 0), start - MARGIN));
    for (const element of elements) {
      const frame = this.window, box = element.getBoundingClientRect();
      this.viewport.scrollBy(excess(box.left - frame.left, box.right - frame.right), excess(box.top - frame.top, box.bottom - frame.bottom));
    }
  }

  // Scrolls so that an element's centre is at a point of the screen.
  moveTo(element, { x, y } = centreOf(this.window)) {
    const centre = centreOf(element.getBoundingClientRect());
    this.viewport.scrollBy(centre.x - x, centre.y - y);
  }

  // A finger scrolls by itself. Once the mouse is captured, letting go of it clicks no box.
  drag(start) {
    const { viewport } = this, { scrollLeft, scrollTop } = viewport, frame = this.window;
    if (start.pointerType !== "mouse" || start.button || start.x > frame.right || start.y > frame.bottom) return;
    viewport.onpointermove = (event) => {
      const across = event.x - start.x, down = event.y - start.y;
      if (!event.buttons) viewport.onpointermove = null;
      else if (viewport.hasPointerCapture(event.pointerId)) viewport.scrollTo(scrollLeft - across, scrollTop - down);
      else if (Math.hypot(across, down) > LEAST_DRAG) viewport.setPointerCapture(event.pointerId);
    };
    viewport.onpointerup = () => (viewport.onpointermove = null);
  }

  // Browsers report a pinch on a touchpad as the wheel with Ctrl.
  pinch(event) {
    if (!event.ctrlKey) return;
    event.preventDefault();
    this.zoomTo(this.zoom * ZOOM_STEP ** Math.min(Math.max(-event.deltaY / 30, -1), 1), event);
  }
}

const centreOf = (box) => ({ x: box.x + box.width / 2, y: box.y + box.height / 2 });
