"""Settling each column's kind, and the rule by which its cells are read."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from treewright.data.habits import HABIT_CHOICES, USUAL_CENTURY
from treewright.data.readers.categories import commonest_spellings, natural_order
from treewright.data.readers.converting import TRUTHS, ColumnRule
from treewright.data.readers.grid import Choice, ChunkedColumn
from treewright.data.readers.options import Job
from treewright.data.readers.quantities import FIRST_FAR_YEAR, Look
from treewright.data.readers.shapes import CURRENCY, UNKNOWN_VALUES, UNKNOWN_WORDS, is_word
from treewright.data.schema import SECONDS_IN, Column
from treewright.errors import TreewrightError, listing

WORDS_TO_JUDGE_BY = 200
# Words among numbers are mistakes if they are this rare, or if they are few and the numbers are many.
MOST_STRAY_SHARE = 0.05
MOST_STRAY_WORDS = 3
MOST_GRADES = 10
# Countries that write these before a sum use a decimal point.
_POINT_CURRENCIES = frozenset({"$", "US$", "£", "¥"})
# Beside these, NA is North America or Namibia.
_PLACES = frozenset({"EU", "US", "ZA", "EMEA", "APAC", "LATAM"})
_ORDERS = frozenset(HABIT_CHOICES["date_order"])

Test = Callable[[Look], Any]
# For each kind of quantity: what it is called, and which looks fit it.
QUANTITIES: dict[str, tuple[str, Test]] = {
    "date": ("a date", lambda look: look.has("date") and look.traits & {"dmy", "mdy"}),
    "month": ("a month such as 2024-01", lambda look: look.traits & {"month", "date"} and look.traits & _ORDERS),
    "time": ("a time such as 09:30", lambda look: look.has("time", "in a day")),
    "number": ("a number", lambda look: look.has("number")),
    "duration": ("a duration such as 1:30:00 or 90 min", lambda look: look.has("clock") or look.unit in SECONDS_IN),
}


@dataclass
class Survey:
    """One column and what is known of it. ``given`` is its kind as the model, the user or the file says."""

    name: str
    column: ChunkedColumn
    given: str | Column | None
    place: Callable[[int], str]
    job: Job

    @cached_property
    def sample(self) -> list[str]:
        """Its first distinct words."""
        return self.column.distinct(most=WORDS_TO_JUDGE_BY)

    @cached_property
    def given_kind(self) -> str | None:
        """The kind to read it as, if that is not to be guessed. A model matches its categories by itself."""
        if not isinstance(self.given, Column):
            return self.given
        if self.given.kind == "category" or self.given.name in self.job.unused:
            return "text"
        return self.given.written_kind

    def count_looks(self) -> None:
        """Make the one pass that a column of quantities needs. It can run on any thread."""
        is_open = self.given_kind is None and any(not is_word(word) for word in set(self.sample) - UNKNOWN_VALUES)
        self.looks = self.column.look_counts() if is_open or self.given_kind in QUANTITIES else Counter()

    def count(self, test: Test) -> int:
        """Count the rows whose look passes a test."""
        return sum(count for look, count in self.looks.items() if test(look))

    def has(self, *traits: str) -> bool:
        """Whether some cell has all of these traits."""
        return any(look.has(*traits) for look in self.looks)

    def distinct(self, test: Test, most: int | None = None) -> list[str]:
        """The first distinct words whose look passes a test."""
        return self.column.distinct(lambda cells: cells.looking(test), most) if self.count(test) else []

    def among(self, words: frozenset[str]) -> list[str]:
        """Those of these words that the column holds."""
        if len(self.sample) < WORDS_TO_JUDGE_BY:
            return sorted(words.intersection(self.sample))
        return sorted(self.column.distinct(lambda cells: cells.among(words)))

    def note(self, decision: str) -> None:
        """Record a decision about this column."""
        self.job.note(decision, self.name)

    def example(self, choice: Choice) -> tuple[str, str]:
        """The first of the chosen words, and a phrase that says where it is."""
        is_chosen = self.column.rows_of(choice)
        row, n_rows = int(is_chosen.argmax()), int(is_chosen.sum())
        word, count = self.column.cell(row)[:60], f" (the first of {n_rows:,} such rows)" if n_rows > 1 else ""
        return word, f"{self.place(row)}: column {self.name!r} holds {word!r}{count}"

    def mistake(self, choice: Choice, problem: str) -> TreewrightError:
        """An error at the first row that holds one of the chosen words."""
        word, where = self.example(choice)
        problem = problem.replace("<missing>", self.job.options.spell("missing", word))
        return TreewrightError(f"{self.job.source}, {where}, {problem}")

    def refuse(self, test: Test, problem: str) -> None:
        """Raise an error if any look passes a test."""
        if self.count(test):
            raise self.mistake(lambda cells: cells.looking(test), problem)


def decide(surveys: list[Survey], job: Job) -> list[ColumnRule]:
    """Settle each column's rule. What one leaves open, such as the decimal mark, the others may settle."""
    kinds = [survey.given_kind or _guessed_kind(survey) for survey in surveys]
    shown = [_habits(survey) if kind in QUANTITIES else set() for survey, kind in zip(surveys, kinds, strict=True)]
    in_file, rules = job.used.union(*shown), []
    for survey, kind, own in zip(surveys, kinds, shown, strict=True):
        if kind in QUANTITIES:
            try:
                rules.append(_quantity_rule(survey, kind, own, in_file))
            except TreewrightError:
                # Nothing in a column that a model does not use should stop the reading.
                if survey.given or not job.expected or survey.name in job.options.wanted:
                    raise
                rules.append(ColumnRule("text"))
        elif kind == "boolean":
            wrong = [word for word in survey.column.distinct() if word.lower() not in TRUTHS]
            if wrong := [word for word in wrong if word not in UNKNOWN_VALUES]:
                raise survey.mistake(lambda cells, wrong=wrong: cells.among(wrong), _not_a(survey, "true or false"))  # type: ignore[misc]
            rules.append(ColumnRule(kind))
        else:
            rules.append(
                ColumnRule(kind) if kind == "text" else _category_rule(survey, kind, in_file, survey is surveys[-1])
            )
        job.used |= own
    for habit in ("decimal", "date_order"):
        if said := getattr(job.options, habit):
            job.used = job.used - set(HABIT_CHOICES[habit]) | {said}
    return rules


def _guessed_kind(survey: Survey) -> str:
    known = set(survey.sample) - UNKNOWN_VALUES
    if survey.job.expected and survey.name not in survey.job.options.wanted:
        # The model does not know this column, but it may hold weights.
        is_plain = survey.has("number") and not any(
            look.unit or look.traits & {"padded", "long"} for look in survey.looks
        )
        return "number" if is_plain else "text"
    if not known:
        return "category" if any(map(str.isalpha, set(survey.sample) - UNKNOWN_WORDS - {"NA"})) else "number"
    if all(word.lower() in ("true", "false") for word in known):
        return "boolean"
    units = {look.unit for look in survey.looks if look.has("number") and not look.has("zero")}
    is_duration = survey.has("duration") or (survey.has("clock") and bool(units)) or len(units & SECONDS_IN.keys()) > 1
    is_duration |= bool(survey.count(lambda look: look.has("time", "clock") and not look.has("in a day")))
    is_possible = {
        "date": survey.has("date"),
        # 2011-12 beside 2012-13 is a season.
        "month": survey.has("month") and not survey.count(lambda look: look.has("month") and not look.has("dmy")),
        "time": survey.has("time") and not is_duration,
        "duration": is_duration,
        "number": survey.has("number"),
    }
    for kind in filter(is_possible.get, is_possible):
        if kind == "number" and (_are_codes(survey) or (len(units) > 1 and _are_terms(survey))):
            break
        if _is_of_kind(survey, kind):
            return kind
    return "category"


def _is_of_kind(survey: Survey, kind: str) -> bool:
    """Whether the column is of this kind, if need be with some mistakes. Grades such as 1, 2, 3+ are not."""
    fits, options = QUANTITIES[kind][1], survey.job.options

    def is_stray(look: Look) -> bool:
        return not fits(look) and not look.has("unknown")

    n_fitting, n_stray = survey.count(fits), survey.count(is_stray)
    none = survey.among(frozenset({"none", "None", "NONE"})) if survey.has("unknown") else []
    if not n_stray and not none:
        return True
    is_varied = len(survey.distinct(fits, MOST_GRADES + 1)) > MOST_GRADES
    if none and not is_varied:
        survey.note(
            f"taken as categories, of which {none[0]!r} is one. {options.spell('missing', none[0])} makes it unknown."
        )
        return False
    has_few_strays = len(survey.distinct(is_stray, MOST_STRAY_WORDS + 1)) <= MOST_STRAY_WORDS
    if n_stray > n_fitting and not (is_varied and has_few_strays):
        return False
    is_rare = n_stray <= MOST_STRAY_SHARE * (n_fitting + n_stray)
    if n_stray <= (n_fitting > 2) or (is_varied and (is_rare or has_few_strays)):
        return True
    _, where = survey.example(lambda cells: cells.looking(is_stray))
    override = options.spell_kind(survey.name, kind)
    survey.job.note(f"{where}, so it is taken as categories, though others are {kind}s. {override} says otherwise.")
    return False


def _are_terms(survey: Survey) -> bool:
    """A few values such as "6 months" and "1 year" are the names of categories."""
    return survey.has("named unit") and len(survey.sample) <= MOST_GRADES


def _are_codes(survey: Survey) -> bool:
    """Whole numbers with leading zeros are codes, unless they are only padded: amounts, which start from zero."""
    if survey.count(lambda look: look.has("number") and not look.has("digits")):
        return False
    if not survey.has("padded"):
        long = survey.distinct(lambda look: look.has("long"))
        return len(set(map(float, long))) < len(long)
    digits = survey.distinct(lambda look: look.has("digits"))
    values = {word.lstrip("0") for word in digits}
    are_codes = len(values) < len(digits) or "" not in values
    taken, other = ("codes", "number") if are_codes else ("numbers", "category")
    override = survey.job.options.spell_kind("NAME", other)
    survey.note(f"values with leading zeros are taken as {taken}. {override} says otherwise.")
    return are_codes


def _proof(look: Look, ways: tuple[str, str]) -> str | None:
    """Which of two ways of reading a cell is the only one that gives a value."""
    return None if look.has(ways[0]) == look.has(ways[1]) else ways[look.has(ways[1])]


def _habits(survey: Survey) -> set[str]:
    """What a column of quantities proves about how the file writes decimals, dates and unknowns."""
    proofs = {way for look in survey.looks for ways in ((".", ","), ("dmy", "mdy")) if (way := _proof(look, ways))}
    return proofs.union(survey.among(frozenset({"NA"})) if survey.has("unknown") else ())


def _not_a(survey: Survey, what: str) -> str:
    """The end of the message about a cell that is not of its column's kind."""
    job = survey.job
    like = "as it was when the model was fitted" if job.expected else "like the others"
    other = f", or take the column as categories with {job.options.spell_kind(survey.name, 'category')}"
    return f"which is not {what} {like}. Correct it, or make it unknown with <missing>{'' if job.expected else other}."


def _quantity_rule(survey: Survey, kind: str, own: set[str], in_file: set[str]) -> ColumnRule:
    """Settle the marks, the order and the unit, and refuse any cell that they do not fit."""
    (what, fits), rule, advice = QUANTITIES[kind], ColumnRule(kind), ""
    if kind in ("date", "month"):
        rule = replace(rule, date_order=_date_order(survey, own, in_file))
        rule = replace(rule, century=_century(survey, rule.date_order))
        fits = lambda look: look.has(rule.date_order) and look.traits & {"date", kind}  # noqa: E731
        advice = " If it is a spreadsheet's day number, format the column as dates and save it again." * survey.has(
            "digits"
        )
    elif survey.has("number"):
        rule = replace(rule, decimal=_decimal_mark(survey, own, in_file))
        what += f" (with {rule.decimal!r} for decimals)" * (kind == "number")
    survey.refuse(
        lambda look: (
            not look.has("unknown") and (not fits(look) or (look.has("number") and not look.has(rule.decimal)))
        ),
        _not_a(survey, what) + advice,
    )
    return _with_unit(survey, rule) if kind == "number" else rule


def _decimal_mark(survey: Survey, own: set[str], in_file: set[str]) -> str:
    job, marks = survey.job, own & {".", ","}
    if job.options.decimal:
        return job.options.decimal
    if len(marks) == 2:
        return max(".,", key=lambda mark: survey.count(lambda look: _proof(look, (".", ",")) == mark))
    is_guessed = not marks and survey.has("number", "doubtful")
    if is_guessed:
        marks = in_file & {".", ","} or job.as_in_training("decimal")
        # Where commas separate the cells, they seldom mark decimals too.
        if any(look.unit in _POINT_CURRENCIES for look in survey.looks) or job.layout in (
            "commas",
            "spaces",
            "one column",
        ):
            marks = marks or {"."}
        if len(marks) != 1:
            survey.refuse(
                lambda look: look.has("doubtful"),
                "whose mark may be for decimals or for thousands. Name the decimal mark, with "
                f"{job.options.spell('decimal', '.')} or {job.options.spell('decimal', ',')}.",
            )
    mark = next(iter(marks), ".")
    if mark == "," or is_guessed or survey.has("comma"):
        other = "." if mark == "," else ","
        survey.note(
            f"the decimal mark is taken to be {mark!r}, so 1{mark}500 is one and a half, and 1{other}500 is fifteen "
            f"hundred. {job.options.spell('decimal', other)} says otherwise."
        )
    return mark


def _with_unit(survey: Survey, rule: ColumnRule) -> ColumnRule:
    """A column has one unit, and for a model it is the one that the model was fitted on."""
    job, spell = survey.job, survey.job.options.spell
    signed = [look.unit for look in survey.looks if look.unit and not look.has("zero")]
    unit = next(iter(signed or [look.unit for look in survey.looks if look.unit]), "")

    def is_other(than: str, may_lack: bool) -> Test:
        return lambda look: (
            look.has("number") and not look.has("zero") and look.unit != than and (look.unit or not may_lack)
        )

    if signed:
        # A sum of money may lack its sign. But 0.5 beside 50%, or 2 beside 2 kg, may be in another unit.
        survey.refuse(
            is_other(unit, may_lack=bool(re.fullmatch(CURRENCY, unit))),
            f"but others are in {unit!r}. Write all in one unit, or use "
            f"{job.options.spell_kind(survey.name, 'category')}.",
        )
    fitted = survey.given.unit if isinstance(survey.given, Column) and job.trained_on.has_units else None
    if fitted:
        survey.refuse(is_other(fitted, may_lack=True), f"but the model was fitted on {fitted!r}. Convert the column.")
    percent = job.options.percent
    choices = f"{spell('percent', 'points')} if 12 stands for 12%, or {spell('percent', 'fraction')} if 0.12 does."
    if fitted == "%" and not signed:
        if percent is None and not survey.has("large"):
            survey.refuse(is_other("%", may_lack=False), f"but the model was fitted on percentages. Use {choices}")
        return replace(rule, unit="%", power=2 * (percent == "fraction"))
    if unit == "%" and fitted != "%":
        if fitted == "" and percent is None:
            survey.refuse(is_other("", may_lack=True), f"but the model was fitted on plain numbers. Use {choices}")
        if percent == "fraction":
            return replace(rule, power=-2)
        if percent is None:
            survey.note(f"12% is taken as 12. With {spell('percent', 'fraction')} it is 0.12.")
    return replace(rule, unit=unit)


def _date_order(survey: Survey, own: set[str], in_file: set[str]) -> str:
    job, orders = survey.job, own & {"dmy", "mdy"}
    if job.options.date_order or job.as_in_training("date_order") == {"ymd"} or not survey.has("open order"):
        return job.options.date_order or "ymd"
    if len(orders) == 2:
        return max(sorted(orders), key=lambda order: survey.count(lambda look: look.has(order)))
    orders = orders or in_file & {"dmy", "mdy"} or job.as_in_training("date_order")
    if len(orders) != 1:
        choices = " or ".join(job.options.spell("date_order", order) for order in ("dmy", "mdy"))
        survey.refuse(
            lambda look: look.has("date", "doubtful"), f"which may have the day or the month first. Use {choices}."
        )
        return "dmy"
    order = orders.pop()
    part = "day" if order == "dmy" else "month"
    survey.note(f"dates are taken to have the {part} first. {job.options.spell('date_order', 'ORDER')} says otherwise.")
    return order


def _century(survey: Survey, order: str) -> int:
    options = survey.job.options
    if options.century is None and survey.has("short year"):
        survey.refuse(
            lambda look: look.has(f"far year {order}"),
            "whose year may be in the 1900s or the 2000s. Give the first of the hundred years in which such dates lie, "
            f"as in {options.spell('century', 1930)} for 1930 to 2029.",
        )
        last = 2000 + FIRST_FAR_YEAR - 1
        survey.note(
            f"two-digit years are taken to lie from {USUAL_CENTURY} to {last}. "
            f"{options.spell('century', 'YEAR')} says otherwise."
        )
    return options.century or USUAL_CENTURY


def _category_rule(survey: Survey, kind: str, in_file: set[str], is_last: bool) -> ColumnRule:
    """NA is unknown in every column of a file that writes unknown quantities so, and otherwise in none."""
    job, order = survey.job, survey.job.order_of(survey.name)
    words = survey.sample if len(survey.sample) < WORDS_TO_JUDGE_BY else survey.column.distinct()
    unknown = UNKNOWN_WORDS.union(["NA"] * ("NA" in in_file and _PLACES.isdisjoint(words))).difference(order)
    if found := sorted(unknown.intersection(words) - {"", "?"}):
        survey.note(f"{listing(found)} is taken as unknown. {job.options.spell_kind('NAME', 'text')} keeps it.")
    words = [word for word in words if word not in unknown]
    if "NA" in words and not order:
        survey.note(f"'NA' is taken as a category. {job.options.spell('missing', 'NA')} makes it unknown.")
    spellings = commonest_spellings(words, survey.column, order, survey.name, job)
    # As C4.5 allows, some of the UCI repository's files end every row with a period.
    if is_last and job.rows_may_end_in_periods and words and all(word[1:].endswith(".") for word in words):
        survey.note("dropped the period that ends each row.")
        spellings = {word: spellings.get(word, word)[:-1] for word in words}
    spellings = {word: "" if level in unknown else level for word, level in spellings.items()}
    rule = ColumnRule("text", spellings=spellings | dict.fromkeys(unknown, ""))
    return _ordered(survey, rule, {word: spellings.get(word, word) for word in words}) if kind == "ordered" else rule


def _ordered(survey: Survey, rule: ColumnRule, levels: Mapping[str, str]) -> ColumnRule:
    options, found = survey.job.options, [level for level in dict.fromkeys(levels.values()) if level]
    order = survey.job.order_of(survey.name) or natural_order(found)
    if order is None:
        raise TreewrightError(
            f"{survey.job.source}: the categories of column {survey.name!r} have no evident order. List them from "
            f"lowest to highest, as in {options.spell_order(survey.name, sorted(found)[:8])}."
        )
    if unlisted := set(found).difference(order):
        raise survey.mistake(
            lambda cells: cells.among([word for word, level in levels.items() if level in unlisted]),
            f"which is not in {options.spell_order(survey.name, order)}. Add it there, or "
            "make it unknown with <missing>.",
        )
    return replace(rule, kind="ordered", levels=order)
