"""What the plots with axes have in common."""

from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter
from matplotlib.transforms import offset_copy

from treewright.show.colours import FAINT, INK, LINE, MUTED
from treewright.show.pictures.fonts import properties_for, wrapped
from treewright.show.pictures.picture import Picture

WIDE, SQUARE = (600.0, 420.0), (470.0, 470.0)
# Sizes are spaced by ratio once the largest is this many times the smallest.
RATIO_FOR_LOG_SCALE = 30


def chart(
    size: tuple[float, float],
    title: str,
    labels: tuple[str, str],
    names: Sequence[str],
    plot: Callable[[Axes], list[Any]],
) -> Picture:
    """``plot`` draws, and returns what stands for each of the ``names`` in the legend, which goes below the axes."""
    heading = "\n".join(wrapped(title, size[0] - 100, 13, True, most_lines=2))
    n_columns = 2 if len(names) > 3 else 1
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
        # Blank labels come first, since matplotlib would leave out a name that starts with an underscore.
        legend = axes.legend(
            handles,
            [" "] * len(entries),
            loc="upper left",
            bbox_to_anchor=(0, 0),
            ncols=n_columns,
            prop=font,
            frameon=False,
        )
        legend.borderaxespad, legend.borderpad = 0, 0
        legend.set_bbox_to_anchor(
            (0, 0), offset_copy(axes.transAxes, axes.get_figure(root=True), y=-40, units="points")
        )
        for text, entry in zip(legend.get_texts(), entries, strict=True):
            text.set(text=entry, color=INK, parse_math=False)

    return Picture(size[0], size[1] + legend_height, draw, heading + "".join(entries))


def space_sizes(axes: Axes, sizes: Sequence[float]) -> None:
    if max(sizes) >= RATIO_FOR_LOG_SCALE * max(min(sizes), 1):
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(sizes) < 2000 else (1,)))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter("{x:,.0f}")


def in_percent(*axis_lines: Any) -> None:
    for axis in axis_lines:
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(PercentFormatter(1))
