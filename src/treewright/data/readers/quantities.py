"""The values of many texts at once: those of one shape are cut into their parts as a matrix of bytes."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treewright.data.habits import HABIT_CHOICES, USUAL_CENTURY
from treewright.data.readers.arrow import bytes_of, factorized, texts_in, texts_of, to_arrow, to_numpy
from treewright.data.readers.shapes import MONTHS, OTHER_SIGNS, Shape, plain_signs, shape_of
from treewright.data.schema import SECONDS_IN
from treewright.runtime import Array

# In the usual century, a two-digit year from this one up would lie far in the future.
FIRST_FAR_YEAR = 40
_ZERO = np.uint8(ord("0"))
_NO_DATE = np.datetime64("NaT", "us")


class Look(NamedTuple):
    """All that the choice of a column's kind needs to know of a text: its shape's traits, and some of its value's.

    A date or month has each order in which it exists, and ``doubtful`` if that matters. A number may be ``zero``, or
    ``large``: over 1 in size. A time or duration that exists is a ``clock``, perhaps ``in a day``.
    """

    traits: frozenset[str]
    unit: str

    def has(self, *traits: str) -> bool:
        """Whether it has all of these traits."""
        return self.traits.issuperset(traits)


class Quantities:
    """An Arrow array of texts, read as each kind of quantity: NaN or NaT where a text is not of that kind.

    Those among ``stored`` spell numbers that the file holds as numbers, so their decimal mark is not in doubt.
    """

    def __init__(self, words: Any, stored: Any = None) -> None:
        self._words = words = (
            words if bytes_of(words)[1].max(initial=0) < 128 else rewritten(words, OTHER_SIGNS, plain_signs)
        )
        self._which, distinct = factorized(_shapes_of(words))
        texts = distinct.to_pylist()
        self._shapes = [shape_of(text) for text in texts]
        if stored is not None:
            self._which = self._which + len(texts) * to_numpy(pc.is_in(words, stored), bool)
            self._shapes += [shape_of(text, True) for text in texts]
        self._traits = frozenset().union(*(shape.traits for shape in self._shapes))
        self._values: dict[Any, Array] = {}

    @cached_property
    def looks(self) -> tuple[Array, list[Look]]:
        """Each text's position among the distinct looks, and those looks."""
        has: dict[str, Array] = {}
        if "number" in self._traits:
            sizes = np.abs(self.numbers("."))
            sizes = np.fmin(sizes, np.abs(self.numbers(","))) if "comma" in self._traits else sizes
            has |= {"zero": sizes == 0, "large": sizes > 1}
        if self._traits & {"date", "month"}:
            has |= {order: ~np.isnat(self.moments(order)) for order in HABIT_CHOICES["date_order"]}
        if "open order" in self._traits:
            has["doubtful"] = has["dmy"] & has["mdy"] & (self.moments("dmy") != self.moments("mdy"))
        if "short year" in self._traits:
            is_short, far = self._each(lambda shape: "short year" in shape.traits), np.datetime64(f"20{FIRST_FAR_YEAR}")
            has |= {
                f"far year {order}": is_short & (self.moments(order) >= far) for order in HABIT_CHOICES["date_order"]
            }
        if self._traits & {"time", "duration"}:
            has |= {"clock": ~np.isnan(self.clock()), "in a day": self.clock() < SECONDS_IN["days"]}
        keys = self._which.astype(np.int64) << len(has)
        for bit, flags in enumerate(has.values()):
            keys |= flags.astype(np.uint16) << bit
        which, distinct = factorized(to_arrow(keys))
        shapes = [(self._shapes[key >> len(has)], key) for key in distinct.to_pylist()]
        return which, [
            Look(shape.traits.union(trait for bit, trait in enumerate(has) if key >> bit & 1), shape.unit)
            for shape, key in shapes
        ]

    def numbers(self, mark: str) -> Array:
        """The numbers as written, with this decimal mark."""
        if mark not in self._values:
            values = self._values[mark] = np.full(len(self._words), np.nan)

            def is_castable(shape: Shape) -> bool:
                return "castable" in shape.traits and (mark == "." or b"." not in shape.text)

            castable = self._each(is_castable)
            values[castable] = _parsed(self._words if castable.all() else self._words.filter(to_arrow(castable)))
            for shape, at, letters in self._groups(lambda shape: mark in shape.traits and not is_castable(shape)):
                values[at] = _numbers(shape, letters, "." if "stored" in shape.traits else mark)
        return self._values[mark]

    def moments(self, order: str, century: int = USUAL_CENTURY) -> Array:
        """Dates and months in UTC. ``order`` decides only where the spelling does not."""
        key = order if "open order" in self._traits else "", century
        if key not in self._values:
            values = self._values[key] = np.full(len(self._words), _NO_DATE)
            for shape, at, letters in self._groups(lambda shape: bool(shape.traits & {"date", "month"})):
                values[at] = _moments(shape, letters, order, century)
        return self._values[key]

    def clock(self) -> Array:
        """Times of day and durations such as ``26:30:00``, in seconds."""
        if "clock" not in self._values:
            values = self._values["clock"] = np.full(len(self._words), np.nan)
            for shape, at, letters in self._groups(lambda shape: bool(shape.traits & {"time", "duration"})):
                microseconds, is_possible = _clock(shape, letters)
                days, sign = _whole(shape, letters, "days") * SECONDS_IN["days"], -1 if shape.part("minus") else 1
                # As Python and pandas write it, the sign of "-1 days +23:00:00" is that of the days alone.
                seconds = sign * days + microseconds / 1e6 * (1 if "days" in shape.parts else sign)
                values[at] = np.where(is_possible, seconds, np.nan)
        return self._values["clock"]

    def per_unit(self, factor: Callable[[str], float]) -> Array:
        """A factor for each text, by its unit."""
        return self._each(lambda shape: factor(shape.unit), np.float64)

    def _each(self, fact: Callable[[Shape], Any], dtype: Any = bool) -> Array:
        return np.array([fact(shape) for shape in self._shapes], dtype).take(self._which)

    def _groups(self, is_wanted: Callable[[Shape], bool]) -> Iterator[tuple[Shape, Array, Array]]:
        """Each wanted shape, with the positions of its texts and a row of bytes for each."""
        if wanted := [code for code, shape in enumerate(self._shapes) if is_wanted(shape)]:
            order = np.argsort(self._which.astype(np.min_scalar_type(len(self._shapes))), kind="stable")
            groups = np.split(order, np.bincount(self._which, minlength=len(self._shapes)).cumsum())
            for code in wanted:
                if len(at := groups[code]):
                    yield self._shapes[code], at, bytes_of(self._words.take(to_arrow(at)))[1].reshape(len(at), -1)


def rewritten(words: Any, pattern: str, rewrite: Callable[[str], str]) -> Any:
    """Rewrite the few texts in which a pattern occurs."""
    found = pc.match_substring_regex(words, pattern)
    changed = [rewrite(word) for word in words.filter(found).to_pylist()]
    return pc.replace_with_mask(words, found, texts_of(changed)) if changed else words


def _parsed(texts: Any) -> Array:
    return to_numpy(texts.cast(pa.float64()), np.float64)


def _shapes_of(words: Any) -> Any:
    offsets, letters = bytes_of(words)
    digits = letters - _ZERO
    is_digit, follows_digit = digits <= 9, np.zeros(len(letters) + 1, bool)
    follows_digit[1:] = is_digit
    follows_digit[offsets] = False
    is_digit &= follows_digit[:-1] | (digits != 0)
    digits -= np.uint8(1)
    digits *= is_digit.view(np.uint8)
    return texts_in(offsets, np.subtract(letters, digits, out=digits))


def _numbers(shape: Shape, letters: Array, mark: str) -> Array:
    """Arrow converts what is left without signs and thousands marks, so each number is rounded only once."""
    body = shape.parts["body"]
    kept = [at for at in range(body.start, body.stop) if chr(shape.text[at]) not in ".,' ".replace(mark, "")]
    kept += range(len(shape.text))[shape.parts.get("exponent", slice(0))]
    power = b"e%d" % shape.power if shape.power and "exponent" not in shape.parts else b""
    plain = np.hstack([letters[:, kept], np.tile(np.frombuffer(power, np.uint8), (len(letters), 1))])
    plain[plain == ord(",")] = ord(".")
    values = _parsed(texts_in(np.arange(len(plain) + 1, dtype=np.int64) * plain.shape[1], plain.ravel()))
    return values * (-1 if "negative" in shape.traits else 1) * (1 if power else 10**shape.power)


def _whole(shape: Shape, letters: Array, part: str) -> Array:
    """The number that a part's digits spell, or 0 if the shape has no such part."""
    number = np.zeros(len(letters), np.int64)
    for digits in letters.T[shape.parts.get(part, slice(0))]:
        number *= 10
        number += digits - _ZERO
    return number


def _clock(shape: Shape, letters: Array) -> tuple[Array, Array]:
    """Hours, minutes and seconds as microseconds, and whether a clock could show them."""
    hours, minutes, seconds, fraction = (_whole(shape, letters, part) for part in ("h", "min", "s", "fraction"))
    if half := shape.part("half").lower():
        hours = hours % 12 + 12 * (half == "pm")
    fraction *= 10 ** (6 - len(shape.part("fraction")))
    is_possible = ((minutes < 60) & (seconds < 60)) | (b":" not in shape.text)
    return ((hours * 60 + minutes) * 60 + seconds) * 10**6 + fraction, is_possible


def _moments(shape: Shape, letters: Array, order: str, century: int) -> Array:
    parts = dict(zip(order, ("first", "second", "third") if "open order" in shape.traits else order, strict=True))
    year, month, day = (_whole(shape, letters, parts[letter]) for letter in "ymd")
    if len(shape.part(parts["y"])) <= 2:
        year = century + (year - century) % 100
    month += MONTHS.get(shape.part("name").lower(), 0)
    day += "month" in shape.traits
    first, following = (((year - 1970) * 12 + month - back).view("M8[M]").astype("M8[D]") for back in (1, 0))
    date, (microseconds, exists) = first + (day - 1).view("m8[D]"), _clock(shape, letters)
    exists &= (month >= 1) & (month <= 12) & (day >= 1) & (date < following) & (microseconds < 86_400_000_000)
    if zone := shape.part("zone"):
        minutes = _whole(shape, letters, "zone_h") * 60 + _whole(shape, letters, "zone_min")
        microseconds -= minutes * 60_000_000 * (-1 if zone == "-" else 1)
    return np.where(exists, date + microseconds.view("m8[us]"), _NO_DATE)
