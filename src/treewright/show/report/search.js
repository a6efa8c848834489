// Finds the rules that a query asks for. A condition is matched whole, so `sex = Male` is not `sex = Female`, and
// `≤ 18` is not `≤ 1816`. Other words are matched from their start, and numbers whole.

const SIGNS = /[=≠<>≤≥{]/;

// The page groups the digits of a long number, and a reader may not.
const ungrouped = (text) => text.replace(/(?<=\d),(?=\d{3})/g, "");

// The same for every way to type a condition.
const SPELLINGS = { "≤": "<=", "≥": ">=", "==": "=", "≠": "!=", "<>": "!=", "−": "-" };
const canonical = (text) => ungrouped(text).toLowerCase().replace(/\s+/g, "").replace(/[≤≥≠−]|==|<>/g, (sign) => SPELLINGS[sign]);

// All that a condition can be called: its own text, and each of its `aliases` with or without its column's name.
function namesOf(position) {
  const [column, ...tests] = (REPORT.aliases[position] ?? []).map(phrase);
  return new Set([phrase(position).replace(/^\((.*)\)$/, "$1"), ...tests, ...tests.map((test) => column + test)].map(canonical));
}

function wordPattern(word) {
  const escaped = word.replace(/[.*+?^${}()|[\]\\/]/g, "\\$&");
  // Some scripts have no spaces, and so no starts of words.
  const before = /^[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}]/u.test(word) ? "(?<!\\p{L})" : "";
  return new RegExp(/^[\d.]+$/.test(word) ? `(?<![\\d.])${escaped}(?!\\.?\\d)` : before + escaped, "iu");
}

class Search {
  // `columns` are those of the table of rules.
  constructor(columns) {
    this.conditions = columns[1].texts;
    this.answers = columns.find((column) => column.name === "answer" && !column.values)?.texts.map(phrase) ?? [];
    this.names = [...new Set(this.conditions.flat())].map((position) => [position, namesOf(position)]);
  }

  // A test of a row. The query's terms are joined by "and", which a value such as "Research and Development" holds too.
  matcher(query) {
    const pieces = query.split(/\s+and\s+/i), tests = [];
    for (let start = 0, end; start < pieces.length; start = end) {
      const term = () => pieces.slice(start, end).join(" and ");
      for (end = pieces.length; end > start + 1 && !this.conditionsCalled(term()).size; ) end--;
      tests.push(this.termMatcher(term()));
    }
    return (row) => `${row.number}` === query || tests.every((test) => test(row));
  }

  conditionsCalled(term) {
    const name = canonical(term);
    return new Set(this.names.filter(([, names]) => names.has(name)).map(([position]) => position));
  }

  termMatcher(term) {
    const conditions = this.conditionsCalled(term), name = canonical(term), words = ungrouped(term).split(/\s+/);
    if (!SIGNS.test(term) && !(conditions.size && words.length > 1)) {
      const patterns = words.map(wordPattern);
      return ({ texts, place }) => patterns.every((pattern) => pattern.test(ungrouped(`${texts[1]}\n${this.answers[place] ?? ""}`)));
    }
    // A class may be called ">50K".
    const isAnswer = (answer) => answer && [answer, `${REPORT.target}=${answer}`].some((text) => canonical(text) === name);
    return ({ place }) => this.conditions[place].some((position) => conditions.has(position)) || isAnswer(this.answers[place]);
  }
}
