"""The plots that have axes: ROC and gains curves, and error against size for a pruning path or a comparison."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter
from matplotlib.transforms import offset_copy

from treewright.errors import TreewrightError, counted
from treewright.evaluation.comparing import HIGHER_IS_BETTER, ComparisonResult
from treewright.evaluation.scores import Scores
from treewright.learn.reviewing import Labelled, pruning_path
from treewright.model.model import Model
from treewright.prune.rates import BRIER_SCORE
from treewright.show.colours import FAINT, GREY, HUES, INK, LINE, MUTED, hues_of
from treewright.show.conditions import printable
from treewright.show.figures import figure_name, figure_text
from treewright.show.pictures.fonts import properties_for, wrapped
from treewright.show.pictures.picture import Picture

MOST_CURVES = 6
DASHES = ("-", "--", "-.")
MARKERS = "osD^vP<X>*"
MOST_MARKED_TREES = 40
RING: dict[str, Any] = {"marker": "o", "markersize": 14, "fillstyle": "none", "color": INK, "ls": "", "mew": 1.8}
WIDE, SQUARE = (600.0, 420.0), (470.0, 470.0)
# Sizes are spaced by ratio once the largest is this many times the smallest.
RATIO_FOR_LOG_SCALE = 30


def curves_picture(scores: Scores, rarest: int, chosen: int | None, *, as_gains: bool) -> Picture:
    """Draw ROC or gains curves.

    Of the ``chosen`` class against the rest. By default: of the rarer of two, or of each of the commonest few.
    """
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
            share = scores.totals[labels[0]] / scores.totals.sum()
            lines += axes.plot([0, share, 1], [0, 1, 1], "--", color=GREY, linewidth=1)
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


def path_picture(model: Model, rows: Labelled | None, cv: Any) -> Picture:
    """Draw error against leaves along the cost-complexity path, with the 1-SE choice."""
    tree, path = model.tree, pruning_path(model, rows, cv)
    leaves, names = path["leaves"], ["training rows"]
    marker = "o" if len(leaves) <= MOST_MARKED_TREES else ""
    is_rate = not tree.schema.target.is_numeric and tree.decision.costs is None and not model.is_judged_by_rates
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
        _scale_sizes(axes, leaves.tolist())
        if is_rate:
            in_percent(axes.yaxis)
        return lines

    measure = "error" if is_rate else tree.objective.loss_name if tree.schema.target.is_numeric else "cost per row"
    measure = BRIER_SCORE if model.is_judged_by_rates else measure
    return chart(WIDE, f"Pruning the tree for {printable(tree.schema.target.name)}", ("leaves", measure), names, plot)


def comparison_picture(result: ComparisonResult) -> Picture:
    """Draw each compared model's measure against its size.

    A colour for each learner, with a line through those of its models that beat all of its smaller ones.
    """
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
        _scale_sizes(axes, [one.size for one in sized])
        if result.measure == "error":
            in_percent(axes.yaxis)
        return lines

    labels = ("size, in leaves or rules", f"cross-validated {figure_name(result.measure)}")
    return chart(WIDE, f"Models for {printable(result.target)}", labels, names, plot)


def chart(
    size: tuple[float, float],
    title: str,
    labels: tuple[str, str],
    names: Sequence[str],
    plot: Callable[[Axes], list[Any]],
    n_columns: int | None = None,
) -> Picture:
    """Make a picture with axes, a title and a legend.

    ``plot`` draws, and returns what stands for each of the ``names`` in the legend, which goes below the axes.
    """
    heading = "\n".join(wrapped(title, size[0] - 100, 13, True, most_lines=2))
    n_columns = n_columns or (2 if len(names) > 3 else 1)
    entries = ["\n".join(wrapped(name, (size[0] - 80) / n_columns - 45, 9.5, most_lines=3)) for name in names]
    legend_height = 12 * sum(entry.count("\n") + 1.4 for entry in entries) / n_columns

    def draw(axes: Axes) -> None:
        handles = plot(axes)
        axes.set_title(
            heading, loc="left", fontproperties=properties_for(heading, 13, True), color=INK, parse_math=False
        )
        axes.set_xlabel(labels[0], color=MUTED)
        axes.set_ylabel(labels[1], color=MUTED)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(LINE)
        axes.tick_params(color=LINE, labelcolor=MUTED)
        axes.grid(color=FAINT)
        axes.set_axisbelow(True)
        font = properties_for("".join(entries), 9.5)
        below = offset_copy(axes.transAxes, axes.get_figure(root=True), y=-40, units="points")
        place: dict[str, Any] = {"loc": "upper left", "borderaxespad": 0}
        # Blank labels come first, since matplotlib would leave out a name that starts with an underscore.
        legend = axes.legend(handles, [" "] * len(entries), ncols=n_columns, prop=font, frameon=False, **place)
        legend.set_bbox_to_anchor((0, 0), below)
        for text, entry in zip(legend.get_texts(), entries, strict=True):
            text.set(text=entry, color=INK, parse_math=False)

    return Picture(size[0], size[1] + legend_height, draw, heading + "".join(entries))


def _scale_sizes(axes: Axes, sizes: Sequence[float]) -> None:
    """Scale the x axis for sizes of models: by ratio, if they range widely."""
    if max(sizes) >= RATIO_FOR_LOG_SCALE * max(min(sizes), 1):
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(sizes) < 2000 else (1,)))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter("{x:,.0f}")


def in_percent(*axis_lines: Any) -> None:
    """Mark some axes in percentages."""
    for axis in axis_lines:
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(PercentFormatter(1))
