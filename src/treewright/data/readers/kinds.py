"""Settling each column's kind, and the rule by which its cells are read."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from itertools import islice

import numpy as np

from treewright.data.habits import HABIT_CHOICES
from treewright.data.readers import dates, unknowns
from treewright.data.readers.cells import WORDS_TO_JUDGE_BY, Cells
from treewright.data.readers.converting import Rule
from treewright.data.readers.numbers import as_number
from treewright.data.readers.options import Job
from treewright.data.schema import Column
from treewright.data.spelling import folded, matcher
from treewright.errors import listing
from treewright.runtime import Array

# Words among numbers are mistakes if they are this rare, or if they are few and the numbers are many.
MOST_STRAY_SHARE = 0.05
MOST_STRAY_WORDS = 3
MOST_GRADES = 10
# Identifiers with more digits than this can be too long for 64 bits to keep apart.
MOST_EXACT_DIGITS = 15
PADDED = re.compile(r"0\d+")
_ABBREVIATION = re.compile(r"[A-Z]{2,5}")


def declared_kinds(names: Collection[str], job: Job) -> dict[str, str | Column]:
    """What the model or the user says of each column, by its name in the file."""
    match, exact = matcher(names), set(names)
    # A name that matches exactly comes last, and so wins.
    said: list[tuple[str, str | Column]] = [(str(name), kind) for name, kind in job.options.kinds.items()]
    said += [(column.name, column) for column in sorted(job.expected, key=lambda column: column.name in exact)]
    return {name: kind for given, kind in said if (name := match(given)) is not None}


def decide(columns: list[Cells], declared: dict[str, str | Column], job: Job) -> list[Rule]:
    """What one column leaves open, such as the decimal mark, the file's other columns may settle."""
    given = [declared.get(cells.name) for cells in columns]
    kinds = [
        kind.kind if isinstance(kind, Column) else kind or guessed_kind(cells)
        for cells, kind in zip(columns, given, strict=True)
    ]
    shown = [_habits(cells, kind) for cells, kind in zip(columns, kinds, strict=True)]
    in_file = set().union(*shown)
    rules = []
    for cells, kind, source, own in zip(columns, kinds, given, shown, strict=True):
        rule = Rule(kind, cells.not_values)
        if kind == "number":
            rule = replace(rule, decimal=_decimal_mark(cells, own, in_file))
        elif kind == "date":
            rule = replace(rule, date_order=_date_order(cells, own, in_file))
        elif kind == "text":
            rule = replace(rule, unknown=frozenset({"", *job.options.missing}))
        elif kind == "category" and isinstance(source, Column):
            levels = [level for level in source.levels if isinstance(level, str)]
            unknown = (unknowns.AMONG_WORDS | {"NA"}) - set(levels) | frozenset(job.options.missing)
            rule = _with_spellings(cells, replace(rule, unknown=unknown), levels)
        elif kind == "category":
            rule = _with_spellings(cells, replace(rule, unknown=_unknown_among_words(cells, in_file)), None)
            if job.rows_may_end_in_periods and cells is columns[-1]:
                rule = _without_final_periods(cells, rule)
        rules.append(rule)
        job.used |= own & {".", ",", "dmy", "mdy"}
    for habit in ("decimal", "date_order"):
        if said := getattr(job.options, habit):
            job.used = job.used - set(HABIT_CHOICES[habit]) | {said}
    return rules


def guessed_kind(cells: Cells) -> str:
    if cells.raw.words is None:
        return "number"
    if cells.job.expected:
        return "text"  # The model has no use for this column, so nothing in it should stop the reading.
    sample = list(islice((word for word in cells.words if word not in cells.not_values), WORDS_TO_JUDGE_BY))
    if not sample:
        return (
            "category"
            if any(word.isalpha() and word not in unknowns.AMONG_WORDS | {"NA"} for word in cells.words)
            else "number"
        )
    if all(word.lower() in ("true", "false") for word in sample):
        return "boolean"
    if any(map(dates.looks_like_date, sample)):
        is_date = ~(np.isnat(cells.moments("dmy")) & np.isnat(cells.moments("mdy")))
        if _is_of_kind(cells, is_date, "date"):
            return "date"
    if any(map(as_number, sample)):
        is_number = np.array([number is not None for number in cells.numbers])
        if not _are_codes(cells) and _is_of_kind(cells, is_number, "number"):
            return "number"
    return "category"


def _is_of_kind(cells: Cells, fits: Array, kind: str) -> bool:
    """Whether the column is of this kind, if need be with some mistakes. Grades such as 1, 2, 3+ are not."""
    counts, strays = cells.raw.counts, cells.known & ~fits
    if fits.sum() <= MOST_GRADES and (none := unknowns.NONE.intersection(cells.words) - set(cells.job.options.missing)):
        override = cells.job.options.spell("missing", min(none))
        cells.note(f"taken as categories, of which {min(none)!r} is one. {override} makes it unknown.")
        return False
    n_fitting, n_stray = counts[fits].sum(), counts[strays].sum()
    if n_stray > n_fitting and (fits.sum() <= MOST_GRADES or strays.sum() > MOST_STRAY_WORDS):
        return False
    is_varied = fits.sum() > MOST_GRADES
    is_rare = n_stray <= MOST_STRAY_SHARE * (n_fitting + n_stray)
    if n_stray <= (n_fitting > 2) or (is_varied and (is_rare or strays.sum() <= MOST_STRAY_WORDS)):
        return True
    if n_stray <= n_fitting:
        error = cells.mistake(strays, f"so it is taken as categories, though others are {kind}s.")
        override = cells.job.options.spell_kind(cells.name, kind)
        cells.job.note(f"{str(error).removeprefix(cells.job.source + ', ')} {override} says otherwise.")
    return False


def _are_codes(cells: Cells) -> bool:
    """Whole numbers with leading zeros are codes, unless they are only padded: amounts, which start from zero."""
    digits = [word for word in cells.words if word.isdecimal()]
    if not any(map(PADDED.fullmatch, digits)):
        return len(set(map(float, digits))) < len(digits) and max(map(len, digits)) > MOST_EXACT_DIGITS
    values = {word.lstrip("0") for word in digits}
    has_fractions = any(
        number and not word.isdecimal() for word, number in zip(cells.words, cells.numbers, strict=True)
    )
    are_codes = not has_fractions and (len(values) < len(digits) or "" not in values)
    taken, other = ("codes", "number") if are_codes else ("numbers", "category")
    cells.note(
        f"values with leading zeros are taken as {taken}. {cells.job.options.spell_kind('NAME', other)} says otherwise."
    )
    return are_codes


def _habits(cells: Cells, kind: str) -> set[str]:
    """What a column proves about how the file writes decimals, dates and unknowns."""
    if cells.raw.words is None or kind not in ("number", "date", "boolean"):
        return set(cells.raw.marks)
    habits = set(cells.not_values.intersection(cells.words)) - {"."}
    if kind == "number":
        habits |= {mark for number in cells.numbers if number and (mark := number.mark)}
    elif kind == "date" and any(map(dates.needs_order, cells.words)):
        day_first, month_first = ~np.isnat(cells.moments("dmy")), ~np.isnat(cells.moments("mdy"))
        habits |= {"dmy"} if (day_first & ~month_first).any() else set()
        habits |= {"mdy"} if (month_first & ~day_first).any() else set()
    return habits


def _decimal_mark(cells: Cells, own: set[str], in_file: set[str]) -> str:
    options = cells.job.options
    if options.decimal or cells.raw.words is None:
        return options.decimal or "."
    marks = own & {".", ","}
    if len(marks) == 2:
        proven = np.array([number.mark if number else None for number in cells.numbers])
        return max(".,", key=lambda mark: cells.raw.counts[proven == mark].sum())
    doubtful = [bool(number and number.is_ambiguous) for number in cells.numbers]
    if not marks and any(doubtful):
        marks = in_file & {".", ","} or cells.job.as_in_training("decimal")
        marks = marks or {mark for number in cells.numbers if number and (mark := number.likely_mark)}
        # Where commas separate the cells, they seldom mark decimals too.
        marks = marks or ({"."} if cells.job.layout in ("commas", "spaces", "one column") else set())
        if len(marks) != 1:
            raise cells.mistake(
                doubtful,
                "whose mark may be for decimals or for thousands. Name the decimal mark, with "
                f"{options.spell('decimal', '.')} or {options.spell('decimal', ',')}.",
            )
    mark = next(iter(marks), ".")
    if mark == "," or (any(doubtful) and not own & {"."}) or any("," in word for word in cells.words):
        meaning = "1.234 is 1234, and 1,234 is 1.234" if mark == "," else "1,234 is 1234, and 1.234 is a little over 1"
        other = options.spell("decimal", "." if mark == "," else ",")
        cells.note(f"the decimal mark is taken to be {mark!r}: {meaning}. {other} says otherwise.")
    return mark


def _date_order(cells: Cells, own: set[str], in_file: set[str]) -> str:
    options = cells.job.options
    if any(dates.has_short_year(word) and dates.looks_like_date(word) for word in cells.words[:WORDS_TO_JUDGE_BY]):
        first = 1900 + dates.FIRST_SHORT_YEAR
        cells.note(f"two-digit years are taken to lie from {first} to {first + 99}.")
    if cells.job.as_in_training("date_order") == {"ymd"}:
        return options.date_order or "ymd"
    if options.date_order or not any(map(dates.needs_order, cells.words)):
        return options.date_order or "dmy"
    orders = own & {"dmy", "mdy"}
    if len(orders) == 2:
        return min(sorted(orders), key=lambda order: cells.raw.counts[np.isnat(cells.moments(order))].sum())
    orders = orders or in_file & {"dmy", "mdy"} or cells.job.as_in_training("date_order")
    if len(orders) != 1:
        doubtful = (cells.moments("dmy") != cells.moments("mdy")) & ~np.isnat(cells.moments("dmy"))
        if not doubtful.any():
            return "dmy"
        raise cells.mistake(
            doubtful,
            f"which may have the day or the month first. Use {options.spell('date_order', 'dmy')} or "
            f"{options.spell('date_order', 'mdy')}.",
        )
    order = orders.pop()
    part = "day" if order == "dmy" else "month"
    cells.note(f"dates are taken to have the {part} first. {options.spell('date_order', 'ORDER')} says otherwise.")
    return order


def _unknown_among_words(cells: Cells, in_file: set[str]) -> frozenset[str]:
    """NA is unknown only in a file that writes unknown numbers so, and not among abbreviations such as EU and US."""
    options, present = cells.job.options, cells.not_values.intersection(cells.words)
    unknown = unknowns.AMONG_WORDS | frozenset(options.missing)
    others = [word for word in cells.words[:WORDS_TO_JUDGE_BY] if word not in unknown and word != "NA"]
    n_abbreviations = sum(bool(_ABBREVIATION.fullmatch(word)) for word in others)
    if "NA" in in_file and not present & unknowns.ALWAYS and 2 * n_abbreviations < len(others):
        unknown |= {"NA"}
    if words := sorted(present & unknown - unknowns.ALWAYS - frozenset(options.missing)):
        cells.note(f"{listing(words)} is taken as unknown. {options.spell_kind('NAME', 'text')} keeps it.")
    if "NA" in present - unknown:
        cells.note(f"'NA' is taken as a category. {options.spell('missing', 'NA')} makes it unknown.")
    return unknown


def _with_spellings(cells: Cells, rule: Rule, levels: list[str] | None) -> Rule:
    """Other spellings give way to a model's ``levels``, or else to the commonest."""
    if levels is None:
        spellings = _commonest_spellings(cells, rule)
    else:
        match = matcher(levels)
        found = {word: match(word) for word in cells.words if word not in rule.unknown}
        spellings = {word: level for word, level in found.items() if level and level != word}
    if spellings:
        pairs = ", ".join(f"{word!r} as {spelling!r}" for word, spelling in islice(spellings.items(), 3))
        more = f", and {len(spellings) - 3:,} more alike" if len(spellings) > 3 else ""
        override = "" if levels else f" {cells.job.options.spell_kind(cells.name, 'text')} keeps them apart."
        cells.note(f"took {pairs}{more}.{override}")
    return replace(rule, spellings=spellings)


def _without_final_periods(cells: Cells, rule: Rule) -> Rule:
    """As C4.5 allows, some of the UCI repository's files end every row with one."""
    words = [word for word in cells.words if word not in rule.unknown]
    if not words or not all(len(word) > 1 and word.endswith(".") for word in words):
        return rule
    cells.note("dropped the period that ends each row.")
    spellings = {word: rule.spellings.get(word, word)[:-1] for word in words}
    unknown = rule.unknown | {word for word, spelling in spellings.items() if spelling in rule.unknown}
    return replace(rule, spellings=spellings, unknown=unknown)


def _commonest_spellings(cells: Cells, rule: Rule) -> dict[str, str]:
    counts = cells.raw.counts
    if len(counts) > WORDS_TO_JUDGE_BY and np.median(counts) == 1 and counts.mean() < 1.5:
        return {}  # These are identifiers, in which case may matter.
    groups = defaultdict(list)
    for word, count in zip(cells.words, counts.tolist(), strict=True):
        if word not in rule.unknown:
            groups[folded(word)].append((-count, word))
    spellings = {}
    for key, group in groups.items():
        (most, commonest), *others = sorted(group)
        for count, word in others:
            # Case often does matter in a code of a letter or two (Aa, AA), so there only a rare spelling gives way.
            if len(key) > 2 or -most >= (3 if count == -1 else -10 * count):
                spellings[word] = commonest
            else:
                cells.note(f"{commonest!r} and {word!r} are kept apart. If they are one category, spell them alike.")
    return spellings
