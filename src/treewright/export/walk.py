"""SQL for a large tree that shares rows out: a table of its branches, and a recursive query that walks down it."""

from collections.abc import Iterator, Sequence

import numpy as np

from treewright.errors import TreewrightError
from treewright.export.dialects import filled, indented, whens
from treewright.export.query import Query
from treewright.export.votes import edges_from, low_share, require_exact_bounds
from treewright.model.lowering import Span, fork_at, lowest_number, span_of
from treewright.model.nodes import STAYS, TOLERANCE
from treewright.model.paths import Constraint
from treewright.model.tree import Tree

# What a line of the table takes: values in its range whole; those, and a share of an unknown; or a share of the former.
RANGE, RANGE_AND_UNKNOWN, SHARE_OF_RANGE = range(3)
_FIELDS = ["parent", "node", "next_test", "above", "up_to", "takes", "part", "whole"]
_LEGEND = """\
-- A row at `parent` goes on to `node` if the value tested there is in the range from `above` to `up_to`.
-- If `takes` is 1, the share part / whole of an unknown goes too; if 2, only that share of a value in the range goes.
"""
_NOTHING: list[Span] = [(0.0, 0.0)]


def walk_down(tree: Tree, query: Query, with_leaf: bool) -> list[str]:
    """Add the stages, and return the names of the votes. The last stage may also have each row's ``leaf``."""
    require_exact_bounds(tree)
    dialect, prefix = query.dialect, query.prefix
    if tree.depth > dialect.most_steps:
        raise TreewrightError(
            f"The tree is {tree.depth:,} tests deep, and {dialect.title} follows at most {dialect.most_steps:,}. "
            "Export to Python, or prune the tree."
        )
    query.read_inputs(coded=True)
    lines = [line for index in np.flatnonzero(~tree.is_leaf).tolist() for line in _lines(tree, index)]
    optional = ["least_share"] * bool(tree.routing.least_share) + ["soft_low", "cut", "soft_high"] * tree.is_soft
    _add_table(query, "branches", _FIELDS + optional, lines, _LEGEND)
    ends = {int(line[1] or 0) for line in lines if not line[2]}
    outputs = [
        [end, label, output, tree.depths[tree.by_number[abs(end) - 1]] * (len(tree) + 1)]
        for end in sorted(ends)
        for label, output in enumerate(tree.outputs[tree.by_number[abs(end) - 1]].tolist(), 1)
        if output or tree.schema.target.is_numeric
    ]
    _add_table(query, "leaves", ["node", "label", "figure", *["tier"] * with_leaf], outputs)
    query.add("walk", _recursion(tree, query))

    query.source = f"{prefix}walk AS walk\nLEFT JOIN {prefix}leaves AS leaves ON leaves.node = walk.node"
    # The root keeps a row of which no share is left.
    at_ends, walk, leaves, leaf = "\nWHERE walk.node = 1 OR leaves.node IS NOT NULL", "walk.", "leaves.", {}
    if with_leaf:
        carried = [f"walk.{name}" for name in ("row_id", *query.carried, "share")]
        carried += ["leaves.node", "label", "figure", "tier"]
        largest = "MAX(CASE WHEN leaves.node IS NOT NULL THEN walk.share END) OVER (PARTITION BY walk.row_id)"
        query.select("ends", carried, {"largest": largest}, at_ends)
        # Of equal shares the shallowest wins, and then the lowest number. A tier is larger than any number.
        least = f"MIN(CASE WHEN share >= largest * {query.term(1 - TOLERANCE)} THEN {{}} END)"
        leaf = {"leaf": f"COALESCE({least.format('tier + ABS(node)')}\n  - {least.format('tier')}, 1)"}
        at_ends = walk = leaves = ""
    votes = {
        f"vote_{label}": f"SUM(CASE WHEN {leaves}label = {label} THEN {walk}share * {leaves}figure ELSE 0 END)"
        for label in range(1, tree.outputs.shape[1] + 1)
    }
    keys = [walk + name for name in ("row_id", *query.carried)]
    query.select("votes", keys, votes | leaf, f"{at_ends}\nGROUP BY {', '.join(keys)}")
    return list(votes)


def _add_table(
    query: Query, name: str, fields: list[str], rows: Sequence[Sequence[float | None]], legend: str = ""
) -> None:
    # A column of nothing but NULL would have no type.
    nothing = query.dialect.as_double("NULL")
    texts = [
        [("NULL" if number else nothing) if cell is None else query.term(float(cell)) for cell in row[: len(fields)]]
        for number, row in enumerate(rows)
    ]
    query.add(name, legend + query.dialect.table(fields, texts), fields if query.dialect.names_in_heading else ())


def _lines(tree: Tree, index: int) -> Iterator[list[float | None]]:
    """A node's lines in the table of branches. A row that stays at a test goes to the negative of its number."""
    fork = fork_at(tree, index)
    for route, end, taken, shared, part, whole in edges_from(tree, index, fork):
        first, *others = _ranges(taken) or _NOTHING
        ways: list[tuple[Span, int, float, float]] = [(span, RANGE, 1, 1) for span in others]
        if shared:
            ways += [(first, RANGE_AND_UNKNOWN, part, whole)]
            ways += [(span, SHARE_OF_RANGE, part, whole) for span in _ranges(shared)]
        elif taken:
            ways += [(first, RANGE_AND_UNKNOWN if taken.missing else RANGE, 1, 1)]
        least_share, bounds = (fork.least_share, fork.soft) if route in (0, 1) else (0.0, None)
        next_test = 0 if route == STAYS else tree.split_columns[end] + 1
        number = -tree.numbers[end] if route == STAYS else tree.numbers[end]
        for span, *share in ways:
            yield [tree.numbers[index], number, next_test, *span, *share, least_share, *(bounds or (0.0,) * 3)]


def _ranges(constraint: Constraint | None) -> list[Span]:
    if constraint is None or not constraint.known:
        return []
    if constraint.levels is None:
        return [span_of(constraint)]
    runs: list[Span] = []
    for level in constraint.levels:
        runs.append((runs.pop()[0] if runs and runs[-1][1] == level - 1 else level - 1, level))
    return runs


def _recursion(tree: Tree, query: Query) -> str:
    carried, prefix, apply = ["row_id", *query.keys, *query.names.values()], query.prefix, query.apply
    is_taken = "(b.above IS NULL OR w.tested > b.above) AND w.tested <= b.up_to"
    cases = [(f"w.tested IS NULL OR b.takes = {SHARE_OF_RANGE}", "w.share * b.part / b.whole")]
    if tree.is_soft:
        is_between = "w.tested > b.soft_low AND w.tested < b.soft_high"
        lower, cut, upper = map(query.as_float, ("b.soft_low", "b.cut", "b.soft_high"))
        widths = (apply("-", cut, lower), apply("-", upper, cut))
        low = low_share(query, "w.tested", ("b.soft_low", "b.cut", "b.soft_high"), widths)
        cases += [(f"{is_between} AND b.up_to = b.cut", f"w.share * {low}"), (is_between, f"w.share * (1 - {low})")]
        is_taken = f"({is_taken} OR {is_between})"
    share = query.choose(cases, "w.share")
    if tree.routing.least_share:
        is_taken += f"\n  AND ({share} >= b.least_share OR w.tested <= {query.term(lowest_number(tree.schema))})"
    tested = whens((column + 1, f"w.{name}") for column, name in query.names.items())
    first = {"node": "1", "share": query.as_float(1.0), "tested": query.as_float(query.value(tree.split_columns[0]))}
    query.source = f"{prefix}inputs"
    start = query.statement(carried, first)
    rest = [filled([f"w.{name}" for name in carried], ", "), "b.node", query.as_float(share)]
    items = ",\n".join([*rest, query.as_float(f"CASE b.next_test {tested} END")])
    return (
        f"{start}\nUNION ALL\nSELECT\n{indented(items)}\n"
        f"FROM {prefix}walk AS w\nJOIN {prefix}branches AS b ON b.parent = w.node\n"
        f"WHERE w.tested IS NULL AND b.takes = {RANGE_AND_UNKNOWN}\n  OR {is_taken}"
    )
