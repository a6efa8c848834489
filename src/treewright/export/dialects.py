"""What differs among SQL dialects: how to write a name, a text and a number, how to read a value, and the limits."""

import math
import re
import sys
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from treewright.data.matching import BLANKS, Tidying
from treewright.data.schema import Column
from treewright.errors import TreewrightError
from treewright.show.conditions import printable

# SQLite takes 127 arguments to a function, and it and DuckDB take expressions 1,000 deep.
MOST_TERMS = 100
LINE_WIDTH = 100
_A_NUMBER = "'^ *[-+]?[0-9]*[.]?[0-9]+([eE][-+]?[0-9]+)? *$'"


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """How to write for one database.

    The fields from ``as_number`` to ``is_text`` are formulas in which ``{0}`` is a column of any type, ``{1}`` a
    list of the words for unknown, and ``{2}`` the start of a message that names the column. ``as_number`` and
    ``as_date`` give a 64-bit float, or NULL for an unknown, and fail on any other word as ``predict`` does.
    ``spelt_number`` gives NULL there. ``as_clock`` gives the seconds in a time or an interval. ``as_text`` compares
    exactly, once ``text_end`` is added to the other side.

    ``loosened`` does to a text what ``matching.loose`` does. ``fence`` keeps the planner from copying a stage's
    formulas into each place that uses them. ``in_order`` puts rows back in the table's order, where tables have one.
    """

    title: str
    quotes: str = '""'
    double: str
    as_number: str
    spelt_number: str
    as_date: str
    as_clock: str
    as_text: str
    as_spelling: str
    is_text: str
    trimmed: str = "TRIM({})"
    loosened: str
    first_of_month: str = "(NULLIF(SUBSTR(TRIM({}), 1, 7), '') || '-01')"
    text_end: str = ""
    character: str = "CHR({})"
    infinity: str = "CAST('{}Infinity' AS DOUBLE)"
    float_mark: str = ""
    has_booleans: bool = True
    list_brackets: tuple[str, str] = ("(", ")")
    extremes: tuple[str, str] = ("LEAST", "GREATEST")
    fence: str = "{}"
    row_number: str = "ROW_NUMBER() OVER ()"
    in_order: str = "\nORDER BY {}"
    recursive: str = "WITH RECURSIVE"
    names_in_heading: bool = True
    ignores_case: bool = True
    longest_name: int = 10_000
    most_columns: int = 10_000
    most_nesting: int = 20
    most_steps: float = math.inf
    most_characters: float = math.inf

    def name(self, name: str) -> str:
        """Quote a name, and refuse one that cannot be written safely."""
        if not name or printable(name) != name:
            raise TreewrightError(f"The name {name!r} cannot be written safely in SQL. Give it another, by columns=.")
        return self._quoted(name)

    def _quoted(self, name: str) -> str:
        return self.quotes[0] + name.replace(self.quotes[1], 2 * self.quotes[1]) + self.quotes[1]

    def can_name(self, name: str) -> bool:
        """Whether a column of a query can have this name."""
        return name.isprintable() and name == name.strip() and 0 < len(name.encode()) <= self.longest_name

    def folded(self, name: str) -> str:
        """What the database sees of a name."""
        short = name.encode(errors="replace")[: self.longest_name].decode(errors="ignore")
        return short.lower() if self.ignores_case else short

    def text(self, text: str) -> str:
        """Write a text as a literal, and refuse one that SQL cannot hold."""
        if re.search("[\0\ud800-\udfff]", text):
            raise TreewrightError(f"SQL has no way to write the text {text!r}. Clean that value, and fit again.")
        return self._literal(text)

    def _literal(self, text: str) -> str:
        """Backslashes and control characters go by number, since settings and clients change what they mean."""
        parts = [
            self.character.format(ord(part)) if position % 2 else self._in_quotes(part)
            for position, part in enumerate(re.split(r"([\x00-\x1f\\])", text))
            if part
        ]
        return self._joined(parts) if len(parts) > 1 else (parts or [self._in_quotes("")])[0]

    def _in_quotes(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def _joined(self, parts: Sequence[str]) -> str:
        return f"({chain(parts, ' || ')})"

    def quantity(self, column: Column, source: str, name: str, words: str) -> str:
        """A formula that reads a number, a date, a month, a time or a duration as the model stores it."""
        spelling, message = self.as_spelling.format(source), self.text(f"cannot read column {name}: ")
        if column.form == "month":
            first_day = self.as_date.format(self.first_of_month.format(spelling), "('')", message)
            return f"CASE WHEN LOWER({self.trimmed.format(spelling)}) NOT IN {words}\n  THEN {first_day} END"
        formula = (self.as_date if column.kind == "date" else self.as_number).format(source, words, message)
        return formula if column.form == "plain" else self.as_clock.format(source, formula)

    def looked_up(self, source: str, tidying: Tidying, results: Mapping[str, str]) -> str:
        """A formula that tidies a column's text, and gives the result for it or NULL."""
        text = self.as_spelling.format(source)
        text = {"exact": text, "trimmed": self.trimmed.format(text), "loose": self._loose(text, results)}[tidying]
        cases = whens((self.text(key + self.text_end), result) for key, result in results.items())
        return f"CASE {self.as_text.format(text)}\n  {cases} END"

    def _loose(self, text: str, keys: Collection[str]) -> str:
        return self.loosened.format(text)

    def number(self, number: float) -> str:
        """Write a number as a literal."""
        if math.isinf(number):
            return self.infinity.format("-" if number < 0 else "")
        if float(number).is_integer() and abs(number) < 2**31:
            return str(int(number))
        text = repr(float(number))
        return text if "e" in text else text + self.float_mark

    def threshold(self, number: float) -> str:
        """A number of which every bit counts."""
        return self.number(number)

    def truth(self, truth: bool) -> str:
        """Write true or false."""
        return str(truth).upper() if self.has_booleans else str(int(truth))

    def as_double(self, formula: str) -> str:
        """Cast a formula to a 64-bit float."""
        return f"CAST({formula} AS {self.double})"

    def extreme(self, terms: Sequence[str], *, largest: bool) -> str:
        """A formula for the largest or the least of some terms."""
        return call(self.extremes[largest], terms)

    def table(self, names: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        """A query that gives these rows, in a stage whose columns are named."""
        return "VALUES\n" + _listed(rows)

    def with_options(self, select: str, n_steps: int, has_dates: bool) -> str:
        """The last part of a query that recurses so many times, with the settings that it needs."""
        return select


class _SQLite(Dialect):
    def looked_up(self, source: str, tidying: Tidying, results: Mapping[str, str]) -> str:
        """LOWER knows only ASCII here, so each other letter is matched by a pattern of both its cases."""
        if tidying != "loose" or not (capitals := _capitals(results)):
            return super().looked_up(source, tidying, results)
        either = {ord(sign): f"[{sign}{capitals.get(sign, '')}]" for sign in (*capitals, *"*?[")}
        cases = whens((f"k GLOB {self.text(key.translate(either))}", result) for key, result in results.items())
        return f"(SELECT CASE {cases} END\n  FROM (SELECT {self.loosened.format(source)} AS k))"

    def threshold(self, number: float) -> str:
        """SQLite can misread a decimal that is tiny, or nearly midway between two floats, by one in the last place."""
        if 0 < abs(number) < 1e-200:
            return f"({self.threshold(number * 2.0**500)} / {2.0**500:.17e})"
        if math.isinf(number) or abs(Fraction(repr(number)) - Fraction(number)) / Fraction(math.ulp(number)) < 0.495:
            return self.number(number)
        return f"{number:.17e}"


class _PostgreSQL(Dialect):
    def _loose(self, text: str, keys: Collection[str]) -> str:
        """What LOWER does beyond ASCII depends on the locale, so those letters are listed."""
        if capitals := _capitals(keys):
            text = f"TRANSLATE({text}, {self.text(''.join(capitals.values()))}, {self.text(''.join(capitals))})"
        return self.loosened.format(text)


class _MySQL(Dialect):
    def _literal(self, text: str) -> str:
        if not text.isprintable() or "\\" in text:
            return f"_utf8mb4 X'{text.encode().hex()}'"
        return self._in_quotes(text) if text.isascii() else f"_utf8mb4{self._in_quotes(text)}"

    def table(self, names: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        return "VALUES\n" + _listed(rows, "ROW")

    def with_options(self, select: str, n_steps: int, has_dates: bool) -> str:
        """A TIMESTAMP is read in the session's zone, so the query sets that."""
        hints = [f"SET_VAR(cte_max_recursion_depth = {n_steps + 1})"] * (n_steps >= 1000)
        hints += ["SET_VAR(time_zone = '+00:00')"] * has_dates
        return select.replace("SELECT", f"SELECT /*+ {' '.join(hints)} */", 1) if hints else select


class _TransactSQL(Dialect):
    def _in_quotes(self, text: str) -> str:
        return "N" + super()._in_quotes(text)

    def _joined(self, parts: Sequence[str]) -> str:
        return call("CONCAT", parts)

    def extreme(self, terms: Sequence[str], *, largest: bool) -> str:
        rows = ", ".join(f"({term})" for term in terms)
        return f"(SELECT {self.extremes[largest]}(figure) FROM (VALUES {rows}) AS figures (figure))"

    def table(self, names: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        return f"SELECT * FROM (VALUES\n{_listed(rows)}\n) AS listed ({', '.join(names)})"

    def with_options(self, select: str, n_steps: int, has_dates: bool) -> str:
        return select if n_steps < 100 else f"{select}\nOPTION (MAXRECURSION 0)"


class _BigQuery(Dialect):
    def can_name(self, name: str) -> bool:
        """Besides a few signs, it takes Unicode's letters, marks, numbers, connectors and dashes."""
        kinds = {unicodedata.category(sign) for sign in set(name).difference("&%=+:'<>#| ")}
        return super().can_name(name) and all(kind[0] in "LMN" or kind in ("Pc", "Pd") for kind in kinds)

    def _quoted(self, name: str) -> str:
        return f"`{_escaped(name)}`"

    def _literal(self, text: str) -> str:
        return f"'{_escaped(text)}'"

    def table(self, names: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        fields = ", ".join(f"{name} {'INT64' if name in WHOLE_FIELDS else 'FLOAT64'}" for name in names)
        return f"SELECT * FROM UNNEST(ARRAY<STRUCT<{fields}>>[\n{_listed(rows)}\n])"


# The columns of a listed table that hold whole numbers.
WHOLE_FIELDS = ("parent", "node", "next_test", "label")


def _capitals(keys: Collection[str]) -> dict[str, str]:
    """The capital of each letter beyond ASCII in these texts, where that is one letter."""
    letters = (sign for sign in sorted(set().union(*keys)) if not sign.isascii())
    return {sign: sign.upper() for sign in letters if sign.upper() != sign and sign.upper().lower() == sign}


def _without_blanks(character: str) -> str:
    formula = "{0}"
    for blank in BLANKS:
        formula = f"REPLACE({formula}, {repr(blank) if blank == ' ' else character.format(ord(blank))}, '')"
    return formula


def _escaped(text: str) -> str:
    return re.sub(r"[\x00-\x1f\\'`]", lambda found: f"\\x{ord(found[0]):02x}", text)


def _listed(rows: Sequence[Sequence[str]], prefix: str = "") -> str:
    return ",\n".join(f"  {prefix}({', '.join(row)})" for row in rows)


def indented(text: str) -> str:
    """Indent each line by two spaces."""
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


def whens(cases: Iterable[tuple[object, str]]) -> str:
    """Write the branches of a CASE, on as few lines as they need."""
    return filled([f"WHEN {value} THEN {result}" for value, result in cases], " ")


def chain(terms: Sequence[str], operator: str) -> str:
    """Terms with an operator between them, in brackets by hundreds."""
    while len(terms) > MOST_TERMS:
        terms = [f"({operator.join(terms[at : at + MOST_TERMS])})" for at in range(0, len(terms), MOST_TERMS)]
    return operator.join(terms)


def call(function: str, terms: Sequence[str]) -> str:
    """A function such as COALESCE, which may be applied to its own results, of any number of terms."""
    while len(terms) > 1:
        parts = (terms[at : at + MOST_TERMS] for at in range(0, len(terms), MOST_TERMS))
        terms = [f"{function}({', '.join(part)})" if len(part) > 1 else part[0] for part in parts]
    return terms[0]


_SQLITE_NUMBER = "WHEN {0} = CAST({0} AS NUMERIC) THEN CAST({0} AS REAL)"
# These two read any word as 0, and have no function that raises an error. One that quotes a bad argument stands in.
_SQLITE_STOP = "WHEN LOWER(TRIM({0})) NOT IN {1} THEN JSON_TYPE('0', {2} || {0})"
_MYSQL_STOP = "WHEN LOWER(TRIM(CAST({0} AS CHAR))) NOT IN {1} THEN LENGTH(UUID_TO_BIN(CONCAT({2}, {0})))"
_MYSQL_DATE = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {0}) / 1e6"
# SQLite's date functions keep only milliseconds, so the fraction of a second is read apart.
_SQLITE_FRACTION = "CAST(SUBSTR({0}, 20) AS REAL) * (SUBSTR({0}, 20, 1) = '.')"
_SQLITE_DATE = f"ROUND((JULIANDAY({{0}}) - 2440587.5) * 86400 - {_SQLITE_FRACTION})\n  + {_SQLITE_FRACTION}"
_SQLITE_CLOCK = "SUBSTR({0}, INSTR({0}, ':') + 1)"
# A BIT(1) is a byte, and not the digit.
_MYSQL_BIT = "WHEN HEX(CAST({0} AS BINARY)) IN ('00', '01') THEN ASCII(CAST({0} AS BINARY))"
_MYSQL_NUMBER = f"WHEN CAST({{0}} AS CHAR) REGEXP {_A_NUMBER}"
_MYSQL_BLANKS = f"_utf8mb4 X'{f'[{BLANKS}]'.encode().hex()}'"
_RE2_BLANKS = "".join(f"\\x{{{{{ord(blank):x}}}}}" for blank in BLANKS)
_ESCAPED_BLANKS = "".join(f"\\\\u{ord(blank):04x}" for blank in BLANKS)
_LARGEST = "{}" + repr(sys.float_info.max)

DIALECTS = {
    "sqlite": _SQLite(
        title="SQLite",
        double="REAL",
        as_number=f"CASE {_SQLITE_NUMBER}\n  {_SQLITE_STOP} END",
        spelt_number=f"CASE {_SQLITE_NUMBER} END",
        as_date=f"CASE WHEN TYPEOF({{0}}) = 'text' AND JULIANDAY({{0}}) IS NOT NULL\n"
        f"  THEN {_SQLITE_DATE}\n  {_SQLITE_STOP} END",
        as_clock=f"CASE WHEN {{0}} GLOB '*[0-9]:[0-9][0-9]*' THEN (ABS({{0}} + 0) * 3600 + {_SQLITE_CLOCK} * 60\n"
        f"  + SUBSTR({_SQLITE_CLOCK}, 4)) * (1.0 - 2 * ({{0}} LIKE '-%'))\n  ELSE {{1}} END",
        as_text="CAST({0} AS TEXT) COLLATE BINARY",
        as_spelling="{0}",
        loosened=f"LOWER(RTRIM({_without_blanks('CHAR({})')}, '.'))",
        is_text="TYPEOF({0}) = 'text'",
        character="CHAR({})",
        infinity="{}9e999",
        extremes=("MIN", "MAX"),
        fence="{} LIMIT -1 OFFSET 0",
        most_columns=2000,
        most_nesting=14,
    ),
    "duckdb": Dialect(
        title="DuckDB",
        double="DOUBLE",
        as_number="CASE WHEN LOWER(TRIM({0}::TEXT)) NOT IN {1} AND {0}::TEXT <> '-nan'\n  THEN {0}::DOUBLE END",
        spelt_number="TRY_CAST({0} AS DOUBLE)",
        # A moment without a zone is in UTC, whatever the session's is.
        as_date="CASE WHEN REGEXP_MATCHES({0}::TEXT, ':.*[-+Z]') THEN EPOCH_US({0}::TIMESTAMPTZ)\n"
        "  WHEN LOWER(TRIM({0}::TEXT)) NOT IN {1} THEN EPOCH_US({0}::TIMESTAMP) END / 1e6",
        as_clock="CASE WHEN REGEXP_MATCHES({0}::TEXT, ':|[0-9] +[a-z]') THEN EPOCH_US({0}::TEXT::INTERVAL) / 1e6\n"
        "  ELSE {1} END",
        loosened=f"LOWER(RTRIM(REGEXP_REPLACE({{0}}, '[{_RE2_BLANKS}]', '', 'g'), '.'))",
        as_text='CAST({0} AS VARCHAR) COLLATE "binary"',
        as_spelling="CAST({0} AS VARCHAR)",
        is_text="REGEXP_MATCHES(TYPEOF({0}), '^(VARCHAR|ENUM)')",
        float_mark="e0",
        # Each long list in round brackets would become a join.
        list_brackets=("[", "]"),
    ),
    "postgres": _PostgreSQL(
        title="PostgreSQL",
        double="FLOAT8",
        as_number="CASE WHEN LOWER(TRIM({0}::TEXT)) NOT IN {1} THEN {0}::FLOAT8 END",
        spelt_number=f"CASE WHEN {{0}}::TEXT ~ {_A_NUMBER} THEN {{0}}::TEXT::FLOAT8 END",
        as_date="EXTRACT(EPOCH FROM {0})::FLOAT8",
        as_clock="CASE WHEN {0}::TEXT ~ '[0-9]' THEN EXTRACT(EPOCH FROM {0}::TEXT::INTERVAL)::FLOAT8 END",
        as_text='({0})::TEXT COLLATE "C"',
        loosened=f"""LOWER(RTRIM(REGEXP_REPLACE({{0}} COLLATE "C", E'[{_ESCAPED_BLANKS}]', '', 'g'), '.'))""",
        first_of_month="(SUBSTR(TRIM({}), 1, 7) || '-01')::DATE",
        as_spelling="{0}::TEXT",
        is_text="JSONB_TYPEOF(TO_JSONB({0})) = 'string'",
        infinity="'{}Infinity'::FLOAT8",
        fence="{} OFFSET 0",
        ignores_case=False,
        longest_name=63,
        most_columns=1600,
    ),
    "mysql": _MySQL(
        title="MySQL",
        quotes="``",
        double="DOUBLE",
        as_number=f"CASE {_MYSQL_NUMBER} THEN CAST({{0}} AS DOUBLE)\n  {_MYSQL_BIT}\n  {_MYSQL_STOP} END",
        spelt_number=f"CASE {_MYSQL_NUMBER} THEN CAST(CAST({{0}} AS CHAR) AS DOUBLE)\n  {_MYSQL_BIT} END",
        as_date=f"COALESCE({_MYSQL_DATE},\n  CASE {_MYSQL_STOP} END)",
        as_clock="CASE WHEN CAST({0} AS CHAR) LIKE '%:%'\n"
        "  THEN TIMESTAMPDIFF(MICROSECOND, '2000-01-01', TIMESTAMP('2000-01-01', {0})) / 1e6 ELSE {1} END",
        loosened=f"LOWER(TRIM(TRAILING '.' FROM REGEXP_REPLACE({{0}}, {_MYSQL_BLANKS}, '')))",
        first_of_month="CONCAT(LEFT(TRIM({}), 7), '-01')",
        as_text="CONVERT({0} USING utf8mb4) COLLATE utf8mb4_0900_bin",
        as_spelling="CONVERT({0} USING utf8mb4)",
        is_text="CHARSET({0}) <> 'binary'",
        infinity=_LARGEST,
        float_mark="e0",
        fence="{} LIMIT 18446744073709551615",
        longest_name=64,
        most_columns=1000,
    ),
    "tsql": _TransactSQL(
        title="SQL Server",
        quotes="[]",
        double="FLOAT",
        as_number="CASE WHEN LOWER(LTRIM({0})) NOT IN {1} THEN CAST({0} AS FLOAT) END",
        spelt_number="CASE WHEN LTRIM({0}) <> '' THEN TRY_CAST({0} AS FLOAT) END",
        as_date="CASE WHEN LOWER(LTRIM({0})) NOT IN {1}\n"
        "  THEN DATEDIFF_BIG(MICROSECOND, '19700101', CAST({0} AS DATETIMEOFFSET)) / 1e6 END",
        # Every collation ignores trailing spaces, so a mark is put after them.
        as_text="(CAST({0} AS NVARCHAR(MAX)) + N'|') COLLATE Latin1_General_100_BIN2",
        text_end="|",
        as_clock="CASE WHEN LTRIM({0}) LIKE '%:%'\n"
        "  THEN DATEDIFF_BIG(MICROSECOND, '00:00', CAST(LTRIM({0}) AS TIME)) / 1e6\n"
        "  ELSE CAST(NULLIF(LTRIM({0}), '') AS FLOAT) END",
        as_spelling="CAST({0} AS NVARCHAR(MAX)) COLLATE Latin1_General_100_BIN2",
        trimmed="LTRIM(RTRIM({}))",
        # Before 2022 it trims only spaces, so periods are turned into those and back.
        loosened=f"LOWER(REPLACE(RTRIM(REPLACE({_without_blanks('NCHAR({})')}, '.', ' ')), ' ', '.'))",
        first_of_month="CONCAT(LEFT(LTRIM({}), 7), '-01')",
        in_order="",
        is_text="CAST(SQL_VARIANT_PROPERTY({0}, 'BaseType') AS SYSNAME) LIKE '%char'",
        character="NCHAR({})",
        infinity=_LARGEST,
        float_mark="e0",
        has_booleans=False,
        extremes=("MIN", "MAX"),
        row_number="ROW_NUMBER() OVER (ORDER BY (SELECT NULL))",
        recursive="WITH",
        longest_name=128,
        most_columns=1024,
        # CASE nests ten deep, and a test with surrogates takes two.
        most_nesting=8,
    ),
    "bigquery": _BigQuery(
        title="BigQuery",
        double="FLOAT64",
        as_number="CASE WHEN LOWER(TRIM(CAST({0} AS STRING))) NOT IN {1} THEN CAST({0} AS FLOAT64) END",
        spelt_number="SAFE_CAST(CAST({0} AS STRING) AS FLOAT64)",
        as_date="CASE WHEN LOWER(TRIM(CAST({0} AS STRING))) NOT IN {1}\n"
        "  THEN UNIX_MICROS(CAST({0} AS TIMESTAMP)) / 1e6 END",
        as_clock="CASE WHEN CAST({0} AS STRING) LIKE '%:%'\n"
        "  THEN TIME_DIFF(CAST(CAST({0} AS STRING) AS TIME), TIME '00:00:00', MICROSECOND) / 1e6\n"
        "  ELSE CAST(NULLIF(TRIM(CAST({0} AS STRING)), '') AS FLOAT64) END",
        loosened=f"LOWER(RTRIM(REGEXP_REPLACE(COLLATE({{0}}, ''), r'[{_RE2_BLANKS}]', ''), '.'))",
        in_order="",
        as_text="COLLATE(CAST({0} AS STRING), '')",
        as_spelling="CAST({0} AS STRING)",
        is_text="STARTS_WITH(TO_JSON_STRING({0}), '\"')",
        infinity="CAST('{}inf' AS FLOAT64)",
        names_in_heading=False,
        longest_name=300,
        most_steps=499,
        most_characters=1_024_000,
    ),
}
