"""C5.0's ``.costs`` file, whose lines are ``predicted class, true class: cost``."""

import math
from collections.abc import Sequence
from itertools import islice

from treewright.data.c45_tokens import declared_tokens
from treewright.errors import TreewrightError, suggestion


def parse_costs(text: str, source: str, classes: Sequence[str]) -> dict[tuple[str, str], float]:
    """``{(true, predicted): cost}``, for each mistake whose cost is not 1. A right answer always costs 0."""
    costs, known = {}, set(classes)
    tokens = declared_tokens(text, "c50")
    while entry := list(islice(tokens, 3)):
        where = f"{source}, line {entry[0].line}"
        if len(entry) < 3 or (entry[0].terminator, entry[1].terminator) != (",", ":"):
            raise TreewrightError(f"{where}: this is not a cost. Write 'predicted class, true class: cost'.")
        predicted, true, number = (token.text for token in entry)
        for name in (predicted, true):
            if name not in known:
                raise TreewrightError(f"{where}: there is no class {name!r}. {suggestion(name, classes)}")
        try:
            cost = float(number)
        except ValueError:
            cost = math.nan
        if not 0 <= cost < math.inf:
            raise TreewrightError(f"{where}: the cost {number!r} is not allowed. Give a number of zero or more.")
        costs[true, predicted] = cost
    return {(true, predicted): cost for (true, predicted), cost in costs.items() if true != predicted and cost != 1}
