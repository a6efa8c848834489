"""The boxes of a tree's picture, and the conditions above them."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from treewright.errors import counted
from treewright.model.paths import Paths
from treewright.model.tree import Tree
from treewright.show.colours import FAINT, GREY, HUES, INK, LINE, MUTED, WHITE, tint
from treewright.show.conditions import branch_label, column_name
from treewright.show.figures import percent
from treewright.show.pictures.layout import Item
from treewright.show.pictures.scene import (
    NOTE,
    PLAIN,
    SMALL,
    STRONG,
    Box,
    Scene,
    Style,
    TextLine,
    boxed,
    in_a_row,
    paragraph,
    stacked,
)
from treewright.show.summaries import Summaries, about_test, keeps_unknowns, needs_unknown_mark, takes_unknowns

NAME_WIDTH = 128
FIGURES_WIDTH = 160
CONDITION_WIDTH = 132
# A number sits astride the top of its box, and a fold's sheets show beneath.
TAB = 6.5
SHEET = 3
BARS_HEIGHT = 38
SCALE_WIDTH = 76
NUMBER = Style(8, MUTED)


def unknown_mark() -> Scene:
    """Draw the question mark that shows where unknown values go."""
    mark = TextLine(6.5, 9.8, "?", Style(9, WHITE, True), "center")
    return Scene(13, 13, [Box(0, 0, 13, 13, MUTED, radius=6.5), mark])


class Cards:
    """Draws the boxes and labels of one tree.

    ``reached`` is a highlighted row's share in each node that it gets to.
    """

    def __init__(self, tree: Tree, hues: dict[int, str], with_bars: bool, reached: Mapping[int, float]) -> None:
        self.tree, self.hues, self.with_bars, self.reached = tree, hues, with_bars, reached
        self.summaries, self.paths = Summaries(tree), Paths(tree)

    def is_marked(self, item: Item) -> bool:
        """Whether unknown values go to a box, and no label says so. Siblings that are folded together have none."""
        if len(item) == 1:
            return needs_unknown_mark(self.paths, self.summaries.coverage, item[0])
        return any(takes_unknowns(self.paths, index) for index in item)

    def share_of_row(self, item: Item) -> float:
        """The highlighted row's share in a box."""
        return sum(self.reached.get(index, 0.0) for index in item)

    def is_fold(self, item: Item) -> bool:
        """Whether a box hides other nodes."""
        return len(item) > 1 or bool(self.tree.children(item[0]))

    def condition(self, item: Item) -> Scene:
        """Draw the label of the branch that leads to a box."""
        text = branch_label(self.paths, item[0], named=False) if len(item) == 1 else f"{len(item):,} other branches"
        share = self.share_of_row(item)
        words = paragraph(text, PLAIN._replace(bold=share > 0), CONDITION_WIDTH, "center", most_lines=6)
        if 0 < share < 1 - 1e-9:
            words = stacked([words, paragraph(f"{percent(share)} of the row", NOTE)], align="center")
        return boxed(in_a_row([words, unknown_mark()], 4) if self.is_marked(item) else words, Box(2, 1, 0, 0, None))

    def test(self, index: int) -> Scene:
        """Draw the box of a split that is open."""
        tree, split = self.tree, self.paths.split(index)
        name = paragraph(column_name(tree.schema, split.column), STRONG, NAME_WIDTH, "center")
        lines = [in_a_row([name, unknown_mark()], 4) if keeps_unknowns(tree, split) else name]
        style = NOTE if self.summaries.rates is None else NOTE._replace(colour=INK)
        lines += [paragraph(text, style, NAME_WIDTH, "center", most_lines=2) for text in about_test(tree, split)]
        if self.summaries.rates is None:
            return self._framed((index,), lines, WHITE, GREY, n_sheets=0)
        summary = self.summaries[index]
        lines[1:1] = [paragraph(text, SMALL, FIGURES_WIDTH, "center") for text in (summary.rate, summary.size) if text]
        return self._framed((index,), lines, WHITE if self.with_bars else summary.fill(self.hues), GREY, n_sheets=0)

    def end(self, item: Item) -> Scene:
        """Draw the box of a leaf, or of what is folded."""
        summary = self.summaries.of(item)
        lines = [paragraph(summary.heading, STRONG, NAME_WIDTH, "center")]
        lines += [paragraph(text, SMALL, FIGURES_WIDTH, "center") for text in summary.figures]
        if self.with_bars and summary.share and (len(item) == 1 or not self.tree.schema.target.is_numeric):
            lines.append(self._range(item[0]) if self.tree.schema.target.is_numeric else self._bars(item))
        if self.is_fold(item):
            hidden = counted(int(self.tree.leaves_below[list(item)].sum()), "leaf", "leaves")
            lines.append(paragraph(f"+ {hidden}", SMALL._replace(bold=True)))
        fill = WHITE if self.with_bars or not summary.share else summary.fill(self.hues)
        return self._framed(item, lines, fill, summary.hue(self.hues), n_sheets=2 * self.is_fold(item))

    def _framed(self, item: Item, lines: list[Scene], fill: str, border: str, n_sheets: int) -> Scene:
        is_lit = self.share_of_row(item) > 0
        number = str(self.tree.numbers[item[0]])
        width = max(NUMBER.width(number) + 7, 2 * TAB)
        # The box is wide enough for its edge to pass beside its number.
        box = Box(8, TAB + 0.5, 2 * width + 22, 0, fill, INK if is_lit else border, 6, 2.4 if is_lit else 1.1)
        face = boxed(stacked(lines, align="center"), box)
        card = Scene(face.width, TAB + face.height + n_sheets * SHEET)
        for sheet in range(n_sheets, 0, -1):
            inset = sheet * SHEET
            card.add(Box(inset, TAB + inset, face.width - 2 * inset, face.height, WHITE, border, 6, 0.8))
        card.put(face, 0, TAB)
        if len(item) == 1:
            card.add(Box(3, 0, width, 2 * TAB, WHITE, LINE, TAB, 0.8))
            card.add(TextLine(3 + width / 2, 9.4, number, NUMBER, "center"))
        return card

    def _bars(self, item: Item) -> Scene:
        """Each class's share of the rows, in a frame that stands for 100%."""
        counts = self.summaries.coverage.class_weights[list(item)].sum(axis=0)
        bars = [(counts[label], self.hues[label]) for label in sorted(self.hues)]
        if len(bars) < len(counts):
            bars.append((counts.sum() - sum(count for count, _ in bars), GREY))
        step = min(SCALE_WIDTH / len(bars), 22)
        scene = Scene(step * len(bars), BARS_HEIGHT + 7)
        for place, (count, hue) in enumerate(bars):
            height = BARS_HEIGHT * count / counts.sum()
            scene.add(Box(place * step + 0.7, 4, step - 1.4, BARS_HEIGHT, FAINT))
            if height > 0:
                scene.add(Box(place * step + 0.7, 4 + BARS_HEIGHT - height, step - 1.4, height, hue))
        return scene

    @cached_property
    def scale(self) -> tuple[float, float]:
        """The range that holds every node's mean and a standard deviation on either side."""
        means, spreads = self.summaries.coverage.means, self.summaries.coverage.spreads
        return float(np.nanmin(means - spreads)), float(np.nanmax(means + spreads))

    def _range(self, index: int) -> Scene:
        (low, high), mean = self.scale, self.summaries.coverage.means[index]
        unit = SCALE_WIDTH / (high - low) if high > low else 0.0
        x, reach = (mean - low) * unit, self.summaries.coverage.spreads[index] * unit
        track, band = Box(0, 6, SCALE_WIDTH, 8, FAINT), Box(x - reach, 6, 2 * reach, 8, tint(HUES[0], 0.8))
        return Scene(SCALE_WIDTH, 19, [track, band, Box(x - 1, 3, 2, 14, INK)])
