"""ROC and gains curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from treewright.errors import TreewrightError
from treewright.evaluation.scores import Scores
from treewright.show.colours import GREY, HUES, hues_of
from treewright.show.conditions import printable
from treewright.show.figures import figure_text
from treewright.show.pictures.charts import SQUARE, chart, in_percent
from treewright.show.pictures.picture import Picture

MOST_CURVES = 6
DASHES = ("-", "--", "-.")


def curves_picture(scores: Scores, rarest: int, chosen: int | None, *, as_gains: bool) -> Picture:
    """Of the ``chosen`` class against the rest. By default: of the rarer of two, or of each of the commonest few."""
    present = [label for label in np.argsort(-scores.totals, kind="stable").tolist() if scores.totals[label]]
    if len(present) < 2 or chosen not in (None, *present):
        raise TreewrightError("A curve needs rows of its class and rows of others. Give rows of both sorts.")
    labels = [chosen] if chosen is not None else [rarest] if len(present) == 2 else sorted(present[:MOST_CURVES])
    curves = [scores.curve(label) for label in labels]
    hues = hues_of(len(scores.classes), labels) if len(labels) > 1 else {labels[0]: HUES[0]}
    names = [printable(scores.classes[label]) for label in labels]
    if not as_gains:
        names = [f"AUC {figure_text('auc', curve.area)}: {name}" for name, curve in zip(names, curves, strict=True)]
    has_ideal = as_gains and len(labels) == 1

    def plot(axes: Axes) -> list[Any]:
        lines = []
        for place, (label, (_, hits, false_alarms)) in enumerate(zip(labels, curves, strict=True)):
            across = hits + false_alarms if as_gains else false_alarms
            look: Any = {"color": hues[label], "linestyle": DASHES[place % len(DASHES)], "linewidth": 2, "zorder": 3}
            lines += axes.plot(across / across[-1], hits / hits[-1], **look)
        if has_ideal:
            lines += axes.plot(
                [0, scores.totals[labels[0]] / scores.totals.sum(), 1], [0, 1, 1], "--", color=GREY, lw=1
            )
        lines += axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1.2)
        axes.set(xlim=(-0.015, 1.015), ylim=(-0.015, 1.015))
        in_percent(axes.xaxis, axes.yaxis)
        return lines

    across = "rows taken, likeliest first" if as_gains else "other rows taken for the class (false positive rate)"
    names += [*(["a perfect model"] if has_ideal else []), "chance"]
    return chart(SQUARE, _title(as_gains, labels, present), (across, "rows of the class found (recall)"), names, plot)


def _title(as_gains: bool, labels: Sequence[int], present: Sequence[int]) -> str:
    kind = "Gains" if as_gains else "ROC"
    if len(labels) == 1:
        return f"{kind} curve"
    some = "each class" if len(labels) == len(present) else f"the {len(labels)} commonest of {len(present):,} classes"
    return f"{kind} curves of {some}"
