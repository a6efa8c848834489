"""Numbers as people write them."""

import math
import re
import unicodedata
from typing import NamedTuple

from treewright.data.readers.grid import Stored

CURRENCY = r"(?:US|R|A|C|HK|NZ)?\$|[¢£¥\u20a0-\u20c0元円]|USD|EUR|GBP|CHF|CNY|RMB|JPY|INR|kr\.?|zł|Kč"
_MEASURE = r"%|[kmc]?m|[km]?g|m?[lL]|lbs?|oz|ft|mi|mph|mpg|km/h|°[CF]?"
# Countries that write these before a sum use a decimal point.
_POINT_CURRENCIES = frozenset({"$", "US$", "£", "¥"})


def _grouped(decimal: str, thousands: str) -> str:
    groups = rf"[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})++|[1-9]\d?(?:{thousands}\d\d)+{thousands}\d{{3}}"
    return rf"(?:{groups}|\d++)(?:{decimal}\d*+)?|{decimal}\d++"


_BODIES = {".": re.compile(_grouped(r"\.", ",")), ",": re.compile(_grouped(",", r"\."))}
_NUMBER = re.compile(
    rf"(\(?)([-+]?) ?({CURRENCY})? ?([-+(]?)([.,]?\d[\d.,' ]*?)([eE][-+]?\d++)?(\)?) ?({CURRENCY}|{_MEASURE})?(\)?)",
    re.ASCII,
)
_PLAIN = re.compile(r"[-+]?(?:\d++|(?i:inf|infinity))", re.ASCII)
_OTHER_SIGNS = str.maketrans("\u2212\u2013\u2019", "--'")
_WITHOUT_GROUPS = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
LONGEST_NUMBER = 400


class Number(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma. NaN where that cannot be."""

    with_point: float
    with_comma: float
    unit: str = ""

    @property
    def mark(self) -> str | None:
        """The decimal mark that this cell proves."""
        return "," if math.isnan(self.with_point) else "." if math.isnan(self.with_comma) else None

    @property
    def is_ambiguous(self) -> bool:
        return self.mark is None and self.with_point != self.with_comma

    @property
    def likely_mark(self) -> str | None:
        return "." if self.unit in _POINT_CURRENCIES else None

    def value(self, mark: str) -> float:
        return self.with_point if mark == "." else self.with_comma


def as_number(word: str) -> Number | None:
    if isinstance(word, Stored) or _PLAIN.fullmatch(word):
        return Number(float(word), float(word))
    if not word.isascii():
        if any(unicodedata.category(letter) == "No" for letter in word):
            return None  # Normalising would make 10² into 102.
        word = unicodedata.normalize("NFKC", word).translate(_OTHER_SIGNS)
    match = _NUMBER.fullmatch(word) if len(word) <= LONGEST_NUMBER else None
    if match is None:
        return None
    opening, sign, before, inner_sign, body, exponent, closing, after, last = match.groups("")
    signs = opening + sign + inner_sign + closing + last
    if signs not in ("", "+", "-", "()") or (before and after):
        return None
    factor = -1 if signs in ("-", "()") else 1
    with_point, with_comma = (
        factor * float(body.translate(_WITHOUT_GROUPS[mark]) + exponent) if pattern.fullmatch(body) else math.nan
        for mark, pattern in _BODIES.items()
    )
    if exponent and not math.isnan(with_point + with_comma) and with_point != with_comma:
        # Nobody groups thousands before an exponent.
        with_point, with_comma = (with_point, math.nan) if "." in body else (math.nan, with_comma)
    return None if math.isnan(with_point) and math.isnan(with_comma) else Number(with_point, with_comma, before + after)
