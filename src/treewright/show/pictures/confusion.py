"""The confusion table, as a picture."""

import numpy as np

from treewright.errors import counted
from treewright.evaluation.scores import Scores
from treewright.runtime import Array
from treewright.show.colours import FAINT, HUES, WHITE, tint
from treewright.show.conditions import printable
from treewright.show.figures import amount, percent, rounded, rows_text
from treewright.show.pictures.fonts import wrapped
from treewright.show.pictures.page import keyed, page
from treewright.show.pictures.picture import Picture
from treewright.show.pictures.scene import NOTE, PLAIN, SMALL, Box, Scene, Style, TextLine, paragraph, swatch

RIGHT, WRONG = HUES[0], HUES[5]
MOST_CLASSES = 60
MOST_CLASSES_IN_LARGE_CELLS = 8
NAME_WIDTH = 190
GAP = 7


def confusion_picture(scores: Scores, used: Array) -> Picture:
    """Draw a confusion matrix.

    ``used`` are the classes that occur or are predicted. Of very many, those with most rows are shown.
    """
    shown = np.sort(used[np.argsort(-scores.totals[used], kind="stable")[:MOST_CLASSES]])
    names = [printable(scores.classes[label]) for label in shown.tolist()]
    table = _table(names, scores.confusion[np.ix_(shown, shown)], scores.totals[shown])
    legend = [keyed(swatch(12, 12, tint(hue, 1), hue, 3), name) for hue, name in ((RIGHT, "right"), (WRONG, "wrong"))]
    notes = ["Deeper colour is a larger share of the true class."]
    if scores.is_weighted:
        notes.append("Cells hold the rows' weights, and all rates are weighted.")
    if len(shown) < len(used):
        notes.append(f"Not shown: the {counted(len(used) - len(shown), 'class', 'classes')} with fewest rows.")
    title = f"{percent(1 - scores.error, 1)} right on {rows_text(scores.n_rows, scores.is_weighted)}"
    return Picture.of(page(table, title, legend, notes))


def _table(names: list[str], counts: Array, totals: Array) -> Scene:
    is_large = len(names) <= MOST_CLASSES_IN_LARGE_CELLS
    style, height = (PLAIN, 42.0) if is_large else (SMALL, 19.0)
    texts = [[rounded(count, 2) if count < 1 else amount(count, ",") for count in row] for row in counts.tolist()]
    width = max(84.0 if is_large else height, max(style.width(text) for row in texts for text in row) + GAP)
    sides = [paragraph(name, style, NAME_WIDTH, "right", most_lines=2 if is_large else 1) for name in names]
    heads = [paragraph(name, style, width - GAP, "center") if is_large else _upright(name, style) for name in names]
    corner, caption = paragraph("true", NOTE), paragraph("predicted", NOTE)
    left, top = max(side.width for side in [corner, *sides]) + GAP, max(head.height for head in heads) + 24
    table = Scene()
    table.put(caption, left + width * len(names) / 2, 0, "center")
    table.put(corner, left - GAP, top - corner.height - 4, "right")
    for place, (side, head) in enumerate(zip(sides, heads, strict=True)):
        table.put(side, left - GAP, top + (place + 0.5) * height - side.height / 2, "right")
        table.put(head, left + (place + 0.5) * width, top - head.height - 4, "center")
    grid = Scene(width * len(names), height * len(names))
    for (true, predicted), count in np.ndenumerate(counts):
        x, y, share = predicted * width, true * height, count / (totals[true] or 1)
        fill = tint(RIGHT if true == predicted else WRONG, share**0.7) if count else FAINT
        grid.add(Box(x, y, width, height, fill, WHITE, line_width=1.5))
        if count and is_large:
            grid.add(TextLine(x + width / 2, y + 33, percent(share), SMALL, "center"))
        if count or is_large:
            middle = 18 if count and is_large else height / 2 + 0.36 * style.size
            text = texts[true][predicted]
            grid.add(TextLine(x + width / 2, y + middle, text, style._replace(bold=is_large), "center"))
    table.put(grid, left, top)
    return table


def _upright(name: str, style: Style) -> Scene:
    (line,) = wrapped(name, NAME_WIDTH, style.size, most_lines=1)
    length = style.width(line)
    return Scene(1.28 * style.size, length, [TextLine(style.size, length, line, style, upright=True)])
