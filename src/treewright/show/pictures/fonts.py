"""Finding a font for any script, and measuring and wrapping text in it."""

import re
import threading
from contextlib import suppress
from functools import cache, lru_cache

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font, LoadFlags

# It comes with matplotlib, and is wider than what a viewer of an SVG puts in its place.
MAIN_FAMILY = "DejaVu Sans"
ELLIPSIS = "…"
# What is allowed, in ems, for a character that no installed font has.
WIDTH_OF_UNKNOWN = 1.2
# A line may end after a space or a joining mark, though not inside a number.
_PIECE = re.compile(r".+?(?:[ _/]+|(?<=[^\W\d])[-.]|$)")

# matplotlib's settings and fonts are shared by all threads.
MATPLOTLIB_LOCK = threading.RLock()

_fallbacks = [MAIN_FAMILY]


def properties_for(text: str, size: float, bold: bool = False) -> FontProperties:
    """Choose matplotlib's font properties for a text, with the families that together can draw it."""
    others = () if text.isascii() else filter(None, map(_family_of, text))
    return _properties((*dict.fromkeys([MAIN_FAMILY, *others]), "sans-serif"), size, bold)


def undrawable(text: str) -> list[str]:
    """List the characters of a text that no installed font has."""
    return [character for character in dict.fromkeys(text) if character != "\n" and not _family_of(character)]


def width_of(text: str, size: float, bold: bool = False) -> float:
    """Measure a line of text, in points."""
    return size * sum(_advance(character, bold) for character in text)


def wrapped(text: str, width: float, size: float, bold: bool = False, most_lines: int = 4) -> list[str]:
    """Break a text into lines no wider than ``width``. If they would be too many, the last ends in an ellipsis."""
    lines = [""]
    for match in _PIECE.finditer(text):
        piece = match.group()
        for part in piece if width_of(piece.rstrip(), size, bold) > width else [piece]:
            if lines[-1] and width_of((lines[-1] + part).rstrip(), size, bold) > width:
                if len(lines) == most_lines:
                    while width_of(lines[-1] + ELLIPSIS, size, bold) > width:
                        lines[-1] = lines[-1][:-1]
                    return [line.strip() for line in [*lines[:-1], lines[-1] + ELLIPSIS]]
                lines.append("")
            lines[-1] += part
    return [line.strip() for line in lines]


@lru_cache(256)
def _properties(families: tuple[str, ...], size: float, bold: bool) -> FontProperties:
    # Few fonts for other scripts have a bold face, and matplotlib complains of each that lacks one.
    is_bold = bold and len(families) == 2
    return FontProperties(family=list(families), size=size, weight="bold" if is_bold else "normal")


@cache
def _advance(character: str, bold: bool) -> float:
    family = _family_of(character)
    if family is None:
        return WIDTH_OF_UNKNOWN
    fonts = [_font(family, False), _font(family, bold and family == MAIN_FAMILY)]
    return max(_advance_in(font, character) for font in fonts)


def _advance_in(font: FT2Font, character: str) -> float:
    if not font.get_char_index(ord(character)):
        return WIDTH_OF_UNKNOWN
    with MATPLOTLIB_LOCK:
        font.set_size(100, 72)
        return font.load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 65536 / 100


@cache
def _family_of(character: str) -> str | None:
    """Find a family that has a character. Those in use are tried first, so that one script keeps one look."""
    for family in _fallbacks:
        if _font(family, False).get_char_index(ord(character)):
            return family
    for family, characters in _installed().items():
        if ord(character) in characters:
            _fallbacks.append(family)
            return family
    return None


@cache
def _font(family: str, bold: bool) -> FT2Font:
    properties = FontProperties(family=[family], weight="bold" if bold else "normal")
    return font_manager.get_font(font_manager.findfont(properties))


@cache
def _installed() -> dict[str, frozenset[int]]:
    """Each plain family's characters, those with the most first."""
    manager = font_manager.fontManager
    # matplotlib lists the fonts once, and so misses one that the user installed on our advice.
    for path in sorted(set(font_manager.findSystemFonts()) - {entry.fname for entry in manager.ttflist}):
        with suppress(OSError, RuntimeError):
            manager.addfont(path)
    characters = {}
    for entry in manager.ttflist:
        is_plain = entry.style == "normal" and entry.weight in (400, "normal")
        if is_plain and entry.name not in characters and "lastresort" not in entry.name.lower().replace(" ", ""):
            with suppress(OSError, RuntimeError):
                characters[entry.name] = frozenset(FT2Font(entry.fname).get_charmap())
    return dict(sorted(characters.items(), key=lambda item: ("Mono" in item[0], -len(item[1]), item[0])))
