"""The whole of the compact learner: sample, bin, set the prices, search, and count the tree on all rows."""

import math
from functools import partial

import numpy as np

from treewright.data.by_class import cost_matrix
from treewright.data.schema import Target
from treewright.data.table import Table
from treewright.errors import TreewrightError, counted, notice
from treewright.learn.compact.binning import bin_table
from treewright.learn.compact.draft import MOST_DEPTH, Limits, SearchProblem
from treewright.learn.compact.finishing import finished_tree
from treewright.learn.compact.objective import LOG_LOSS, POISSON, SQUARED_ERROR, objective_of
from treewright.learn.compact.prices import priced
from treewright.learn.compact.sampling import Sample, draw_sample
from treewright.learn.compact.search import search
from treewright.learn.compact.settings import CompactCommon, CompactSettings, as_rows
from treewright.learn.settings import Fitted
from treewright.model.building import tree_from_splits
from treewright.model.decision import BayesDecision
from treewright.model.objectives import OBJECTIVES
from treewright.runtime import Array, Runner

MOST_OWN_LEAVES = 2048
# Unless the user says otherwise a leaf has this many rows, or this share of a table that is too small for that.
USUAL_LEAST_ROWS, USUAL_LEAST_SHARE = 5, 0.02
# In a sample, a leaf must clear its least size by this many standard errors.
SAMPLING_MARGIN = 4
# The search takes about as long as this many greedy trees, which decides when it is compiled and threaded.
GREEDY_TREES = 16


def fit_compact(table: Table, settings: CompactCommon, runner: Runner) -> Fitted:
    """Search for the most accurate tree of its size."""
    runner.expect(table.values.size * GREEDY_TREES * max(settings.effort, 1))
    directions, least_rows = _directions(table, settings), _least_rows(table, settings)
    criterion = settings.criterion if isinstance(settings, CompactSettings) else "squared_error"
    kind, event = _kind_of_loss(table, criterion), _constrained_class(table.schema.target) if directions.any() else 0
    decision = BayesDecision(costs=cost_matrix(getattr(settings, "costs", None), table.schema.target))
    seed = settings.random_state or 0
    sample = draw_sample(table, settings.effort, seed, runner)
    if len(sample.rows) < table.n_rows:
        notice(
            f"The search looks at a sample of {len(sample.rows):,} rows, and the tree is then counted on all "
            f"{table.n_rows:,}. A higher effort takes a larger sample."
        )
    bins, binned = bin_table(table, sample.rows, directions, runner)
    objective = objective_of(table, sample, kind, decision.costs, event)
    limits = _limits(settings, sample, least_rows, bool(directions.any()))
    problem = SearchProblem(bins, objective, limits, np.arange(table.n_classes if kind == LOG_LOSS else 2))
    problem = priced(problem, settings.max_leaf_nodes is None, runner)
    chain = search(problem, settings.effort, seed, runner)
    build = partial(tree_from_splits, table=table, runner=runner, decision=decision, objective_name=criterion)
    return Fitted(finished_tree(problem, chain, binned, table, build, least_rows, runner))


def _limits(settings: CompactCommon, sample: Sample, least_rows: int, is_monotonic: bool) -> Limits:
    least_rows += math.ceil(SAMPLING_MARGIN * math.sqrt(least_rows * (sample.repeats.max() - 1)))
    most_depth = MOST_DEPTH if settings.max_depth is None else min(int(settings.max_depth), MOST_DEPTH)
    most_leaves = min(
        int(settings.max_leaf_nodes or MOST_OWN_LEAVES),
        2**most_depth,
        len(sample.rows),
        max(int(sample.repeats.sum()) // least_rows, 1),
    )
    return Limits(most_leaves, most_depth, least_rows, is_monotonic)


def _least_rows(table: Table, settings: CompactCommon) -> int:
    least = settings.min_samples_leaf
    if least is None:
        return min(USUAL_LEAST_ROWS, math.ceil(USUAL_LEAST_SHARE * table.n_rows))
    if least > table.n_rows:
        raise TreewrightError(
            f"min_samples_leaf is {least:,}, but the table has only {counted(table.n_rows, 'row')}. Give less."
        )
    return as_rows(least, table.n_rows)


def _directions(table: Table, settings: CompactCommon) -> Array:
    """Each column's monotonic constraint: 1, -1 or 0."""
    directions = np.zeros(len(table.schema.columns), np.int64)
    for name, direction in (settings.monotonic_cst or {}).items():
        position = table.schema.position_of(name, "monotonic_cst")
        column = table.schema.columns[position]
        if direction and column.kind == "category" and not column.ordered:
            raise TreewrightError(
                f"monotonic_cst names {column.name!r}, whose categories have no order. "
                "Make it an ordered category, or leave it out of monotonic_cst."
            )
        directions[position] = direction
    return directions


def _constrained_class(target: Target) -> int:
    """The position of the class whose rate monotonic constraints are about. A numeric target has one class."""
    if target.event_label is None and len(target.sorted_seen) > 2:
        raise TreewrightError(
            f"monotonic_cst is about the rate of one class, and {target.name!r} has {len(target.sorted_seen)}. "
            "Name that class in the setting event."
        )
    return target.event_label or 0


def _kind_of_loss(table: Table, criterion: str) -> int:
    if table.targets is None:
        return LOG_LOSS
    OBJECTIVES[criterion].check(table.targets, table.schema.target.name)
    return POISSON if criterion == "poisson" else SQUARED_ERROR
