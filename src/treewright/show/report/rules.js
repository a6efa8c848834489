// The table of leaves or rules. It can be searched, and marks those that the form's case meets.

class RulesView extends TableView {
  constructor() {
    super("rules");
    byId("search").oninput = () => this.refresh(ROWS_IN_PAGE);
  }

  showRules({ columns, note }, areLeaves) {
    this.lit = new Set();
    this.search = new Search(columns);
    byId("rules-note").textContent = note;
    this.show(columns, areLeaves && "node");
  }

  highlight(numbers) {
    this.lit = new Set(numbers);
    this.draw(this.limit);
  }

  // Takes the reader to a rule, even one that the search or the length of the page would hide.
  reveal(number) {
    this.visited = number;
    this.draw(this.limit);
    byId(`rule-${number}`).scrollIntoView({ block: "center" });
    byId(`rule-${number}`).focus();
  }

  refresh(limit) {
    this.query = byId("search").value.trim();
    this.found = this.query ? this.rows.filter(this.search.matcher(this.query)) : this.rows;
    this.visited = null;
    this.draw(limit);
  }

  withExtras(page) {
    const shown = new Set([...page, ...this.found.filter((row) => this.lit.has(row.number))]);
    return this.rows.filter((row) => shown.has(row) || row.number === this.visited);
  }

  idOf(row) {
    return `rule-${row.number}`;
  }

  line(row) {
    const line = super.line(row);
    line.classList.toggle("lit", this.lit.has(row.number));
    return line;
  }

  countText(nShown) {
    const matching = this.query ? ` that match “${this.query}”, among ${count(this.rows.length)}` : "";
    return `Showing ${count(nShown)} of ${count(this.found.length)}${matching}.`;
  }
}
