"""What surrounds a drawing: its title above, and its legend and notes below."""

from collections.abc import Iterable, Sequence

from treewright.data.schema import Target
from treewright.show.colours import HUES, depth_of_confidence, legend_of, rate_fill, tint
from treewright.show.conditions import printable
from treewright.show.events import EventRates, event_equation
from treewright.show.pictures.fonts import ELLIPSIS
from treewright.show.pictures.scene import NOTE, SMALL, TITLE, Scene, flowed, in_a_row, paragraph, stacked, swatch

MARGIN = 18
LEAST_WIDTH = 440
WIDTH_FOR_TITLE = 640
# A page in the proportions of a slide, on which the text can still be read when the page fills one.
PAGE = (1280.0, 800.0)


def page(drawing: Scene, title: str, legend: Sequence[Scene] = (), notes: Iterable[str] = ()) -> Scene:
    """Surround a drawing with its title, legend and notes."""
    width, notes = max(drawing.width, LEAST_WIDTH, min(TITLE.width(title) + 1, WIDTH_FOR_TITLE)), list(notes)
    if any(text.endswith(ELLIPSIS) for text in drawing.texts()):
        notes.append(f"Text that ends in {ELLIPSIS} is cut short.")
    middle = Scene(width)
    middle.put(drawing, width / 2, 0, "center")
    below = [flowed(legend, min(width, PAGE[0]), 16)] if legend else []
    below += [paragraph(" ".join(notes), NOTE, min(width, PAGE[0]), most_lines=20)] if notes else []
    above = [paragraph(printable(title), TITLE, width)] if title else []
    whole = Scene()
    whole.put(stacked([*above, middle, *([stacked(below, 7)] if below else [])], 16), MARGIN, MARGIN)
    whole.width, whole.height = whole.width + MARGIN, whole.height + MARGIN
    return whole


def keyed(sample: Scene, words: str) -> Scene:
    """Make one entry of a legend."""
    return in_a_row([sample, paragraph(words, SMALL, 330, most_lines=2)], 5)


def class_keys(target: Target, hues: dict[int, str], labels: Iterable[int]) -> list[Scene]:
    """Make the legend's entries for some classes."""
    return [keyed(swatch(12, 12, fill, hue, 3), name) for name, fill, hue in legend_of(target, hues, labels)]


def confidence_key() -> Scene:
    """Make the key to depth of colour, for classes."""
    fills = [tint("#4a5361", depth_of_confidence(tenths / 10)) for tenths in range(5, 11)]
    return _ramp("50%", fills, "100% right")


def mean_key(low: str, high: str) -> Scene:
    """Make the key to depth of colour, for means."""
    return _ramp(f"mean {low}", [tint(HUES[0], step / 5) for step in range(6)], high)


def rate_key(target: Target, rates: EventRates) -> Scene:
    """Make the key to the colours of rates, which are centred on that of all rows."""
    low, high = map(rates.figure, rates.extremes)
    title = paragraph(f"rate of {event_equation(target)}:", SMALL, 250, most_lines=2)
    below = _ramp(low, [rate_fill(step / 4) for step in range(-4, 1)], f"{rates.figure(rates.base)} in all rows")
    above = in_a_row([swatch(11, 12, rate_fill(step / 4)) for step in range(5)], 0)
    return in_a_row([title, below, above, paragraph(high, SMALL)], 5)


def _ramp(low: str, fills: Sequence[str], high: str) -> Scene:
    ramp = in_a_row([swatch(11, 12, fill) for fill in fills], 0)
    return in_a_row([paragraph(low, SMALL), ramp, paragraph(high, SMALL)], 5)
