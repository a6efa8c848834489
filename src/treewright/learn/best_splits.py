"""A column's best split, found outside of growing: to force it on the root, or to compare it with others."""

from dataclasses import replace

import numpy as np

from treewright.data.columns import dates
from treewright.data.schema import Column
from treewright.data.table import Table
from treewright.engine import GrowerParams
from treewright.errors import TreewrightError
from treewright.learn.cart.growing import CartGrower
from treewright.learn.cart.settings import CartClassSettings
from treewright.learn.compact.cuts import candidate_cuts
from treewright.learn.id3 import grow_id3
from treewright.learn.presence import with_presence_columns, with_presence_tests
from treewright.learn.settings import SplitForm, TreeSettings
from treewright.model.building import tree_from_splits
from treewright.model.nodes import NO_BRANCH
from treewright.model.splits import Split
from treewright.runtime import Runner


def best_split(
    table: Table, column: int, form: SplitForm, runner: Runner, branches_unknowns: bool = False
) -> Split | None:
    """Find a column's best split of a table's rows, with the low side first; ``None`` if the column offers none.

    Unknowns are shared out. If the learner ``branches_unknowns`` they get a branch instead, and known against missing
    competes as a split of its own.
    """
    described, values, cuts = table.schema.columns[column], table.values[:, [column]], None
    if form.has_round_cuts and not described.has_levels:
        cuts = candidate_cuts(values[~np.isnan(values)], described)[0]
        values = np.where(np.isnan(values), np.nan, np.searchsorted(cuts, values))
    alone = replace(table, schema=replace(table.schema, columns=(described,)), values=values)
    wider, sources = with_presence_columns(alone, runner) if branches_unknowns else (alone, np.empty(0, int))
    params = GrowerParams(max_depth=1, branches_unknowns=branches_unknowns)
    if form.is_binary:
        least = max(int(form.least_branch), 1)
        settings = CartClassSettings(criterion=form.criterion, min_samples_split=2, min_samples_leaf=least)
        grower = CartGrower(wider, settings, params, runner)
        stump = grower.grow(grower.ranked, runner)
    else:
        stump = grow_id3(wider, params, runner, form.least_branch)
    if len(stump) == 1:
        return None
    split = with_presence_tests(stump, alone.schema, sources, runner).split(0)
    if cuts is not None and split.kind == "threshold":
        split = split._replace(threshold=float(cuts[int(split.threshold)]), strict=False)
    unknown = split.n_branches - 1 if split.names_unknown else NO_BRANCH
    return split._replace(column=column, mirrored=False, unknown=unknown)


def required_split(table: Table, column: int, form: SplitForm, runner: Runner) -> Split | None:
    """Find the best split of a column that must be split; ``None`` only if the column has one value.

    If the form allows none, its least branch is given up. A column that tells nothing by itself still has none in
    CART's sense, and then gets ID3's.
    """
    for wanted in (form, form._replace(least_branch=0), SplitForm()):
        if split := best_split(table, column, wanted, runner):
            break
    return split


def forced_split(table: Table, settings: TreeSettings, runner: Runner) -> Split | None:
    """Find the split that ``first_split`` and ``first_threshold`` ask for."""
    if settings.first_split is None:
        return None
    column, form = table.schema.position_of(settings.first_split, "first_split"), settings._form()
    described = table.schema.columns[column]
    if settings.first_threshold is not None:
        return _cut_at(table, column, _as_value(settings.first_threshold, described), runner)
    split = required_split(table, column, form, runner)
    if split is None:
        raise TreewrightError(f"first_split names {described.name!r}, which has only one value. Name another column.")
    if form.is_binary and split.kind == "values":
        sizes = tree_from_splits([split, *[None] * split.n_branches], table, runner).weights[1:]
        return Split("groups", column, groups=tuple(int(level != sizes.argmax()) for level in range(len(sizes))))
    return split


def _as_value(threshold: float | str, column: Column) -> float:
    if column.has_levels:
        raise TreewrightError(f"{column.name!r} holds categories, which have no threshold. Leave first_threshold out.")
    try:
        if column.kind == "date":
            return float(dates(column.name, np.array([str(threshold)], "datetime64[us]")).data[0])
        return float(threshold)
    except ValueError:
        example = "a date such as '2024-01-31'" if column.kind == "date" else "a number"
        raise TreewrightError(f"first_threshold={threshold!r} does not suit {column.name!r}. Give {example}.") from None


def _cut_at(table: Table, column: int, threshold: float, runner: Runner) -> Split:
    """Make the split at a given threshold. Its score is that of a column which holds each row's side."""
    values = table.values[:, column]
    if not ((values <= threshold).any() and (values > threshold).any()):
        described = table.schema.columns[column]
        raise TreewrightError(
            f"first_threshold={described.spell(threshold)} has no rows on one side. Give one within the range of "
            f"{described.name!r}."
        )
    sides = np.where(np.isnan(values), np.nan, values > threshold)
    schema = replace(table.schema, columns=(table.schema.columns[column],))
    alone = replace(table, schema=schema, values=sides[:, None])
    scored = best_split(alone, 0, SplitForm(True, "gini"), runner)
    return Split("threshold", column, threshold=threshold, score=scored.score if scored else 0.0)
