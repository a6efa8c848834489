"""Plots of segments: their rates, the cut-offs, the deciles and the periods."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from treewright.allowed import one_of
from treewright.evaluation.segments.rates import LARGE_SHIFT, SOME_SHIFT, ratio
from treewright.evaluation.segments.tables import SegmentTables
from treewright.runtime import Array
from treewright.show.colours import GREY, HUES, INK, WHITE, rate_fill, tint
from treewright.show.conditions import printable, shortened
from treewright.show.pictures.charts import chart, in_percent
from treewright.show.pictures.fonts import properties_for
from treewright.show.pictures.picture import Picture
from treewright.show.segments.columns import Formats
from treewright.show.segments.findings import subject_of

SIZE = (560.0, 340.0)
MOST_BARS = 40
MOST_TICKS = 24
LONGEST_TICK = 12
NUMBER_FORMAT = "{x:,.12g}"
BLUE, RED = HUES[0], HUES[5]


def rates_picture(tables: SegmentTables) -> Picture:
    """Each segment's rate with its interval, beside its rate in training. Of very many, the largest are drawn."""
    table, rate = tables.segments, tables.rate
    shown = np.sort(np.argsort(-tables.sums.size, kind="stable")[:MOST_BARS])
    places, rates, has_moved = np.arange(len(shown)), table[rate][shown], table["moved"][shown]
    reach = np.abs([table[f"{rate}_{end}"][shown] - rates for end in ("low", "high")])

    def plot(axes: Axes) -> list[Any]:
        bars = axes.bar(places, rates, 0.7, color=tint(BLUE, 0.7))
        moved = [axes.bar(places[has_moved], rates[has_moved], 0.7, color=tint(RED, 1))] if has_moved.any() else []
        axes.errorbar(places, rates, reach, fmt="none", ecolor=INK, elinewidth=0.9, capsize=2)
        old = axes.plot(places + 0.22, table[f"training_{rate}"][shown], "D", color=INK, markerfacecolor=WHITE, ms=5)
        _name_ticks(axes, table["leaf"][shown].tolist(), MOST_BARS)
        _format_rates(axes, tables)
        return [bars, *moved, *old]

    moves = ["moved by more than chance allows"] if has_moved.any() else []
    names = ["these rows, with the 95% interval", *moves, "training"]
    some = "" if len(shown) == len(tables.indices) else f" (the {len(shown)} largest of {len(tables.indices):,})"
    return chart(SIZE, f"The {subject_of(tables)}, by segment{some}", ("leaf", rate), names, plot)


def cutoffs_picture(tables: SegmentTables, *, of_profits: bool) -> Picture:
    """The profit, or the rate among those accepted, against the share that is accepted."""
    table, figure = tables.cutoffs, "profit" if of_profits else tables.rate
    across, heights, best = table["accepted"], table[figure], np.flatnonzero(table.get("best", []))

    def plot(axes: Axes) -> list[Any]:
        lines = axes.plot(across, heights, "o-" if len(across) <= MOST_BARS else "-", color=BLUE, linewidth=2, ms=4.5)
        if len(best):
            lines += axes.plot(across[best], heights[best], "o", color=RED, markerfacecolor="none", ms=13, mew=2)
        last_named = -1.0
        for leaf, x, y in zip(table["leaf"][1:], across[1:], heights[1:], strict=True):
            if x - last_named > 0.035 and np.isfinite(y):
                axes.annotate(str(leaf), (x, y), (0, 9), textcoords="offset points", ha="center", color=INK, size=8.5)
                last_named = x
        axes.set_xlim(-0.02, 1.03)
        axes.margins(y=0.12)
        in_percent(axes.xaxis)
        if of_profits:
            axes.yaxis.set_major_formatter(NUMBER_FORMAT)
        else:
            _format_rates(axes, tables)
        return lines

    names = ["a cut-off, with the last leaf that it accepts"]
    names += [f"the best: a profit of {Formats(tables).text('profit', table['profit'][at])}" for at in best]
    end = "highest" if tables.counts.question.accept == "high" else "lowest"
    title = "Profit at each cut-off" if of_profits else f"The {subject_of(tables)} among those accepted"
    return chart(SIZE, title, (f"share accepted, from the {end} training {tables.rate}", figure), names, plot)


def deciles_picture(tables: SegmentTables) -> Picture:
    """Each decile's rate, beside what its segments had in training."""
    table, rate = tables.deciles, tables.rate

    def plot(axes: Axes) -> list[Any]:
        bars = axes.bar(table["decile"], table[rate], 0.7, color=tint(BLUE, 0.7))
        expected = axes.plot(table["decile"], table["expected"], "D", color=INK, markerfacecolor=WHITE, ms=5)
        overall = axes.axhline(tables.figures[rate], color=GREY, linestyle="--", linewidth=1.2)
        axes.set_xticks(table["decile"])
        _format_rates(axes, tables)
        return [bars, *expected, overall]

    labels = (f"decile, from the highest training {rate} down", rate)
    return chart(SIZE, f"The {subject_of(tables)}, by decile", labels, ["these rows", "expected", "all rows"], plot)


def periods_picture(tables: SegmentTables, show: str) -> Picture:
    """The segments' shares, their rates, or the stability index, in each period."""
    one_of("share", "rate", "mean", "psi").require("show", show)
    title, label, names, draw = {"share": _shares, "psi": _indices}.get(show, _rates)(tables)
    periods = [printable(period) for period in tables.counts.periods]

    def plot(axes: Axes) -> list[Any]:
        handles = draw(axes, np.arange(len(periods)))
        _name_ticks(axes, periods, MOST_TICKS // 2)
        return handles

    by = printable(str(tables.counts.question.by))
    return chart(SIZE, f"{title}, by {by}", ("", label), names, plot, n_columns=3 if len(names) > 4 else None)


# A title, the name of the upright axis, the legend's names, and what draws at the periods' places.
Drawing = tuple[str, str, list[str], Callable[[Axes, Array], list[Any]]]


def _shares(tables: SegmentTables) -> Drawing:
    groups, names = _groups(tables)
    weights = tables.by_period.all_weight
    shares = np.array([weights[:, group].sum(axis=1) for group in groups]) / weights.sum(axis=1)
    # Red above the base rate and blue below it, as in the tree, but in even steps so that neighbours differ.
    n_above = sum(tables.scores[group].mean() > tables.training.base_rate for group in groups)
    above, below = (np.linspace(1, 0, count, endpoint=False) for count in (n_above, len(groups) - n_above))
    fills = list(map(rate_fill, [*above, *-below[::-1]]))

    def draw(axes: Axes, places: Array) -> list[Any]:
        bottoms = shares.cumsum(axis=0) - shares
        bars = [
            axes.bar(places, own, 0.85, bottom=bottom, color=fill, edgecolor=GREY, linewidth=0.4)
            for own, bottom, fill in zip(shares, bottoms, fills, strict=True)
        ]
        axes.set_ylim(0, 1)
        in_percent(axes.yaxis)
        return bars

    return "Each segment's share", f"share, from the highest {tables.rate} up", names, draw


def _rates(tables: SegmentTables) -> Drawing:
    (groups, names), sums = _groups(tables), tables.by_period

    def draw(axes: Axes, places: Array) -> list[Any]:
        lines = []
        for group, hue in zip(groups, HUES, strict=False):
            rates = ratio(sums.total[:, group].sum(axis=1), sums.size[:, group].sum(axis=1))
            lines += axes.plot(places, rates, "o-", color=hue, linewidth=1.5, ms=3)
        _format_rates(axes, tables)
        return lines

    return f"The {subject_of(tables)} in each segment", tables.rate, names, draw


def _indices(tables: SegmentTables) -> Drawing:
    indices = tables.stability["psi"]

    def draw(axes: Axes, places: Array) -> list[Any]:
        bars = axes.bar(places, indices, 0.7, color=tint(BLUE, 0.7))
        limits = ((SOME_SHIFT, HUES[1]), (LARGE_SHIFT, RED))
        return [bars, *(axes.axhline(limit, color=hue, linestyle="--", linewidth=1.2) for limit, hue in limits)]

    names = ["against the training rows", f"{SOME_SHIFT}: some shift", f"{LARGE_SHIFT}: a large shift"]
    return "Population stability index", "PSI", names, draw


def _groups(tables: SegmentTables) -> tuple[list[Array], list[str]]:
    """The segments one by one or, if they outnumber the hues, in runs of neighbours. And the name of each."""
    filled, write = np.flatnonzero(tables.sums.all_weight), Formats(tables).text
    groups, names = np.array_split(filled, min(len(filled), len(HUES))), []
    for group in groups:
        leaves, rates = tables.numbers[group].tolist(), [write("rate", tables.scores[at]) for at in group[[-1, 0]]]
        which = f"leaf {leaves[0]}" if len(group) == 1 else f"leaves {', '.join(map(str, leaves))}"
        names.append(f"{which if len(group) <= 3 else f'{len(group):,} leaves'} ({' to '.join(dict.fromkeys(rates))})")
    return groups, names


def _name_ticks(axes: Axes, names: Sequence[Any], most: int) -> None:
    step = -(-len(names) // most)
    texts = [shortened(str(name), LONGEST_TICK) for name in names[::step]]
    is_crowded = len(texts) * (max(map(len, texts)) + 1) > 85
    look: dict[str, Any] = {"rotation": 30, "ha": "right"} if is_crowded else {}
    font = properties_for("".join(texts), 8.5)
    axes.set_xticks(range(0, len(names), step), texts, fontproperties=font, parse_math=False, **look)


def _format_rates(axes: Axes, tables: SegmentTables) -> None:
    if tables.has_events:
        axes.set_ylim(bottom=0)
    if tables.counts.event is None:
        axes.yaxis.set_major_formatter(NUMBER_FORMAT)
    else:
        in_percent(axes.yaxis)
