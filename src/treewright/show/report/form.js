// The form for one case: its fields, and how their text is read.

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const PERCENTAGE = /^([+-]?(?:\d+\.?\d*|\.\d+)) *%$/;
const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::([0-5]\d(?:\.\d+)?))?)?$/;
const CLOCK = /^(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?$/;
const SPAN = /([\d.]+) ?(days?|d|hours?|h|min|s) */g;
const SECONDS = { d: 86400, h: 3600, m: 60, s: 1 };
// In characters: a longer category may not fit in its list on a phone, so it is written out below it.
const LONGEST_IN_LIST = 30;

// Each reader gives undefined for text that it cannot be sure of, such as 1,200.
function readNumber(text, column) {
  const plain = text.replace(column.unit, "").normalize("NFKC").replace("−", "-").trim();
  if (NUMBER.test(plain)) return Number(plain);
  const [, percentage] = PERCENTAGE.exec(plain) ?? [];
  return percentage && column.percentPower !== null ? Number(`${percentage}e${column.percentPower}`) : undefined;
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

const isUnusual = ({ range }, value) => Boolean(range) && Number.isFinite(value) && (value < range[0] || value > range[1]);

// What stands below a field.
function hintFor(column, value) {
  if (column.levels) return column.levels[value]?.length > LONGEST_IN_LIST ? column.levels[value] : "";
  if (isUnusual(column, value)) return `Outside the usual ${column.rangeText}`;
  return column.range ? `Usually ${column.rangeText}` : "";
}

class CaseForm {
  // `onAnswer` is given the outcome, or null when there is none to show. `describe` puts an outcome into words.
  constructor(onAnswer, describe) {
    Object.assign(this, { onAnswer, describe });
    if (!REPORT.model) {
      byId("case").hidden = true;
      byId("case-note").textContent = "This model is too large to run in a page. Use `treewright predict`.";
      return;
    }
    this.fields = REPORT.columns.map((column) => {
      const hint = make("div", { class: "note", id: `hint-${column.index}` }, hintFor(column));
      return { column, hint, control: this.control(column, { id: `column-${column.index}`, "aria-describedby": hint.id }) };
    });
    const field = ({ column, control, hint }) => make("div", {}, make("label", {}, column.name, control), hint);
    fill(byId("fields"), this.fields.map(field));
    byId("case").oninput = () => this.answer();
    byId("case").onreset = () => this.tell(null, []);
    byId("case").onsubmit = (event) => {
      event.preventDefault();
      this.answer();
    };
  }

  control(column, attributes) {
    if (!column.levels) return make("input", { ...attributes, placeholder: FORMS[column.form][1] });
    const select = make("select", attributes);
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
    this.tell(outcome, outcome ? this.describe(outcome, values) : complaints, values);
  }

  tell(outcome, lines, values = new Map()) {
    for (const { column, control, hint } of this.fields) {
      hint.textContent = hintFor(column, values.get(column.index));
      hint.classList.toggle("unusual", isUnusual(column, values.get(column.index)));
      control.setAttribute("aria-invalid", values.has(column.index) && values.get(column.index) === undefined);
      control.parentElement.classList.toggle("used", Boolean(outcome?.used.has(column.index)));
    }
    fill(byId("verdict"), lines);
    this.onAnswer(outcome);
  }
}
