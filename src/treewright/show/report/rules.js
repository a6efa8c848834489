// The table of leaves or rules, to sort and search.

const RULES_IN_PAGE = 50;

class RulesView {
  constructor() {
    byId("search").oninput = () => this.draw(RULES_IN_PAGE);
    byId("more-rules").onclick = () => this.draw(this.limit * 4);
  }

  show({ columns, note }) {
    this.columns = columns;
    this.lit = new Set();
    this.rows = columns[0].texts.map((_, place) => {
      const texts = columns.map(({ texts }) => [texts[place]].flat().map(phrase).join(" and "));
      const searched = texts.filter((_, column) => !columns[column].values).join("\n").toLowerCase();
      return { place, texts, searched, number: columns[0].values[place] };
    });
    const heading = (column, place) => {
      const button = make("button", {}, column.name);
      button.onclick = () => this.sortBy(place);
      return make("th", { scope: "col", class: column.values ? "figure" : "" }, button);
    };
    fill(byId("rules").tHead, [make("tr", {}, ...columns.map(heading))]);
    byId("rules-note").textContent = note;
    this.draw(RULES_IN_PAGE);
  }

  highlight(numbers) {
    this.lit = new Set(numbers);
    this.draw(this.limit);
  }

  sortBy(column) {
    const headings = [...byId("rules").tHead.rows[0].cells], { values } = this.columns[column];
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
    this.draw(this.limit);
  }

  draw(limit) {
    this.limit = limit;
    const query = byId("search").value.trim(), words = query.toLowerCase().split(/\s+/);
    const found = this.rows.filter((row) => row.texts[0] === query || words.every((word) => row.searched.includes(word)));
    const shown = found.filter((row, rank) => rank < limit || this.lit.has(row.number));
    // A line breaks between conditions sooner than inside one.
    const unbroken = (text) => text.split(" and ").flatMap((part, place) => [place && " and ", make("span", {}, part)]);
    const cell = (text, column) => {
      const { name, values } = this.columns[column];
      return make("td", { class: values ? "figure" : name }, ...(name === "conditions" ? unbroken(text) : [text]));
    };
    const line = (row) => make("tr", { class: this.lit.has(row.number) ? "lit" : "" }, ...row.texts.map(cell));
    fill(byId("rules").tBodies[0], shown.map(line));
    const [nShown, nFound, nAll] = [shown, found, this.rows].map((rows) => rows.length.toLocaleString("en"));
    byId("rules-count").textContent = `Showing ${nShown} of ${nFound}${query ? ` that match “${query}”, among ${nAll}` : ""}.`;
    byId("more-rules").hidden = shown.length === found.length;
  }
}
