"""Numbers, dates, times and durations as people write them.

A text's *shape* is the text with each digit replaced by 1, except a 0 that starts a run of digits. Texts of one shape
have their parts in the same places, so only the shape is matched against the patterns here. A column has few shapes.
"""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

_SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
UNKNOWN_WORDS = frozenset({"", "?", "n/a", "N/A", "NaN", "nan", "NULL", "<NA>", "\\N", *_SPREADSHEET_ERRORS})
# These may be real categories, but not real numbers or dates.
UNKNOWN_VALUES = UNKNOWN_WORDS.union(
    ["NaT", ".", "..", "-", "--", "\u2013", "\u2014"],
    *((word, word.upper(), word.title()) for word in ("na", "n/a", "n.a.", "nan", "nat", "null", "none")),
)
LONGEST_VALUE = 400
# Identifiers with more digits than this can be too long for 64 bits to keep apart.
MOST_EXACT_DIGITS = 15

CURRENCY = r"(?:US|R|A|C|HK|NZ)?\$|[¢£¥\u20a0-\u20c0元円]|USD|EUR|GBP|CHF|CNY|RMB|JPY|INR|kr\.?|zł|Kč"
_SIGNS = r"%|[kmc]?m|[km]?g|m?[lL]|lbs?|oz|ft|mi|mph|mpg|km/h|°[CF]?"
_TIME_UNITS = {"ms": "ms", "s": "s|secs?|seconds?", "min": "mins?|minutes?", "h": "h|hrs?|hours?", "days": "d|days?"}
_TIME_UNITS |= {"weeks": "wks?|weeks?", "months": "mos?|months?", "years": "yrs?|years?"}
# These also occur in categories, as in "6 months", and in the names of columns.
_NAMED_UNITS = "|".join(
    [
        rf"(?i:{'|'.join(f'(?<= )(?:{words})' for words in _TIME_UNITS.values())})|ms|secs?|mins?|h|hrs?|yrs?",
        r"[kMG]?Wh|[kMG]W|[kMG]?Hz|[kKMGT]i?B|[kMG]bps|[kM]J|k?cal|[hkM]Pa|mmHg|mAh|m/s|kph|[kc]?m[23²³]|sq ?ft",
        r"mg/d[lL]|mmol/[lL]|(?<= )(?:[AVWJNt]|in|inch(?:es)?|feet|yd|miles?|ha|acres?|cc|hp|rpm|bpm|psi|bar|dB|ppm)",
    ]
)
_POWERS = {"": 0, "k": 3, "K": 3, "M": 6, "bn": 9}
_NUMBER = re.compile(
    rf"(\(?)([-+]?) ?(?P<before>{CURRENCY})? ?([-+(]?)(?P<body>[.,]?\d[\d.,' ]*?)(?P<exponent>[eE][-+]?\d++)?"
    rf"(?P<scale>[kKM]|bn)?([-)]?) ?(?:(?P<after>{CURRENCY}|{_SIGNS})|(?P<named>{_NAMED_UNITS}))?([-)]?)",
    re.ASCII,
)
_INFINITY = re.compile(r"([-+]?)(?P<body>inf|infinity)", re.IGNORECASE | re.ASCII)
_CASTABLE = re.compile(r"-?[\d.]+(?:[eE].*\d)?")


def _grouped(decimal: str, thousands: str) -> re.Pattern[str]:
    groups = rf"[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})++|[1-9]\d?(?:{thousands}\d\d)+{thousands}\d{{3}}"
    return re.compile(rf"(?:{groups}|\d++)(?:{decimal}\d*+)?|{decimal}\d++")


_BODIES = {".": _grouped(r"\.", ","), ",": _grouped(",", r"\.")}

_MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:size]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_CLOCK = r":(?P<min>\d\d)(?::(?P<s>\d\d)(?:\.(?P<fraction>\d{1,6})\d*)?)?"
_TIME = (
    rf"(?:(?:T|,? +)(?P<h>\d\d?){_CLOCK} ?(?P<half>[ap]m)? ?"
    r"(?:z|utc|(?P<zone>[-+])(?P<zone_h>\d\d)(?::?(?P<zone_min>\d\d))?)?)?"
)
_YEAR, _MONTH = r"(?P<y>\d{4}|\d\d)", rf"(?P<name>{'|'.join(MONTHS)})\.?"
_DAY, _WEEKDAY = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?", r"(?:(?:mon|tue|wed|thu|fri|sat|sun)\w*,? )?"
# Parts that are called first, second and third may stand in any order.
# They are compiled only when some text needs them, which takes as long as reading a small table.
_SPELLINGS = [
    (kind, pattern + (_TIME if kind == "date" else ""))
    for kind, pattern in [
        ("date", r"(?P<y>\d{4})[-/.年](?P<m>\d\d?)[-/.月](?P<d>\d\d?)日?"),
        ("date", r"(?P<first>\d\d?)/(?P<second>\d\d?)/(?P<third>\d{4}|\d\d)"),
        ("date", r"(?P<first>\d\d?)[-.] ?(?P<second>\d\d?)[-.] ?(?P<third>\d{4})"),
        ("date", r"(?P<first>\d\d)[-.](?P<second>\d\d)[-.](?P<third>\d\d)"),
        ("date", rf"{_WEEKDAY}{_DAY}[- /]?{_MONTH}[-, /]{{0,2}}{_YEAR}"),
        ("date", rf"{_WEEKDAY}{_MONTH}[- /]{_DAY}[-, /]{{1,2}}{_YEAR}"),
        ("month", r"(?P<y>\d{4})(?:[-/M](?=\d\d$)|年)(?P<m>\d\d?)月?"),
        ("month", r"(?P<m>\d\d?)/(?P<y>\d{4})"),
        ("month", rf"{_MONTH}[-, /]{{0,2}}(?P<y>\d{{4}})"),
        ("month", rf"(?P<y>\d{{4}})[- /]{_MONTH}"),
        ("time", rf"(?P<h>\d\d?){_CLOCK} ?(?P<half>[ap]m)?"),
        ("time", r"(?P<h>\d\d?) ?(?P<half>[ap]m)"),
        ("duration", rf"(?P<minus>-)?(?:(?P<days>\d{{1,6}}) days?,? \+?)?(?P<h>\d{{1,7}}){_CLOCK}"),
        ("duration", r"P(?:(?P<days>\d{1,6})D)?T(?=.)(?:(?P<h>\d{1,7})H)?(?:(?P<min>\d{1,9})M)?(?:(?P<s>\d{1,9})S)?"),
        (
            "duration",
            r"(?=\d+ ?[a-z]+,? \d+ ?[a-z])(?:(?P<days>\d{1,6}) ?d(?:ays?)?,? ?)?"
            r"(?:(?P<h>\d{1,7}) ?h(?:(?:ou)?rs?)?,? ?)?"
            r"(?:(?P<min>\d{1,9}) ?m(?:in(?:ute)?s?)?,? ?)?(?:(?P<s>\d{1,9}) ?s(?:ec(?:ond)?s?)?)?",
        ),
    ]
]
# A pattern, for Arrow too, of the signs that ``plain_signs`` replaces.
OTHER_SIGNS = "[\u2002-\u200a\u2013\u2019\u2103\u2109\u2212\u3000\u338e-\u339e\uff01-\uff5e\uffe0-\uffe6]"
_ONES = str.maketrans("23456789", "1" * 8)
_PLAIN_SIGNS = str.maketrans("\u2212\u2013\u2019", "--'")


class Shape(NamedTuple):
    """What a text looks like. ``parts`` says where each of its named parts lies in its UTF-8 ``text``.

    Among the ``traits`` is its kind: unknown, word, number, date, month, time or duration. A number also has each
    decimal mark with which it can be read, and ``doubtful`` if they give different values.
    """

    traits: frozenset[str]
    unit: str = ""
    text: bytes = b""
    parts: Mapping[str, slice] = {}
    power: int = 0

    def part(self, name: str) -> str:
        """The text of a part, or nothing if the shape lacks it."""
        return self.text[self.parts.get(name, slice(0))].decode()


_UNKNOWN, _WORD = Shape(frozenset({"unknown"})), Shape(frozenset({"word"}))


@lru_cache(4096)
def shape_of(text: str, is_stored: bool = False) -> Shape:
    """Recognise a text or a shape. One that ``is_stored`` spells a number that the file holds as a number."""
    if text in UNKNOWN_VALUES:
        return _UNKNOWN
    if len(text) > LONGEST_VALUE:
        return _WORD
    if infinity := _INFINITY.fullmatch(text):
        return _shape(infinity, {"number", ".", ",", *["negative"] * (infinity[1] == "-")})
    if (number := _NUMBER.fullmatch(text)) and (shape := _number(number, is_stored)):
        return shape
    for kind, pattern in _SPELLINGS:
        if match := re.fullmatch(pattern, text, re.ASCII | re.IGNORECASE):
            found = match.groupdict()
            is_short = len(found.get("y") or found.get("third") or "") == 2
            return _shape(match, {kind, *["open order"] * ("first" in found), *["short year"] * is_short})
    return _WORD


@lru_cache(4096)
def traits_of(cell: str) -> frozenset[str]:
    """The traits of one cell's text."""
    return shape_of((cell if cell.isascii() else plain_signs(cell)).translate(_ONES)).traits


def is_number(cell: str) -> bool:
    """Whether a cell holds a number, with or without a sign such as ``$`` or ``kg``."""
    return "number" in traits_of(cell) and "named unit" not in traits_of(cell)


def is_value(cell: str) -> bool:
    """Whether a cell holds a number or a date, which would seldom be a column's name."""
    return is_number(cell) or "date" in traits_of(cell)


def is_word(cell: str) -> bool:
    """Whether a cell holds no quantity of any kind, and is not unknown."""
    return "word" in traits_of(cell)


def plain_signs(text: str) -> str:
    """Replace full-width digits, typographic minus signs and the like with those of ASCII."""
    if text in UNKNOWN_VALUES:
        return text
    return re.sub(OTHER_SIGNS, lambda sign: unicodedata.normalize("NFKC", sign[0]), text).translate(_PLAIN_SIGNS)


def _shape(match: re.Match[str], traits: set[str], unit: str = "", power: int = 0) -> Shape:
    text = match.string
    spans = {name: match.span(name) for name, part in match.groupdict().items() if part}
    parts = {name: slice(*(len(text[:end].encode()) for end in span)) for name, span in spans.items()}
    return Shape(frozenset(traits), unit, text.encode(), parts, power)


def _number(match: re.Match[str], is_stored: bool) -> Shape | None:
    opening, sign, before, inner_sign, body, exponent, scale, closing, after, named, last = match.groups("")
    signs, text = opening + sign + inner_sign + closing + last, match.string
    marks = {mark for mark, pattern in _BODIES.items() if is_stored or pattern.fullmatch(body)}
    # Without a currency, 4K and 5M are more often names than numbers.
    is_name = scale not in ("", "k") and not re.fullmatch(CURRENCY, before + after)
    if signs not in ("", "+", "-", "()") or (before and after + named) or not marks or is_name:
        return None
    is_doubtful = len(marks) == 2 and not is_stored and ("." in body or "," in body)
    if is_doubtful and exponent:
        marks, is_doubtful = marks & set(body), False  # Nobody groups thousands before an exponent.
    has = {
        "negative": signs in ("-", "()"),
        "doubtful": is_doubtful,
        "stored": is_stored,
        "castable": "." in marks and _CASTABLE.fullmatch(text),
        "comma": "," in body,
        "digits": text.isdecimal(),
        "padded": text.isdecimal() and text[0] == "0" and len(text) > 1,
        "long": text.isdecimal() and len(text) > MOST_EXACT_DIGITS,
        "named unit": named or scale or "-" in closing + last,
    }
    named = named and next((unit for unit, words in _TIME_UNITS.items() if re.fullmatch(words, named.lower())), named)
    unit = (before + after + named).replace("lbs", "lb")
    return _shape(match, {"number", *marks, *(trait for trait in has if has[trait])}, unit, _POWERS[scale])
