"""What an analysis of segments found, in sentences. The printed result and the workbook both say them."""

from collections.abc import Iterator

import numpy as np

from treewright.errors import counted, listing
from treewright.evaluation.segments.rates import LARGE_SHIFT, SOME_SHIFT
from treewright.evaluation.segments.tables import SegmentTables
from treewright.show.conditions import printable
from treewright.show.events import event_equation
from treewright.show.figures import percent
from treewright.show.segments.columns import Formats


def subject_of(tables: SegmentTables) -> str:
    """What the rate or the mean is of, such as ``rate of bad = yes``."""
    counts, target = tables.counts, tables.counts.model.schema.target
    if counts.event is not None:
        return f"rate of {event_equation(counts.model.with_event(counts.event).schema.target)}"
    if counts.exposure is not None:
        return f"{printable(target.name)} for each unit of {printable(counts.exposure)}"
    return f"mean of {printable(target.name)}"


def shift_in_words(index: float, has_shifted: bool) -> str:
    """What a population stability index is usually taken to mean."""
    if np.isnan(index):
        return "not known"
    if not has_shifted:
        return "stable" if index < SOME_SHIFT else "may be chance"
    return "some shift" if index < LARGE_SHIFT else "large shift"


def acceptance(tables: SegmentTables) -> str:
    """Which way the cut-offs run."""
    end = "highest" if tables.counts.question.accept == "high" else "lowest"
    return f"accepting the segments of {end} training {tables.rate} first"


def findings(tables: SegmentTables, *, compares: bool = True) -> Iterator[str]:
    """The riskiest segment, those that have moved, the best cut-off and the periods that have shifted.

    Unless it ``compares`` the rows with those of training, it says nothing of moves.
    """
    table, text, rate = tables.segments, Formats(tables).text, tables.rate
    if tables.has_outcomes:
        if tables.has_events and tables.whole.total and len(tables.indices) > 1:
            top = int(np.abs(table["capture"] - table["cumulative_share"])[:-1].argmax())
            which = "The highest segment holds" if top == 0 else f"The {top + 1:,} highest segments hold"
            of = "exposure" if tables.counts.exposure else "weight" if tables.counts.is_weighted else "rows"
            share, capture = percent(table["cumulative_share"][top]), percent(table["capture"][top])
            yield f"{which} {share} of the {of} and {capture} of the events."
        moved = [
            f"leaf {table['leaf'][at]} ({text(rate, table[f'training_{rate}'][at])} to {text(rate, table[rate][at])})"
            for at in np.flatnonzero(table["moved"])
        ]
        if moved:
            yield f"The {rate} has moved from training by more than chance allows in {listing(moved, 4, str)}."
        elif compares:
            yield f"No segment's {rate} has moved from training by more than chance allows."
    if "best" in tables.cutoffs:
        best = {name: column[tables.cutoffs["best"].argmax()] for name, column in tables.cutoffs.items()}
        if best["leaf"] is None:
            yield "No cut-off makes a profit: it is best to accept no segment."
        else:
            yield (
                f"The best cut-off accepts {percent(best['accepted'], 1)}, as far as leaf {best['leaf']}, with a "
                f"{rate} of {text(rate, best[rate])} and a profit of {text('profit', best['profit'])}."
            )
    if tables.counts.periods and not np.isnan(indices := tables.stability["psi"]).all():
        shifted = [printable(period) for period in tables.stability["period"][tables.stability["shifted"]]]
        if shifted:
            yield f"The mix of segments has shifted (PSI of {SOME_SHIFT} or more) in {listing(shifted, 6, str)}."
        else:
            yield f"The mix of segments is stable, or within chance of it, in {counted(len(indices), 'period')}."
