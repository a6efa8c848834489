"""A split as a value: what a node tests, and where each row goes from it.

Kernels keep the same facts in node records. Everything else reads and writes them through ``Split``.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from treewright.model.nodes import NO_BRANCH, NODE, Tests, branch_of
from treewright.runtime import Array

# In the order of their codes in a record, which start from 1.
SplitKind = Literal["values", "threshold", "groups", "presence"]
_KINDS: tuple[SplitKind, ...] = get_args(SplitKind)
_AS_THEY_ARE = ("column", "n_branches", "strict", "unknown", "names_unknown", "has_not_applicable")


class Split(NamedTuple):
    """A test on one column.

    ========== ====================================================================================================
    kind       branches
    ========== ====================================================================================================
    threshold  0 for ``value <= threshold`` (``<`` if ``strict``) and 1 for the rest; 2 for C5.0's N/A, if it has that
    values     one for each level
    groups     ``groups[level]``, which may also be ``NO_BRANCH`` or ``STAYS``
    presence   0 for any known value and 1 for an unknown
    ========== ====================================================================================================

    Branches 0 and 1 of a ``mirrored`` split have changed places. A row that the test cannot place tries the
    ``surrogates``, and then goes by ``unknown``: down that branch, into all (``NO_BRANCH``) or no further (``STAYS``).
    If it ``names_unknown``, the condition of that branch says "or missing".

    ``score`` is the figure that the tree's ``score_name`` names, and ``agreement`` a surrogate's adjusted agreement.
    A split that ``is_forced`` was chosen by the user, who alone may prune it.
    """

    kind: SplitKind
    column: int
    n_branches: int = 2
    strict: bool = False
    mirrored: bool = False
    unknown: int = NO_BRANCH
    names_unknown: bool = False
    has_not_applicable: bool = False
    threshold: float = 0.0
    soft_bounds: tuple[float, float] | None = None
    groups: tuple[int, ...] = ()
    surrogates: tuple["Split", ...] = ()
    score: float = 0.0
    agreement: float = 0.0
    p_value: float = 0.0
    is_forced: bool = False

    @property
    def highest_low_value(self) -> float:
        """The largest number on the low side of the threshold."""
        return math.nextafter(self.threshold, -math.inf) if self.strict else self.threshold

    def branch_of(self, value: float) -> int:
        """The branch that the test itself gives an encoded value, or ``NO_BRANCH`` or ``STAYS``."""
        return self.branches_of([value])[0]

    def branches_of(self, values: Sequence[float]) -> list[int]:
        """The same for each of several values."""
        tests = records_of([self])
        return [branch_of(tests.nodes[0], tests.groups, value) for value in values]

    def levels_taking(self, *routes: int) -> tuple[int, ...]:
        """The levels that a split on groups gives any of these routes."""
        return tuple(level for level, route in enumerate(self.groups) if route in routes)

    def branches_of_levels(self, n_levels: int) -> Sequence[int]:
        """The branch of each level of a column of categories."""
        if self.kind == "presence":
            return [int(self.mirrored)] * n_levels
        return range(n_levels) if self.kind == "values" else self.groups


def split_from(record: Any, groups: Array, surrogates: Array, n_levels: Array) -> Split:
    """Read a node's split from its record, and from the arrays that the record points into."""

    def read(fields: dict[str, Any]) -> Split:
        kind, cut, start = _KINDS[fields["kind"] - 1], fields["threshold"], fields["groups"]
        return Split(
            kind,
            **{name: fields[name] for name in _AS_THEY_ARE},
            mirrored=bool(fields["mirrored"]),
            threshold=math.nextafter(cut, math.inf) if fields["strict"] else cut,
            soft_bounds=(fields["lower"], fields["upper"]) if fields["lower"] != fields["upper"] else None,
            groups=tuple(groups[start : start + n_levels[fields["column"]]].tolist()) if kind == "groups" else (),
        )

    node = _by_name(record)
    stand_ins = map(_by_name, surrogates[node["surrogates"] : node["surrogates"] + node["n_surrogates"]])
    return read(node)._replace(
        surrogates=tuple(read(one)._replace(n_branches=2, agreement=one["score"]) for one in stand_ins),
        **{name: node[name] for name in ("score", "p_value", "is_forced")},
    )


def _by_name(record: Any) -> dict[str, Any]:
    return dict(zip(record.dtype.names, record.item(), strict=True))


def records_of(splits: Sequence[Split | None]) -> Tests:
    """A record for each split, or a leaf for ``None``. They are not yet linked to their children, nor counted."""
    surrogates = [one._replace(score=one.agreement) for split in splits if split for one in split.surrogates]
    records = np.zeros(len(splits) + len(surrogates), NODE)
    records["unknown"] = NO_BRANCH
    tests = [split for split in (*splits, *surrogates) if split]
    at = np.flatnonzero([*map(bool, splits), *map(bool, surrogates)])
    fields = dict(zip(Split._fields, zip(*tests, strict=True), strict=False))
    for name in (*_AS_THEY_ARE, "mirrored", "score", "p_value", "is_forced") if tests else ():
        records[name][at] = fields[name]
    records["kind"][at] = [_KINDS.index(split.kind) + 1 for split in tests]
    records["threshold"][at] = cuts = [split.highest_low_value for split in tests]
    bounds = [split.soft_bounds or (cut, cut) for split, cut in zip(tests, cuts, strict=True)]
    records["lower"][at], records["upper"][at] = np.reshape(bounds, (-1, 2)).T
    for name in ("groups", "surrogates"):
        lengths = np.array([len(own) for own in fields.get(name, ())], np.intp)
        records[name][at] = np.cumsum(lengths) - lengths
    records["n_surrogates"][at], groups = lengths, [branch for split in tests for branch in split.groups]
    return Tests(records[: len(splits)], np.array(groups, np.int32), records[len(splits) :])
