"""A query as a chain of named stages, the first of which reads the user's columns as ``predict`` does."""

import math
import re
from collections.abc import Mapping, Sequence

from treewright.data.conform import meaning_of
from treewright.data.schema import Column, Schema, spell_date, spell_level
from treewright.errors import TreewrightError, listing
from treewright.export.dialects import Dialect, call, chain
from treewright.export.forks import Fork, Places
from treewright.export.votes import Term
from treewright.model.nodes import NO_BRANCH
from treewright.model.paths import Constraint

LINE_WIDTH = 100
_OWN_NAMES = re.compile(
    r"(node|stays|vote|cost|column)_\d+|leaf|label|confidence|rest|total|best|row_id|node|share|tested|true|false"
)


class Query:
    """Writes conditions and formulas, and collects the stages. Text in its output never holds a line break."""

    def __init__(
        self,
        schema: Schema,
        tested: Sequence[int],
        dialect: Dialect,
        table: Sequence[str],
        keep: Sequence[str],
        renamed: Mapping[str, str],
    ) -> None:
        self.schema, self.dialect = schema, dialect
        self.prefix = "treewright_" if table[-1].lower().startswith("tw_") else "tw_"
        self.source = ".".join(map(dialect.name, table)) + " AS source"
        self._stages: list[str] = []
        self._width = 0
        self._taken: set[str] = set()
        names = {index: renamed.get(schema.columns[index].name, schema.columns[index].name) for index in tested}
        _require_distinct({*names.values(), *keep}, dialect)
        # SQLite takes an unqualified name that it does not know for a text.
        self._sources = {index: f"source.{dialect.name(name)}" for index, name in names.items()}
        self.names = {index: self._alias(name) for index, name in names.items()}
        self.keys = {self._alias(name): name for name in keep}
        self._levels = {index: self._level_texts(schema.columns[index]) for index in tested}

    def _alias(self, name: str) -> str:
        is_free = name.lower() not in self._taken and not _OWN_NAMES.fullmatch(name.lower())
        alias = name if is_free and name.isascii() and self.dialect.can_name(name) else f"column_{len(self._taken) + 1}"
        self._taken.add(alias.lower())
        return self.dialect.name(alias)

    def _level_texts(self, column: Column) -> list[str]:
        return [self.dialect.text(spell_level(level) + self.dialect.text_end) for level in column.levels]

    def read_inputs(self, *, coded: bool = False) -> None:
        """The first stage. Unknowns become NULL; if ``coded``, categories become positions and rows get a number."""
        keys = {alias: f"source.{self.dialect.name(name)}" for alias, name in self.keys.items()}
        values = {name: self._reading(index, coded) for index, name in self.names.items()}
        formulas = ({"row_id": self.dialect.row_number} if coded else {}) | keys | values
        if formulas:
            self.select("inputs", [], formulas)

    def _reading(self, index: int, coded: bool) -> str:
        column, source, dialect = self.schema.columns[index], self._sources[index], self.dialect
        if not column.has_levels:
            return (dialect.as_date if column.kind == "date" else dialect.as_number).format(source)
        levels = self._levels[index]
        results = [str(code) for code in range(len(levels))] if coded else levels
        by_number = {}
        for code, level in reversed(list(enumerate(column.levels))):
            if not isinstance(meaning := meaning_of(level), str) and abs(meaning) < 2**53:
                by_number[float(meaning)] = code
        numbered = {code for code in by_number.values() if not isinstance(column.levels[code], str)}
        spelt = [code for code in range(len(levels)) if code not in numbered]
        text, readings = dialect.as_text.format(source), []
        if spelt and coded:
            readings.append(f"CASE {text} {filled([f'WHEN {levels[code]} THEN {code}' for code in spelt], ' ')} END")
        elif spelt:
            readings.append(f"CASE WHEN {self._among(text, [levels[code] for code in spelt])} THEN {text} END")
        # A number in the table is the category that spells it, but one spelling of it is not another.
        of_text = {number: code for number, code in by_number.items() if code not in numbered}
        if numbered:
            readings.append(self._by_number(source, {n: results[c] for n, c in by_number.items() if c in numbered}))
        if of_text:
            found = self._by_number(source, {number: results[code] for number, code in of_text.items()})
            readings.append(f"CASE WHEN NOT ({dialect.is_text.format(source)})\n  THEN {found} END")
        if len(readings) < 2:
            return readings[0] if readings else "NULL"
        return "COALESCE(\n" + indented(",\n".join(readings)) + "\n)"

    def _by_number(self, source: str, results: dict[float, str]) -> str:
        number = self.dialect.spelt_number.format(source)
        if results.keys() & {0, 1}:
            spelling = self.dialect.as_spelling.format(source)
            number = f"CASE LOWER({spelling}) WHEN 'true' THEN 1 WHEN 'false' THEN 0\n  ELSE {number} END"
        cases = [f"WHEN {self.dialect.threshold(value)} THEN {results[value]}" for value in sorted(results)]
        return f"CASE ({number})\n  {filled(cases, ' ')} END"

    def select(self, stage: str, carried: Sequence[str], formulas: Mapping[str, str], rest: str = "") -> None:
        """Add a stage that reads the last. ``carried`` are its columns that go on, or ``*``."""
        self._width = (self._width if "*" in carried else len(carried)) + len(formulas)
        self.add(stage, self.dialect.fence.format(self.statement(carried, formulas) + rest))

    def statement(self, carried: Sequence[str], formulas: Mapping[str, str]) -> str:
        if (width := max(self._width, len(carried) + len(formulas))) > self.dialect.most_columns:
            raise TreewrightError(
                f"The query would need {width:,} columns, and {self.dialect.title} allows "
                f"{self.dialect.most_columns:,}. Export to Python, or fit on fewer columns or classes."
            )
        items = [*carried, *(name if name == own else f"{own} AS {name}" for name, own in formulas.items())]
        return "SELECT\n" + indented(",\n".join(items)) + f"\nFROM {self.source}"

    def add(self, stage: str, body: str, columns: Sequence[str] = ()) -> None:
        self.source = self.prefix + stage
        heading = f"{self.source} ({', '.join(columns)})" if columns else self.source
        self._stages.append(f"{heading} AS (\n{indented(body)}\n)")

    def stages(self, opening: str) -> str:
        return f"{opening} " + ",\n".join(self._stages) + "\n" if self._stages else ""

    def define(self, stage: str, formulas: dict[str, Term]) -> list[str]:
        if formulas:
            self.select(stage, ["*"], {name: self.term(term) for name, term in formulas.items()})
        return list(formulas)

    def as_float(self, term: Term) -> str:
        """Without the cast, a formula of constants is worked out in whole numbers or in decimals."""
        return self.dialect.as_double(self.term(term))

    def term(self, term: Term) -> str:
        return term if isinstance(term, str) else self.dialect.threshold(term)

    def value(self, column: int) -> str:
        return self.names[column]

    def apply(self, operator: str, *terms: Term) -> str:
        texts = [self.term(term) for term in terms]
        if operator in ("max", "min"):
            return self.dialect.extreme(texts, largest=operator == "max")
        if operator == "+":
            return chain(texts, " + " if sum(map(len, texts)) < LINE_WIDTH else "\n  + ")
        if operator == "-":
            return f"({texts[0]} - {texts[1]})"
        return chain(texts, f" {operator.upper()} ")

    def choose(self, cases: Sequence[tuple[str, Term]], otherwise: Term) -> str:
        whens = "".join(f"WHEN {condition} THEN {self.term(term)} " for condition, term in cases)
        return f"CASE {whens}ELSE {self.term(otherwise)} END" if cases else self.term(otherwise)

    def meets(self, constraints: Sequence[Constraint]) -> str:
        return chain([self._meets(constraint) for constraint in constraints], " AND ") or "1 = 1"

    def _meets(self, constraint: Constraint) -> str:
        name = self.names[constraint.column]
        if not constraint.known:
            return f"{name} IS NULL" if constraint.missing else "1 = 0"
        known = self._known(name, constraint)
        return f"({known} OR {name} IS NULL)" if constraint.missing else known

    def _known(self, name: str, constraint: Constraint) -> str:
        if constraint.levels is not None:
            levels, codes = self._levels[constraint.column], constraint.levels
            if len(levels) / 2 < len(codes) < len(levels):
                others = sorted(set(range(len(levels))).difference(codes))
                return self._among(name, [levels[code] for code in others], turned=True)
            return self._among(name, [levels[code] for code in codes])
        parts = []
        for bound, sign in ((constraint.low, ">"), (constraint.high, "<")):
            if bound:
                is_date = self.schema.columns[constraint.column].kind == "date" and math.isfinite(bound.value)
                remark = f" /* {spell_date(bound.value)} */" if is_date else ""
                parts.append(f"{name} {sign}{'=' * bound.closed} {self.dialect.threshold(bound.value)}{remark}")
        return " AND ".join(parts) or f"{name} IS NOT NULL"

    def _among(self, value: str, texts: Sequence[str], *, turned: bool = False) -> str:
        if len(texts) < 2:
            return f"{value} {'<>' if turned else '='} {texts[0]}" if texts else "1 = 0"
        opening, closing = self.dialect.list_brackets
        return f"{value} {'NOT IN' if turned else 'IN'} {opening}{filled(texts, ', ')}{closing}"

    def takes(self, fork: Fork, route: int) -> str:
        """Whether a row takes this route. Of a test and its surrogates, the first that is not NULL decides."""
        if len(fork.tests) == 1:
            return self.meets([fork.tests[0][route]])
        terms = [self._says(places, route) for places in fork.tests]
        decision = call("COALESCE", [*terms, self.dialect.truth(route == fork.fallback)])
        return decision if self.dialect.has_booleans else f"{decision} = 1"

    def _says(self, places: Places, route: int) -> str:
        places_all = NO_BRANCH in places and not places[NO_BRANCH].known
        if self.dialect.has_booleans and places_all and route in places:
            return self.meets([places[route]])
        cases = (
            f"WHEN {self.meets([constraint])} THEN {self.dialect.truth(own == route)}"
            for own, constraint in places.items()
            if own != NO_BRANCH
        )
        return f"CASE {' '.join(cases)} END" if len(places) > 1 else "NULL"


def _require_distinct(names: set[str], dialect: Dialect) -> None:
    by_folded: dict[str, str] = {}
    for name in sorted(names):
        if (other := by_folded.setdefault(dialect.folded(name), name)) != name:
            raise TreewrightError(
                f"{dialect.title} cannot tell the columns {listing([other, name])} apart. Name one anew, by columns=."
            )


def indented(text: str) -> str:
    return "  " + text.replace("\n", "\n  ")


def filled(items: Sequence[str], separator: str) -> str:
    """The items on as few lines as they need."""
    lines: list[list[str]] = [[]]
    width = 0
    for item in items:
        if lines[-1] and width + len(item) > LINE_WIDTH:
            lines.append([])
            width = 0
        lines[-1].append(item)
        width += len(item) + len(separator)
    return f"{separator.rstrip()}\n  ".join(separator.join(line) for line in lines)
