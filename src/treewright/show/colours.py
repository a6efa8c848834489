"""The colours of pictures and of the report."""

from collections.abc import Iterable
from functools import lru_cache

from treewright.data.schema import Target
from treewright.show.conditions import printable

INK = "#1c2430"
MUTED = "#56606e"
LINE = "#c3cad4"
FAINT = "#eef1f5"
WHITE = "#ffffff"
GREY = "#8d96a3"
# Okabe and Ito's set for colour-blind readers, then three from Paul Tol's muted set.
HUES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#e3d32b", "#5b47b8", "#999933", "#a33a6c")
# Text in ink can be read on every hue up to the strongest tint.
PALEST, STRONGEST = 0.08, 0.66


def hues_of(n_classes: int, by_importance: Iterable[int]) -> dict[int, str]:
    """Give each class a hue.

    A class keeps its hue from picture to picture if there are enough for all. Those left without one are grey.
    """
    labels = range(n_classes) if n_classes <= len(HUES) else dict.fromkeys(by_importance)
    return dict(zip(labels, HUES, strict=False))


def legend_of(target: Target, hues: dict[int, str], labels: Iterable[int]) -> list[tuple[str, str, str]]:
    """The name, fill and border of each of some classes."""
    labels = sorted(set(labels))
    named = [(printable(target.classes[label]), hues[label]) for label in labels if label in hues]
    others = [("other classes", GREY)] if len(named) < len(labels) else []
    return [(name, tint(hue, 1), hue) for name, hue in named + others]


@lru_cache(4096)
def tint(hue: str, depth: float) -> str:
    """Mix a hue with white. ``depth`` is from 0 to 1."""
    strength = PALEST + (STRONGEST - PALEST) * min(max(depth, 0.0), 1.0)
    return "#" + "".join(f"{round(255 + (channel - 255) * strength):02x}" for channel in bytes.fromhex(hue[1:]))


def rate_hue(depth: float) -> str:
    """The hue of a rate: red above the base rate, where ``depth`` is positive, blue below it, and grey at it."""
    return GREY if abs(depth) < 0.02 else HUES[5] if depth > 0 else HUES[0]


def rate_fill(depth: float) -> str:
    """The fill of a rate. ``depth`` is from -1, for the lowest, through 0 at the base rate, to 1."""
    return tint(rate_hue(depth), abs(depth))


def depth_of_confidence(confidence: float) -> float:
    """The depth of a leaf's colour, from its share of right rows.

    Most leaves are more than half right, so that is where the scale tells them apart.
    """
    return confidence**2.5
