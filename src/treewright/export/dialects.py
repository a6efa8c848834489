"""What differs among SQL dialects: how to write a name, a text and a number, how to read a value, and the limits."""

import math
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from treewright.errors import TreewrightError
from treewright.show.conditions import printable

# SQLite takes 127 arguments to a function, and it and DuckDB take expressions 1,000 deep.
MOST_TERMS = 100
_A_NUMBER = "'^ *[-+]?[0-9]*[.]?[0-9]+([eE][-+]?[0-9]+)? *$'"


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """The fields from ``as_number`` to ``is_text`` are formulas in which ``{0}`` is a column of any type.

    ``as_number`` and ``as_date`` give a 64-bit float, or NULL for an unknown, and fail on a word as ``predict`` does.
    ``spelt_number`` gives NULL there. ``as_text`` compares exactly, once ``text_end`` is added to the other side.
    ``fence`` keeps the planner from copying a stage's formulas into each place that uses them.
    """

    title: str
    quotes: str = '""'
    double: str
    as_number: str
    spelt_number: str
    as_date: str
    as_text: str
    as_spelling: str
    is_text: str
    text_end: str = ""
    character: str = "CHR({})"
    infinity: str = "CAST('{}Infinity' AS DOUBLE)"
    float_mark: str = ""
    has_booleans: bool = True
    list_brackets: tuple[str, str] = ("(", ")")
    extremes: tuple[str, str] = ("LEAST", "GREATEST")
    fence: str = "{}"
    row_number: str = "ROW_NUMBER() OVER ()"
    recursive: str = "WITH RECURSIVE"
    names_in_heading: bool = True
    ignores_case: bool = True
    longest_name: int = 10_000
    not_in_names: str = ""
    most_columns: int = 10_000
    most_nesting: int = 20
    most_steps: float = math.inf
    most_characters: float = math.inf

    def name(self, name: str) -> str:
        if not name or printable(name) != name:
            raise TreewrightError(f"The name {name!r} cannot be written safely in SQL. Give it another, by columns=.")
        return self._quoted(name)

    def _quoted(self, name: str) -> str:
        return self.quotes[0] + name.replace(self.quotes[1], 2 * self.quotes[1]) + self.quotes[1]

    def can_name(self, name: str) -> bool:
        """Whether a column of a query can have this name."""
        is_legal = name.isprintable() and name == name.strip() and not set(name).intersection(self.not_in_names)
        return is_legal and 0 < len(name.encode()) <= self.longest_name

    def folded(self, name: str) -> str:
        """What the database sees of a name."""
        short = name.encode(errors="replace")[: self.longest_name].decode(errors="ignore")
        return short.lower() if self.ignores_case else short

    def text(self, text: str) -> str:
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

    def number(self, number: float) -> str:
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
        return str(truth).upper() if self.has_booleans else str(int(truth))

    def as_double(self, formula: str) -> str:
        return f"CAST({formula} AS {self.double})"

    def extreme(self, terms: Sequence[str], *, largest: bool) -> str:
        return call(self.extremes[largest], terms)

    def table(self, names: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        """A query that gives these rows, in a stage whose columns are named."""
        return "VALUES\n" + _listed(rows)

    def with_steps(self, select: str, n_steps: int) -> str:
        """The last part of a query that recurses so many times."""
        return select


class _SQLite(Dialect):
    def threshold(self, number: float) -> str:
        """SQLite can misread a decimal that is tiny, or nearly midway between two floats, by one in the last place."""
        if 0 < abs(number) < 1e-200:
            return f"({self.threshold(number * 2.0**500)} / {2.0**500:.17e})"
        is_near = (
            math.isinf(number) or abs(Fraction(repr(number)) - Fraction(number)) / Fraction(math.ulp(number)) < 0.495
        )
        return self.number(number) if is_near else f"{number:.17e}"


class _MySQL(Dialect):
    def _literal(self, text: str) -> str:
        if not text.isprintable() or "\\" in text:
            return f"_utf8mb4 X'{text.encode().hex()}'"
        return self._in_quotes(text) if text.isascii() else f"_utf8mb4{self._in_quotes(text)}"

    def table(self, names: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        return "VALUES\n" + _listed(rows, "ROW")

    def with_steps(self, select: str, n_steps: int) -> str:
        hint = f"SELECT /*+ SET_VAR(cte_max_recursion_depth = {n_steps + 1}) */"
        return select if n_steps < 1000 else select.replace("SELECT", hint, 1)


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

    def with_steps(self, select: str, n_steps: int) -> str:
        return select if n_steps < 100 else f"{select}\nOPTION (MAXRECURSION 0)"


class _BigQuery(Dialect):
    def _quoted(self, name: str) -> str:
        return f"`{_escaped(name)}`"

    def _literal(self, text: str) -> str:
        return f"'{_escaped(text)}'"

    def table(self, names: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        fields = ", ".join(f"{name} {'INT64' if name in WHOLE_FIELDS else 'FLOAT64'}" for name in names)
        return f"SELECT * FROM UNNEST(ARRAY<STRUCT<{fields}>>[\n{_listed(rows)}\n])"


# The columns of a listed table that hold whole numbers.
WHOLE_FIELDS = ("parent", "node", "next_test", "label")


def _escaped(text: str) -> str:
    return re.sub(r"[\x00-\x1f\\'`]", lambda found: f"\\x{ord(found[0]):02x}", text)


def _listed(rows: Sequence[Sequence[str]], prefix: str = "") -> str:
    return ",\n".join(f"  {prefix}({', '.join(row)})" for row in rows)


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
# These two read any word as 0, and have no function that raises an error. A JSON function stands in for one.
_SQLITE_STOP = "WHEN TRIM({0}) <> '' THEN JSON_TYPE('0', 'cannot read ' || {0})"
_MYSQL_STOP = "WHEN TRIM({0}) <> '' THEN JSON_LENGTH(CONCAT('cannot read ', {0}))"
_MYSQL_DATE = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {0}) / 1e6"
# SQLite's date functions keep only milliseconds, so the fraction of a second is read apart.
_SQLITE_FRACTION = "CAST(SUBSTR({0}, 20) AS REAL) * (SUBSTR({0}, 20, 1) = '.')"
_SQLITE_DATE = f"ROUND((JULIANDAY({{0}}) - 2440587.5) * 86400 - {_SQLITE_FRACTION})\n  + {_SQLITE_FRACTION}"
_LARGEST = "{}" + repr(sys.float_info.max)

DIALECTS = {
    "sqlite": _SQLite(
        title="SQLite",
        double="REAL",
        as_number=f"CASE {_SQLITE_NUMBER}\n  {_SQLITE_STOP} END",
        spelt_number=f"CASE {_SQLITE_NUMBER} END",
        as_date=f"CASE WHEN TYPEOF({{0}}) = 'text' AND JULIANDAY({{0}}) IS NOT NULL\n"
        f"  THEN {_SQLITE_DATE}\n  {_SQLITE_STOP} END",
        as_text="CAST({0} AS TEXT) COLLATE BINARY",
        as_spelling="{0}",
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
        as_number="CASE WHEN TRIM({0}::TEXT) NOT IN ['', 'nan', '-nan'] THEN {0}::DOUBLE END",
        spelt_number="TRY_CAST({0} AS DOUBLE)",
        # A moment without a zone is in UTC, whatever the session's is.
        as_date="CASE WHEN REGEXP_MATCHES({0}::TEXT, ':.*[-+Z]') THEN EPOCH_US({0}::TIMESTAMPTZ)\n"
        "  WHEN TRIM({0}::TEXT) <> '' THEN EPOCH_US({0}::TIMESTAMP) END / 1e6",
        as_text='CAST({0} AS VARCHAR) COLLATE "binary"',
        as_spelling="CAST({0} AS VARCHAR)",
        is_text="REGEXP_MATCHES(TYPEOF({0}), '^(VARCHAR|ENUM)')",
        float_mark="e0",
        # Each long list in round brackets would become a join.
        list_brackets=("[", "]"),
    ),
    "postgres": Dialect(
        title="PostgreSQL",
        double="FLOAT8",
        as_number="CASE WHEN TRIM({0}::TEXT) NOT IN ('', 'NaN') THEN {0}::FLOAT8 END",
        spelt_number=f"CASE WHEN {{0}}::TEXT ~ {_A_NUMBER} THEN {{0}}::TEXT::FLOAT8 END",
        as_date="EXTRACT(EPOCH FROM {0})::FLOAT8",
        as_text='{0}::TEXT COLLATE "C"',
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
        as_number=f"CASE WHEN CAST({{0}} AS CHAR) REGEXP {_A_NUMBER} THEN CAST({{0}} AS DOUBLE)\n  {_MYSQL_STOP} END",
        spelt_number=f"CASE WHEN CAST({{0}} AS CHAR) REGEXP {_A_NUMBER} THEN CAST(CAST({{0}} AS CHAR) AS DOUBLE) END",
        as_date=f"COALESCE({_MYSQL_DATE},\n  CASE {_MYSQL_STOP} END)",
        as_text="CONVERT({0} USING utf8mb4) COLLATE utf8mb4_0900_bin",
        as_spelling="CAST({0} AS CHAR)",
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
        as_number="CASE WHEN LTRIM({0}) <> '' THEN CAST({0} AS FLOAT) END",
        spelt_number="CASE WHEN LTRIM({0}) <> '' THEN TRY_CAST({0} AS FLOAT) END",
        as_date="CASE WHEN LTRIM({0}) <> ''\n"
        "  THEN DATEDIFF_BIG(MICROSECOND, '19700101', CAST({0} AS DATETIMEOFFSET)) / 1e6 END",
        # Every collation ignores trailing spaces, so a mark is put after them.
        as_text="(CAST({0} AS NVARCHAR(MAX)) + N'|') COLLATE Latin1_General_100_BIN2",
        text_end="|",
        as_spelling="{0}",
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
        as_number="CASE WHEN LOWER(TRIM(CAST({0} AS STRING))) NOT IN ('', 'nan') THEN CAST({0} AS FLOAT64) END",
        spelt_number="SAFE_CAST(CAST({0} AS STRING) AS FLOAT64)",
        as_date="CASE WHEN TRIM(CAST({0} AS STRING)) <> '' THEN UNIX_MICROS(CAST({0} AS TIMESTAMP)) / 1e6 END",
        as_text="COLLATE(CAST({0} AS STRING), '')",
        as_spelling="CAST({0} AS STRING)",
        is_text="STARTS_WITH(TO_JSON_STRING({0}), '\"')",
        infinity="CAST('{}inf' AS FLOAT64)",
        names_in_heading=False,
        longest_name=300,
        not_in_names='!"$()*,./;?@[\\]^`{}~',
        most_steps=499,
        most_characters=1_024_000,
    ),
}
