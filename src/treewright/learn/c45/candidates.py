"""What C4.5 knows of each column's best test at a node."""

from typing import Any, NamedTuple

import numpy as np

from treewright.engine.criterion import Entropy, impurity_of
from treewright.engine.splitting.column import KnownValues
from treewright.engine.splitting.context import NodeContext
from treewright.engine.splitting.scan import ScanScratch, next_value
from treewright.model.nodes import VALUES, exceeds
from treewright.runtime import Array, kernel

# Release 8's margin in comparing gains and errors.
EPSILON = 0.001

CANDIDATE = np.dtype(
    [
        ("gain", "f8"),
        ("information", "f8"),  # Split information: the entropy of the branches' sizes.
        ("kind", "i8"),
        ("n_branches", "i8"),  # 0 if the column offers no test.
        ("below", "i8"),  # The ranks on either side of a threshold.
        ("above", "i8"),
    ]
)


class Scoring(NamedTuple):
    min_cases: float
    by_ratio: bool


class EachValue(NamedTuple):
    n_levels: Array

    @kernel
    def score_levels(
        self,
        bits: Entropy,
        scoring: Scoring,
        candidate: Any,
        column: int,
        known: KnownValues,
        unknown: float,
        scratch: ScanScratch,
    ) -> None:
        """The test is offered even if it gains nothing, which is how exclusive-or gets learned."""
        cost, sizes, n_large = 0.0, bits.term(unknown), 0
        position = 0
        while position < len(known.sorted_column.entries):
            position, size, impurity = next_value(bits, known.sorted_column, position, scratch)
            cost += impurity
            sizes += bits.term(size)
            n_large += int(not exceeds(scoring.min_cases, size))
        if n_large >= 2:
            weight = known.weight + unknown
            candidate["kind"], candidate["n_branches"] = VALUES, self.n_levels[column]
            candidate["gain"] = (impurity_of(bits, known.totals, known.present) - cost) / weight
            candidate["information"] = bits.impurity(weight, sizes) / weight

    def findings(self, column: int) -> list[Array]:
        return []

    @kernel
    def write_groups(self, context: NodeContext, node: Any) -> None:
        """This test has none."""
