"""A query as a chain of named stages, the first of which reads the user's columns as ``predict`` does."""

import math
import re
from collections.abc import Mapping, Sequence

from treewright.data.schema import Schema, spell_date, spell_level
from treewright.errors import TreewrightError, listing
from treewright.export.dialects import LINE_WIDTH, Dialect, call, chain, filled, indented, whens
from treewright.export.nesting import Choice
from treewright.export.votes import Formulas, Term
from treewright.model.lowering import Input, Places
from treewright.model.nodes import NO_BRANCH
from treewright.model.paths import Constraint

_OWN_NAMES = re.compile(
    r"(node|stays|vote|surest|speaker|reason|cost|column)_\d+"
    "|leaf|label|confidence|rest|total|best|pull|row_id|node|share|tested|largest|figure|tier|true|false"
)


class Query(Formulas):
    """Writes conditions and formulas in SQL, and collects the stages. Text in its output never holds a line break."""

    def __init__(
        self,
        schema: Schema,
        inputs: Sequence[Input],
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
        self._inputs = {one.position: one for one in inputs}
        names = {one.position: renamed.get(one.column.name, one.column.name) for one in inputs}
        _require_distinct({*names.values(), *keep}, dialect)
        # SQLite takes an unqualified name that it does not know for a text.
        self._sources = {index: f"source.{dialect.name(name)}" for index, name in names.items()}
        self._names_in_table = names
        self.names = {index: self._alias(name) for index, name in names.items()}
        self.keys = {self._alias(name): name for name in keep}
        # The columns that each stage passes on.
        self.carried = list(self.keys)
        self._levels = {
            one.position: [dialect.text(spell_level(level) + dialect.text_end) for level in one.column.levels]
            for one in inputs
        }

    def _alias(self, name: str) -> str:
        is_free = name.lower() not in self._taken and not _OWN_NAMES.fullmatch(name.lower())
        alias = name if is_free and name.isascii() and self.dialect.can_name(name) else f"column_{len(self._taken) + 1}"
        self._taken.add(alias.lower())
        return self.dialect.name(alias)

    def read_inputs(self, *, coded: bool = False) -> None:
        """The first stage. Unknowns become NULL; if ``coded``, categories become positions and rows get a number."""
        keys = {alias: f"source.{self.dialect.name(name)}" for alias, name in self.keys.items()}
        values = {name: self._reading(index, coded) for index, name in self.names.items()}
        formulas = ({"row_id": self.dialect.row_number} if coded else {}) | keys | values
        if coded:
            self._levels = {index: list(map(str, range(len(own)))) for index, own in self._levels.items()}
        if formulas:
            self.select("inputs", [], formulas)

    def _reading(self, index: int, coded: bool) -> str:
        one, source, dialect = self._inputs[index], self._sources[index], self.dialect
        if not one.column.has_levels:
            return self._quantity(one, source)
        levels = one.column.levels
        results = [str(code) if coded else dialect.text(spell_level(level)) for code, level in enumerate(levels)]
        by_number = {float(number): code for number, code in one.spellings.by_number.items() if abs(number) < 2**53}
        # A number in the table is the category that spells it, but one spelling of it is not another.
        of_text = {number: results[code] for number, code in by_number.items() if isinstance(levels[code], str)}
        of_numbers = {number: results[code] for number, code in by_number.items() if number not in of_text}
        readings = []
        if of_text:
            is_text = dialect.is_text.format(source)
            readings.append(f"CASE WHEN NOT ({is_text})\n  THEN {self._by_number(source, of_text)} END")
        for tidying, table in one.spellings.by_text.items():
            readings.append(dialect.looked_up(source, tidying, {key: results[code] for key, code in table.items()}))
        if of_numbers:
            readings.append(self._by_number(source, of_numbers))
        if not readings:
            return "NULL"
        found = readings[0] if len(readings) == 1 else "COALESCE(\n" + indented(",\n".join(readings)) + "\n)"
        return found if coded else dialect.as_text.format(found)

    def _quantity(self, one: Input, source: str) -> str:
        dialect = self.dialect
        words = f"({', '.join(map(dialect.text, one.words))})"
        formula = dialect.quantity(one.column, source, self._names_in_table[one.position], words)
        cases = whens(
            (dialect.threshold(given), "NULL" if meant is None else dialect.threshold(meant))
            for given, meant in one.replacements.items()
        )
        return f"CASE ({formula})\n  {cases}\n  ELSE {formula} END" if cases else formula

    def _by_number(self, source: str, results: dict[float, str]) -> str:
        cases = whens((self.dialect.threshold(value), results[value]) for value in sorted(results))
        return f"CASE ({self.dialect.spelt_number.format(source)})\n  {cases} END"

    def select(self, stage: str, carried: Sequence[str], formulas: Mapping[str, str], rest: str = "") -> None:
        """Add a stage that reads the last. ``carried`` are its columns that go on, or ``*``."""
        self._width = (self._width if "*" in carried else len(carried)) + len(formulas)
        self.add(stage, self.dialect.fence.format(self.statement(carried, formulas) + rest))

    def statement(self, carried: Sequence[str], formulas: Mapping[str, str]) -> str:
        """A ``SELECT`` of these columns and formulas from the last stage. One that is too wide is refused."""
        if (width := max(self._width, len(carried) + len(formulas))) > self.dialect.most_columns:
            raise TreewrightError(
                f"The query would need {width:,} columns, and {self.dialect.title} allows "
                f"{self.dialect.most_columns:,}. Export to Python, or fit on fewer columns or classes."
            )
        items = [*carried, *(name if name == own else f"{own} AS {name}" for name, own in formulas.items())]
        return "SELECT\n" + indented(",\n".join(items)) + f"\nFROM {self.source}"

    def add(self, stage: str, body: str, columns: Sequence[str] = ()) -> None:
        """Add a stage with this text, which the next one then reads."""
        self.source = self.prefix + stage
        heading = f"{self.source} ({', '.join(columns)})" if columns else self.source
        self._stages.append(f"{heading} AS (\n{indented(body)}\n)")

    def stages(self, opening: str) -> str:
        """The ``WITH`` clause of all stages so far, or nothing if there are none."""
        return f"{opening} " + ",\n".join(self._stages) + "\n" if self._stages else ""

    def define(self, stage: str, formulas: Mapping[str, Term]) -> list[str]:
        if formulas:
            self.select(stage, ["*"], {name: self.term(term) for name, term in formulas.items()})
        return list(formulas)

    def as_float(self, term: Term) -> str:
        """Cast a term to a float, since a formula of constants is otherwise worked out in integers or decimals."""
        return self.dialect.as_double(self.term(term))

    def term(self, term: Term) -> str:
        """Write a number as a literal, and leave a formula as it is."""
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
        branches = "".join(f"WHEN {condition} THEN {self.term(term)} " for condition, term in cases)
        return f"CASE {branches}ELSE {self.term(otherwise)} END" if cases else self.term(otherwise)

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
                column = self.schema.columns[constraint.column]
                spell = spell_date if column.kind == "date" else column.spell
                remark = "" if column.is_plain_number or math.isinf(bound.value) else f" /* {spell(bound.value)} */"
                parts.append(f"{name} {sign}{'=' * bound.closed} {self.dialect.threshold(bound.value)}{remark}")
        return " AND ".join(parts) or f"{name} IS NOT NULL"

    def _among(self, value: str, texts: Sequence[str], *, turned: bool = False) -> str:
        if len(texts) < 2:
            return f"{value} {'<>' if turned else '='} {texts[0]}" if texts else "1 = 0"
        opening, closing = self.dialect.list_brackets
        return f"{value} {'NOT IN' if turned else 'IN'} {opening}{filled(texts, ', ')}{closing}"

    def takes(self, choice: Choice) -> str:
        """Whether a row takes a route. Of a test and its surrogates, the first that is not NULL decides."""
        tests, fallback, route = choice
        if len(tests) == 1:
            return self.meets([tests[0][route]])
        terms = [self._says(places, route) for places in tests]
        decision = call("COALESCE", [*terms, self.dialect.truth(route == fallback)])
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
