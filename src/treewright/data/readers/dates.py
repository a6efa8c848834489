"""Dates as people write them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from treewright.runtime import Array

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_TIME = (
    r"(?:(?:T|,? +)(\d\d?)(:\d\d(?::\d\d(?:\.\d{1,6})?)?)(?:(?<=\.\d{6})\d+)? ?([ap]m)? ?(z|utc|[-+]\d\d(?::?\d\d)?)?)?"
)
_YEAR, _ORDINAL, _WEEKDAY = (
    r"(\d{4}|\d\d)",
    r"(\d\d?)(?:st|nd|rd|th|\.)?",
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)\w*,? )?",
)
# Each spelling, with the order of its three parts if it has only one.
_SPELLINGS = [
    (re.compile(pattern + _TIME, re.ASCII | re.IGNORECASE), order)
    for pattern, order in [
        (r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?", "ymd"),
        (rf"(\d\d?)/(\d\d?)/{_YEAR}", None),
        (r"(\d\d?)[-.] ?(\d\d?)[-.] ?(\d{4})", None),
        (r"(\d\d)[-.](\d\d)[-.](\d\d)", None),
        (rf"{_WEEKDAY}{_ORDINAL}[- /]?([a-z]{{3,9}})\.?[-, /]{{0,2}}{_YEAR}", "dmy"),
        (rf"{_WEEKDAY}([a-z]{{3,9}})\.?[- /]{_ORDINAL}[-, /]{{1,2}}{_YEAR}", "mdy"),
    ]
]
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]{0,10}+(?:Z|[-+]\d\d:?\d\d)?)?", re.ASCII)
# As in POSIX, a two-digit year from this one up is in the 1900s.
FIRST_SHORT_YEAR = 69


def looks_like_date(word: str) -> bool:
    return bool(_iso(word, "dmy"))


def has_short_year(word: str) -> bool:
    return not re.search(r"(?<![.:+\d])\d{4}|\d\d?\.\d\d?\.\d{4}", word)


def moments(words: Sequence[str], order: str) -> Array:
    """Each word as a moment in UTC, or NaT. ``order`` decides only where the spelling does not."""
    texts = [word if _ISO.fullmatch(word) else _iso(word, order) for word in words]
    parsed = pd.to_datetime(np.array(texts, dtype=object), format="ISO8601", errors="coerce", utc=True)
    return parsed.tz_localize(None).as_unit("us").to_numpy()


def needs_order(word: str) -> bool:
    return not _ISO.fullmatch(word) and any(pattern.fullmatch(word) for pattern, order in _SPELLINGS if order is None)


def _iso(word: str, open_order: str) -> str:
    for pattern, order in _SPELLINGS:
        if match := pattern.fullmatch(word):
            *three, hour, minutes, half, zone = match.groups("")
            parts = dict(zip(order or open_order, three, strict=True))
            year = int(parts["y"])
            if len(parts["y"]) <= 2:
                year += 1900 if year >= FIRST_SHORT_YEAR else 2000
            month = int(parts["m"]) if parts["m"].isdigit() else _MONTHS.get(parts["m"].lower())
            if month is None:
                return ""
            hours = int(hour or 0) if not half else int(hour) % 12 + 12 * (half.lower() == "pm")
            offset = zone if zone[:1] in "+-" else ""
            return f"{year:04}-{month:02}-{int(parts['d']):02}T{hours:02}{minutes or ':00'}{offset}"
    return ""
