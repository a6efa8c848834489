"""The test with one branch for each level."""

from typing import Any, NamedTuple

from treewright.engine.entropy import Entropy
from treewright.engine.scan import Known, ScanRoom, impurity_of, next_value
from treewright.engine.site import Site
from treewright.learn.c45.candidates import Scoring
from treewright.model.nodes import VALUES, exceeds
from treewright.runtime import Array, kernel


class EachValue(NamedTuple):
    n_levels: Array

    @kernel
    def score_levels(
        self, bits: Entropy, scoring: Scoring, candidate: Any, column: int, known: Known, unknown: float, room: ScanRoom
    ) -> None:
        """The test is offered even if it gains nothing, which is how exclusive-or gets learned."""
        cost, sizes, n_large = 0.0, bits.term(unknown), 0
        position = 0
        while position < len(known.runs.entries):
            position, size, impurity = next_value(bits, known.runs, position, room)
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
    def write_groups(self, site: Site, node: Any) -> None:
        """This test has none."""
