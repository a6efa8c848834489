"""What is worth saying about a fit: signs that the model, or the table, is not what the user hoped."""

import math
from collections.abc import Iterator
from itertools import compress

import numpy as np

from treewright.data.formula import quoted
from treewright.data.table import Table
from treewright.errors import listing
from treewright.evaluation.scores import Scores
from treewright.model.predictor import Predictor
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.runtime import Runner
from treewright.scale.resources import rows_within_budget

# With fewer rows, any of these patterns may be chance.
LEAST_ROWS = 20
# Nearly every column is cleared by this many rows, without reading the rest.
FIRST_ROWS = 500
LEAST_ERROR_GAP = 0.05
LEAST_RMSE_RATIO = 1.5
USELESS_ERROR_RATIO = 0.9
LEAST_USEFUL_AUC = 0.6


def remarks_on_fit(predictor: Predictor, table: Table) -> Iterator[str]:
    """The signs that a fit went wrong, in one line each with its cure."""
    if isinstance(predictor, Tree | RuleSet):
        yield from _remarks_on_answers(predictor, table)
    yield from remarks_on_columns(table)


def remarks_on_columns(table: Table) -> Iterator[str]:
    """Point out the columns that give the target away."""
    if table.n_rows < LEAST_ROWS:
        return
    names = np.array([column.name for column in table.schema.columns], object)
    perfect = names[[_gives_away(table, column) for column in range(len(names))]]
    if len(perfect):
        subject = "The column {} alone predicts" if len(perfect) == 1 else "The columns {} each predict"
        formula = " - ".join([f"{quoted(table.schema.target.name)} ~ .", *map(quoted, perfect[:3])])
        yield (
            f"{subject.format(listing(perfect))} {table.schema.target.name!r} perfectly. If that is not known before "
            f"the outcome is, leave it out with the formula {formula!r}."
        )


def remark_on_gap(training: float, held_out: float, n_held: int, is_numeric: bool) -> str | None:
    """Say so if a tree or rule set does far worse on held-out rows. The figures are error rates, or RMSEs."""
    if is_numeric:
        is_far = n_held >= LEAST_ROWS and held_out > LEAST_RMSE_RATIO * training
        figures = f"RMSE is {training:.4g} on the training rows but {held_out:.4g}"
    else:
        is_far = held_out - training > max(LEAST_ERROR_GAP, 2 * math.sqrt(held_out * (1 - held_out) / n_held))
        figures = f"error is {training:.1%} on the training rows but {held_out:.1%}"
    cure = "so the model has learned noise, or the rows differ. Try a smaller one: `compare` finds the size."
    return f"The {figures} on held-out ones, {cure}" if is_far else None


def only_ranks(error: float, baseline: float, auc: float) -> bool:
    """Whether a model ranks rows well although its labels are hardly better than the commonest class."""
    return error > USELESS_ERROR_RATIO * baseline and auc >= LEAST_USEFUL_AUC


def remark_on_ranking(scores: Scores, auc: float) -> str | None:
    """Say so if a model ``only_ranks``."""
    if not (scores.classes and only_ranks(scores.error, scores.baseline, auc)):
        return None
    return (
        "The error is about that of always giving the commonest class, or higher. The rates still "
        f"rank the rows: the AUC is {auc:.3f}, where chance has 0.5."
    )


def _remarks_on_answers(predictor: Tree | RuleSet, table: Table) -> Iterator[str]:
    target, is_tree = table.schema.target, isinstance(predictor, Tree)
    if np.ptp(table.labels if table.targets is None else table.targets) == 0:
        yield f"Every row has the same {target.name!r}, so there is nothing to learn. Check the target."
    elif len(predictor) == 1:
        what = "The tree is a single leaf" if is_tree else "There is no rule but the default"
        cure = "" if target.is_numeric else "; if a class is rare, give costs or class_weight='balanced'"
        yield f"{what}, so every row gets the same answer. Let `compare` try other learners and sizes{cure}."
    elif not target.is_numeric:
        answers = predictor.answers[predictor.is_leaf] if isinstance(predictor, Tree) else predictor.answers
        is_given = np.bincount(answers, minlength=target.n_classes) > 0
        never = list(compress(target.classes, (table.class_weights > 0) & ~is_given))
        finding = f"The {'tree' if is_tree else 'rule set'} never predicts {listing(never)}"
        if never == [target.event]:
            yield (
                f"{finding}, which is nowhere the likelier class. Its rates still rank the rows, as `segments` shows; "
                "for labels, give costs or class_weight='balanced'."
            )
        elif never:
            yield f"{finding}. If that matters, give costs or class_weight='balanced', or use the probabilities."


def _as_many_as_fit(table: Table) -> slice:
    """All rows or, of a table on disk, an even sample that can be sorted within its budget."""
    most = rows_within_budget(table.n_rows, 2, Runner(0, budget=table.budget))
    return slice(None, None, -(-table.n_rows // most))


def _gives_away(table: Table, column: int) -> bool:
    """Whether one column alone predicts the target perfectly."""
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
        if is_numeric:
            is_orderly = (steps >= 0).all() or (steps <= 0).all()
        else:
            is_orderly = np.count_nonzero(steps) < sum(table.schema.target.seen)
        if not (has_levels or is_orderly):
            return False
    return bool(np.ptp(outcomes) and (not has_levels or 2 * np.count_nonzero(is_tie) >= len(ordered)))
