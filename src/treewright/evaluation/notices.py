"""What is worth saying about a fit: signs that the model, or the table, is not what the user hoped."""

import math
import re
from collections.abc import Iterator

import numpy as np

from treewright.data.blocks import blocks
from treewright.data.table import Table
from treewright.errors import listing
from treewright.model.model import Body
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner
from treewright.scale.resources import rows_within_budget

# With fewer rows, any of these patterns may be chance.
LEAST_ROWS = 20
# Nearly every column is cleared by this many rows, without reading the rest.
FIRST_ROWS = 500
DISTINCT_SHARE = 0.9
LEAST_ERROR_GAP = 0.05
LEAST_RMSE_RATIO = 1.5
_NAMED_AS_ID = re.compile(r"(?i:(^|[\W_])(id|key|no|nr|number|index))$|[a-z]I[Dd]$")


def remarks_on_fit(body: Body, table: Table) -> Iterator[str]:
    """One line each, with its cure."""
    if isinstance(body, Tree | RuleSet):
        yield from _remarks_on_answers(body, table)
    yield from remarks_on_columns(table)


def remarks_on_columns(table: Table) -> Iterator[str]:
    if table.n_rows < LEAST_ROWS:
        return
    names = np.array([column.name for column in table.schema.columns], object)
    is_identifier = np.array([_is_identifier(table, column) for column in range(len(names))])
    if is_identifier.any():
        yield (
            f"{_subject(names[is_identifier], 'looks like an identifier', 'look like identifiers')}, which says "
            f"nothing about new rows. Leave it out with the formula {_without(table, names[is_identifier])}."
        )
    perfect = names[[not is_identifier[column] and _gives_away(table, column) for column in range(len(names))]]
    if len(perfect):
        yield (
            f"{_subject(perfect, 'alone predicts', 'each predict')} {table.schema.target.name!r} perfectly. If that "
            f"is not known before the outcome is, leave it out with the formula {_without(table, perfect)}."
        )


def remark_on_gap(training: float, held_out: float, n_held: int, is_numeric: bool) -> str | None:
    """For one tree or rule set. The figures are error rates, or RMSEs."""
    if is_numeric:
        is_far = n_held >= LEAST_ROWS and held_out > LEAST_RMSE_RATIO * training
        figures = f"RMSE is {training:.4g} on the training rows but {held_out:.4g}"
    else:
        is_far = held_out - training > max(LEAST_ERROR_GAP, 2 * math.sqrt(held_out * (1 - held_out) / n_held))
        figures = f"error is {training:.1%} on the training rows but {held_out:.1%}"
    cure = "so the model has learned noise, or the rows differ. Try a smaller one: `compare` finds the size."
    return f"The {figures} on held-out ones, {cure}" if is_far else None


def _remarks_on_answers(body: Tree | RuleSet, table: Table) -> Iterator[str]:
    target, is_tree = table.schema.target, isinstance(body, Tree)
    if np.ptp(table.labels if table.targets is None else table.targets) == 0:
        yield f"Every row has the same {target.name!r}, so there is nothing to learn. Check the target."
    elif len(body) == 1:
        what = "The tree is a single leaf" if is_tree else "There is no rule but the default"
        cure = "" if target.is_numeric else "; if a class is rare, give costs or class_weight='balanced'"
        yield f"{what}, so every row gets the same answer. Let `compare` try other learners and sizes{cure}."
    elif not target.is_numeric:
        answers = body.answers[body.is_leaf] if isinstance(body, Tree) else body.answers
        never = [target.classes[label] for label in np.setdiff1d(np.flatnonzero(table.class_weights), answers)]
        if never:
            yield (
                f"The {'tree' if is_tree else 'rule set'} never predicts {listing(never)}. If that matters, give costs "
                "or class_weight='balanced', or use the probabilities."
            )


def _is_identifier(table: Table, column: int) -> bool:
    """Categories that hardly repeat; or whole numbers that never do, and that count up or are named as a key."""
    described, values = table.schema.columns[column], table.values[:, column]
    if described.has_levels:
        if len(described.levels) < LEAST_ROWS * DISTINCT_SHARE:
            return False
        occurs, n_known = np.zeros(len(described.levels), bool), 0
        for rows in blocks(len(values)):
            known = values[rows][~np.isnan(values[rows])]
            occurs[known.astype(np.intp)], n_known = True, n_known + len(known)
        return n_known >= LEAST_ROWS and bool(np.count_nonzero(occurs) >= DISTINCT_SHARE * n_known)
    samples = values[:FIRST_ROWS], values[_as_many_as_fit(table)]
    if described.kind != "number" or not all(map(_are_whole_and_distinct, samples)):
        return False
    return bool(np.ptp(values) < 2 * len(values) or _NAMED_AS_ID.search(described.name))


def _as_many_as_fit(table: Table) -> slice:
    """All rows or, of a table on disk, an even sample that can be sorted within its budget."""
    most = rows_within_budget(table.n_rows, 2, Runner(0, budget=table.budget))
    return slice(None, None, -(-table.n_rows // most))


def _are_whole_and_distinct(values: Array) -> bool:
    return bool(np.isfinite(values).all() and (values == np.trunc(values)).all()) and (
        len(np.unique(values)) == len(values)
    )


def _gives_away(table: Table, column: int) -> bool:
    values, outcomes = table.values[:, column], table.labels if table.targets is None else table.targets
    has_levels, is_numeric = table.schema.columns[column].has_levels, table.targets is not None
    for rows in (slice(None, None, max(table.n_rows // FIRST_ROWS, 1)), _as_many_as_fit(table)):
        order = np.argsort(values[rows], kind="stable")
        ordered, steps = values[rows][order], np.diff(outcomes[rows][order])
        is_known = ~np.isnan(ordered)
        is_tie = (ordered[1:] == ordered[:-1]) | ~(is_known[1:] | is_known[:-1])
        if steps[is_tie].any():
            return False
        # Among numbers, each class must be one stretch, and a numeric target must only rise or only fall.
        steps = steps[is_known[1:]]
        is_orderly = (steps >= 0).all() or (steps <= 0).all()
        if not has_levels and not (
            is_orderly if is_numeric else np.count_nonzero(steps) < sum(table.schema.target.seen)
        ):
            return False
    return bool(np.ptp(outcomes) and (not has_levels or 2 * np.count_nonzero(is_tie) >= len(ordered)))


def _subject(names: Array, one: str, several: str) -> str:
    return f"The column {listing(names)} {one}" if len(names) == 1 else f"The columns {listing(names)} {several}"


def _without(table: Table, names: Array) -> str:
    target, *others = (
        name if re.fullmatch(r"[A-Za-z_][\w.]*", name) else f"`{name}`"
        for name in (table.schema.target.name, *names[:3])
    )
    return repr(" - ".join([f"{target} ~ .", *others]))
