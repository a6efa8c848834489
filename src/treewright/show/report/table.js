// A long table, to sort and to show a page at a time. Its first column is the number of a leaf or a rule.

const ROWS_IN_PAGE = 25, MOST_ROWS_PRINTED = 5000;

class TableView {
  // `id` is that of the table in the page.
  constructor(id) {
    this.id = id;
    byId(`more-${id}`).onclick = () => {
      const next = this.found[this.limit];
      this.draw(this.limit * 4);
      this.lineOf(next).focus();
    };
  }

  // Each column has its `texts`, and `values` if they are figures. The numbers link to a "node" or a "rule", or to none.
  show(columns, linkKind) {
    Object.assign(this, { columns, linkKind });
    this.rows = this.found = columns[0].values.map((number, place) => {
      const texts = columns.map(({ texts }) => [texts[place]].flat().map(phrase).join(" and "));
      return { place, number, texts };
    });
    for (const column of columns) column.longest = column.hasBars && most(column.values.map((value) => value || 0));
    const heading = (column, place) => {
      const button = make("button", {}, column.name);
      button.onclick = () => this.sortBy(place);
      // Browsers leave buttons out of the headings that they repeat on each printed page.
      const printed = make("span", { class: "print-only" }, column.name);
      return make("th", { scope: "col", class: column.values && !column.hasBars ? "figure" : "" }, button, printed);
    };
    fill(byId(this.id).tHead, [make("tr", {}, ...columns.map(heading))]);
    byId(this.id).classList.toggle("has-conditions", columns[1].name === "conditions");
    byId(this.id).style.setProperty("--figures", columns.length - 2);
    this.refresh(ROWS_IN_PAGE);
  }

  sortBy(column) {
    const headings = [...byId(this.id).tHead.rows[0].cells], { values } = this.columns[column];
    const was = headings[column].getAttribute("aria-sort");
    const isRising = was ? was === "descending" : !values || column === 0;
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[column].setAttribute("aria-sort", isRising ? "ascending" : "descending");
    const collator = new Intl.Collator(undefined, { numeric: true });
    const order = values
      ? (a, b) => values[a.place] - values[b.place]
      : (a, b) => collator.compare(a.texts[column], b.texts[column]);
    const isBlank = (row) => Number.isNaN(values?.[row.place]);
    this.rows.sort((a, b) => isBlank(a) - isBlank(b) || (isRising ? order(a, b) : order(b, a)) || a.place - b.place);
    this.refresh(this.limit);
  }

  // Draws the table after its rows or their order have changed.
  refresh(limit) {
    this.draw(limit);
  }

  // The rows to show, given those that are on the page.
  withExtras(rows) {
    return rows;
  }

  // Shows every row for printing, and returns what undoes that.
  unfold() {
    const { limit } = this;
    this.draw(Math.max(limit, MOST_ROWS_PRINTED));
    return () => this.draw(limit);
  }

  idOf(row) {
    return `${this.id}-line-${row.place}`;
  }

  lineOf(row) {
    return byId(this.idOf(row));
  }

  cell(row, position) {
    const { name, texts, values, longest } = this.columns[position], text = row.texts[position];
    if (position === 0) {
      const link = this.linkKind && !Number.isNaN(row.number) && linkTo(this.linkKind, row.number, text);
      if (link) link.id = `${this.idOf(row)}-link`;
      return make("th", { scope: "row", class: "figure", "data-label": name }, link || text);
    }
    // A line breaks between conditions sooner than inside one.
    if (name === "conditions") return make("td", { class: name }, ...separated(texts[row.place].map((one) => make("span", {}, phrase(one))), " and "));
    const bar = longest > 0 && make("span", { class: "bar", "--share": Math.max(values[row.place] / longest || 0, 0) });
    return make("td", { class: bar ? "barred" : values ? "figure" : "word", "data-label": name }, bar, text);
  }

  line(row) {
    return make("tr", { id: this.idOf(row), tabindex: -1 }, ...this.columns.map((_, position) => this.cell(row, position)));
  }

  countText(nShown) {
    return nShown < this.found.length ? `Showing ${count(nShown)} of ${count(this.found.length)}.` : "";
  }

  draw(limit) {
    this.limit = limit;
    const shown = this.withExtras(this.found.slice(0, limit)), found = new Set(this.found);
    const nShown = shown.filter((row) => found.has(row)).length;
    fill(byId(this.id).tBodies[0], shown.map((row) => this.line(row)));
    byId(`${this.id}-count`).textContent = this.countText(nShown);
    byId(`more-${this.id}`).hidden = nShown === found.size;
  }
}
