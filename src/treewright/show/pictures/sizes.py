"""Error against size: along a pruning path, and among compared models."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from treewright.allowed import FOLDS
from treewright.errors import TreewrightError, counted
from treewright.evaluation.comparing import HIGHER_IS_BETTER, Compared
from treewright.learn.reviewing import Labelled, pruning_path
from treewright.model.model import Model
from treewright.show.colours import GREY, HUES, INK
from treewright.show.conditions import printable
from treewright.show.figures import figure_name
from treewright.show.pictures.charts import WIDE, chart, in_percent, space_sizes
from treewright.show.pictures.picture import Picture

MARKERS = "osD^vP<X>*"
MOST_MARKED_TREES = 40
RING: dict[str, Any] = {"marker": "o", "markersize": 14, "fillstyle": "none", "color": INK, "ls": "", "mew": 1.8}


def path_picture(model: Model, rows: Labelled | None, cv: Any) -> Picture:
    FOLDS.or_none().require("cv", cv)
    tree, path = model.tree, pruning_path(model, rows, cv)
    leaves, names = path["leaves"], ["training rows"]
    marker = "o" if len(leaves) <= MOST_MARKED_TREES else ""
    is_rate = not tree.schema.target.is_numeric and tree.stakes.costs is None
    if "error" in path:
        errors, margins = path["error"], path["standard_error"]
        best, chosen = int(path["chosen_min"].argmax()), int(path["chosen_1se"].argmax())
        names += [
            f"{'held-out rows' if cv is None else 'cross-validated'}, ± 1 SE",
            "least error + 1 SE",
            f"least error: {counted(int(leaves[best]), 'leaf', 'leaves')}",
            f"1-SE choice: {counted(int(leaves[chosen]), 'leaf', 'leaves')}",
        ]

    def plot(axes: Axes) -> list[Any]:
        lines: list[Any] = axes.plot(leaves, path["training_error"], "--", color=HUES[1], marker=marker, markersize=4)
        if "error" in path:
            band = axes.fill_between(leaves, errors - margins, errors + margins, color=HUES[0], alpha=0.15, linewidth=0)
            lines.append((band, *axes.plot(leaves, errors, color=HUES[0], marker=marker, markersize=4, linewidth=2)))
            lines.append(axes.axhline(errors[best] + margins[best], color=GREY, linestyle=":", linewidth=1.2))
            lines += axes.plot(leaves[best], errors[best], "D", color=INK, markersize=5)
            lines += axes.plot(leaves[chosen], errors[chosen], **RING)
        space_sizes(axes, leaves.tolist())
        if is_rate:
            in_percent(axes.yaxis)
        return lines

    measure = "error" if is_rate else tree.objective.loss_name if tree.schema.target.is_numeric else "cost per row"
    return chart(WIDE, f"Pruning the tree for {printable(tree.schema.target.name)}", ("leaves", measure), names, plot)


def comparison_picture(result: Compared) -> Picture:
    """A colour for each learner, with a line through those of its models that beat all of its smaller ones."""
    sized = [one for one in result.candidates if one.size]
    if not sized:
        raise TreewrightError("None of the compared models has a size to plot. Compare some trees or rule sets too.")
    learners, chosen, best = list(dict.fromkeys(one.learner for one in sized)), result.recommended, result.best
    sign = -1 if result.measure in HIGHER_IS_BETTER else 1
    names = list(learners)
    if chosen is not None:
        names += ["1 SE from the best readable", f"recommended: {chosen.learner}, size {chosen.size:,}"]

    def plot(axes: Axes) -> list[Any]:
        lines: list[Any] = []
        for place, learner in enumerate(learners):
            own = sorted((one.size, *result.loss(one)) for one in sized if one.learner == learner)
            (sizes, losses, _), hue, marker = np.array(own).T, HUES[place % len(HUES)], MARKERS[place % len(MARKERS)]
            leads = losses <= np.minimum.accumulate(losses)
            axes.plot(sizes[~leads], sign * losses[~leads], marker, color=hue, markersize=4, alpha=0.4)
            lines += axes.plot(
                sizes[leads], sign * losses[leads], color=hue, marker=marker, markersize=5, linewidth=1.4
            )
        if chosen is not None and best is not None:
            lines.append(axes.axhline(sign * sum(result.loss(best)), color=GREY, linestyle=":", linewidth=1.2))
            lines += axes.plot(chosen.size, sign * result.loss(chosen).mean, **RING)
        space_sizes(axes, [one.size for one in sized])
        if result.measure == "error":
            in_percent(axes.yaxis)
        return lines

    labels = ("size, in leaves or rules", f"cross-validated {figure_name(result.measure)}")
    return chart(WIDE, f"Models for {printable(result.target)}", labels, names, plot)
