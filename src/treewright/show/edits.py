"""The audit trail of an edited tree, and the menu of splits at a node, in words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from treewright.errors import counted
from treewright.evaluation.splits import ColumnSplit
from treewright.model.model import Model
from treewright.show.conditions import printable, split_text
from treewright.show.figures import amount, figure_name, figure_text, percent, rounded
from treewright.show.tables import aligned

MOST_SIDES_SHOWN = 6


def edit_text(entry: dict[str, Any]) -> str:
    """One edit, what it changed, and a line for each limit that it broke."""
    return "\n  ".join([": ".join(filter(None, (printable(entry["edit"]), change_of(entry)))), *warnings_of(entry)])


def change_of(entry: dict[str, Any]) -> str:
    """The leaves and the figures before and after an edit. It is empty for an entry that has none."""
    if "leaves_after" not in entry:
        return ""
    before, after = entry["leaves_before"], entry["leaves_after"]
    parts = [f"{before:,} to " * (before != after) + counted(after, "leaf", "leaves")]
    for name in (name for name in ("error", "auc", "rmse") if f"{name}_before" in entry and f"{name}_after" in entry):
        before, after = (figure_text(name, entry[f"{name}_{moment}"]) for moment in ("before", "after"))
        parts.append(f"{figure_name(name)} {before}" + f" to {after}" * (before != after))
    rows = f"on {counted(entry['rows'], 'row')}" if entry.get("rows") else "by the leaves' own counts"
    return f"{', '.join(parts)}, {rows}."


def warnings_of(entry: dict[str, Any]) -> list[str]:
    """What an edit broke."""
    return [printable(text) for text in entry.get("warnings", ())]


def menu_text(candidates: Sequence[ColumnSplit], model: Model) -> str:
    """Each column's best test at a node, the best first, with the rows and the rate on each side."""
    target, event = model.schema.target, model.schema.target.event_label
    what = "mean" if target.is_numeric else f"rate of {printable(target.classes[event])}" if event is not None else ""
    lines = [["column", "gain", "test", f"rows{f' and {what}' * bool(what)} on each side"]]
    for one in candidates:
        if one.split is None or not one.figures:
            continue
        rates = [rounded(rate, 4) if target.is_numeric else percent(rate, 1) for rate in np.nan_to_num(one.rates)]
        sides = [amount(rows, ",") + (f": {rates[at]}" if rates and rows else "") for at, rows in enumerate(one.rows)]
        shown = " | ".join(sides[:MOST_SIDES_SHOWN] + ["..."] * (len(sides) > MOST_SIDES_SHOWN))
        name, gain = printable(one.column) + " *" * one.chosen, rounded(one.figures["gain"], 3)
        lines.append([name, gain, split_text(one.schema, one.split), shown])
    return aligned(lines, "<><<")
