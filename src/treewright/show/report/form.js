// The form for one case, and the model's answer to it.

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::([0-5]\d(?:\.\d+)?))?)?$/;
const CLOCK = /^(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?$/;
const SPAN = /([\d.]+) ?(days?|d|hours?|h|min|s) */g;
const SECONDS = { d: 86400, h: 3600, m: 60, s: 1 };
const MOST_CLASSES_LISTED = 8;

// Each reader gives undefined for text that it cannot be sure of, such as 1,200.
function readNumber(text, column) {
  const plain = text.replace(column.unit, "").normalize("NFKC").replace("−", "-").trim();
  return NUMBER.test(plain) ? Number(plain) : undefined;
}

function readDate(text) {
  const [, day, time = "00:00", seconds = "0"] = DATE.exec(text) ?? [];
  const moment = new Date(`${day}T${time}Z`);
  if (Number.isNaN(moment.getTime()) || !moment.toISOString().startsWith(day)) return undefined;
  return moment.getTime() / 1000 + Number(seconds);
}

function readTime(text) {
  const [, hours, minutes, seconds = 0] = CLOCK.exec(text) ?? [];
  return hours && hours * 3600 + minutes * 60 + Number(seconds);
}

function readDuration(text) {
  const size = text.replace(/^-/, ""), parts = [...size.matchAll(SPAN)];
  const seconds = size.replace(SPAN, "") ? readTime(size) : sum(parts.map(([, count, unit]) => count * SECONDS[unit[0]]));
  return size && seconds >= 0 ? (size === text ? seconds : -seconds) : undefined;
}

// For each form of quantity: its reader, the field's placeholder, and an example for a complaint.
const FORMS = {
  number: [readNumber, "unknown", "a number such as 1200.5"],
  date: [readDate, "YYYY-MM-DD", "a date such as 2024-01-31 or 2024-01-31 09:30"],
  month: [(text) => readDate(`${text.slice(0, 7)}-01`), "YYYY-MM", "a month such as 2024-01"],
  time: [readTime, "HH:MM", "a time such as 09:30"],
  duration: [readDuration, "2 days 3 h", "a duration such as 5 days or 1 h 30 min"],
};

function readField(text, column) {
  if (column.levels) return text ? Number(text) : NaN;
  if (column.takesNotApplicable && text.toUpperCase() === "N/A") return -Infinity;
  if (column.wordsForUnknown.includes(text.toLowerCase())) return NaN;
  const given = FORMS[column.form][0](text, column), value = new Map(column.replacements).get(given) ?? given;
  return REPORT.model.isSingle && value && !["date", "month"].includes(column.form) ? Math.fround(value) : value;
}

class CaseForm {
  // `onAnswer` is given the outcome, or null when there is none to show.
  constructor(onAnswer) {
    this.onAnswer = onAnswer;
    if (!REPORT.model) {
      byId("case").hidden = true;
      byId("case-note").textContent = "This model is too large to run in a page. Use `treewright predict`.";
      return;
    }
    this.fields = REPORT.columns.map((column) => ({ column, control: this.control(column) }));
    fill(byId("fields"), this.fields.map(({ column, control }) => make("label", {}, column.name, control)));
    byId("case").oninput = () => this.answer();
    byId("case").onreset = () => this.tell(null, []);
    byId("case").onsubmit = (event) => {
      event.preventDefault();
      this.answer();
    };
  }

  control(column) {
    const id = `column-${column.index}`;
    if (!column.levels) return make("input", { id, placeholder: FORMS[column.form][1] });
    const select = make("select", { id });
    const options = column.levels.map((level, position) => make("option", { value: position }, level));
    fill(select, [make("option", { value: "" }, "(unknown)"), ...options]);
    return select;
  }

  answer() {
    const values = new Map(), complaints = [];
    for (const { column, control } of this.fields) {
      const text = control.value.trim(), value = readField(text, column);
      values.set(column.index, value);
      if (value !== undefined) continue;
      const example = FORMS[column.form][2];
      complaints.push(make("p", {}, `${column.name} holds “${text}”. Write ${example}, or leave it empty.`));
    }
    const outcome = complaints.length ? null : predict(REPORT.model, values);
    this.tell(outcome, outcome ? this.verdict(outcome) : complaints, values);
  }

  tell(outcome, lines, values = new Map()) {
    for (const { column, control } of this.fields) {
      control.setAttribute("aria-invalid", values.has(column.index) && values.get(column.index) === undefined);
      control.parentElement.classList.toggle("used", Boolean(outcome?.used.has(column.index)));
    }
    fill(byId("verdict"), lines);
    this.onAnswer(outcome);
  }

  verdict({ answer, probabilities, members }) {
    const { isNumeric, voting } = REPORT.model;
    const words = isNumeric ? `${Number(answer.toPrecision(REPORT.digits))}` : REPORT.classes[answer];
    const heading = make("p", {}, `${REPORT.target}: `, make("strong", { id: "answer", "data-value": answer }, words));
    const source = voting ? `This combines ${members.length} votes.` : this.source(REPORT.views[0], members[0]);
    const note = make("p", { class: "note" }, `${source} The columns that were looked at are in bold.`);
    if (isNumeric) return [heading, note];
    const ranked = [...probabilities.entries()].filter(([, share]) => share > 0).sort((a, b) => b[1] - a[1]);
    const line = ([label, share], rank) => {
      const bar = make("span", { class: "bar", "--share": share });
      const row = make("tr", { "data-label": label, "data-value": share });
      fill(row, [make("td", {}, REPORT.classes[label]), make("td", {}, bar, percent(share))]);
      row.hidden = rank >= MOST_CLASSES_LISTED;
      return row;
    };
    const isOutweighed = probabilities[answer] < ranked[0][1] - 1e-9 && REPORT.model.members[0].costs;
    const why = isOutweighed && make("p", { class: "note" }, "This answer is not the likeliest, but has the least expected cost.");
    return [heading, make("table", { "aria-label": "Probabilities" }, ...ranked.map(line)), why, note];
  }

  source(view, { ends }) {
    const numbers = ends.map((index) => view.numbers[index]).sort((a, b) => a - b), noun = view.tree ? "node" : "rule";
    if (!numbers.length) return "The case is shared among so many nodes that none counts.";
    if (numbers.length === 1) return `This comes from ${numbers[0] ? `${noun} ${numbers[0]}` : "the default rule"}.`;
    return `This combines ${numbers.length > 10 ? `${numbers.length} ${noun}s` : `${noun}s ${numbers.join(", ")}`}.`;
  }
}
