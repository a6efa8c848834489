"""A model as the report's script runs it: see predict.js."""

import math
from typing import Any

from treewright.model.ensembles import Boosted, Forest, members_of
from treewright.model.lowering import inputs_of, shares_without_votes, tables_of
from treewright.model.model import Model
from treewright.model.nodes import NO_BRANCH, STAYS, TOLERANCE
from treewright.model.predictor import Predictor
from treewright.model.rules import RuleSet
from treewright.show.conditions import printable

CODES = {"NO_BRANCH": NO_BRANCH, "STAYS": STAYS, "TOLERANCE": TOLERANCE}
# The power of ten that a percent sign stands for in a column of plain numbers, by how the training file was read.
PERCENT_POWERS: dict[str | None, int] = {"points": 0, "fraction": -2}


def logic_of(predictor: Predictor) -> dict[str, Any]:
    """The lowered model, and how its members' answers are combined."""
    target, members = predictor.schema.target, members_of(predictor)
    logic = {
        "isNumeric": target.is_numeric,
        "isSingle": predictor.schema.precision == "single",
        "isRules": isinstance(members[0], RuleSet),
        "seen": target.seen or [True],
        "ifNoVotes": shares_without_votes(predictor),
        "members": [tables_of(member)._asdict() for member in members],
    }
    if isinstance(predictor, Boosted):
        return logic | {"voting": "confidence", "favourite": predictor.favourite}
    return logic | ({"voting": "mean"} if isinstance(predictor, Forest) else {})


def form_columns(model: Model) -> list[dict[str, Any]]:
    """The fields of the form: one for each column that the model tests."""
    predictor = model.predictor
    ranges = {position: ends for position, *ends in model.metadata.get("training", {}).get("ranges", ())}
    with_not_applicable = set().union(*(member.columns_with_not_applicable for member in members_of(predictor)))
    return [
        {
            "index": position,
            "name": printable(column.name),
            "levels": list(map(printable, column.levels)) if column.has_levels else None,
            "form": column.kind if column.form == "plain" else column.form,
            "unit": printable(column.unit),
            "percentPower": None if column.unit else PERCENT_POWERS.get(predictor.schema.habits.percent),
            "range": ranges.get(position),
            "rangeText": " to ".join(column.spell(end) for end in ranges.get(position, ())),
            "wordsForUnknown": words,
            "replacements": [(given, math.nan if meant is None else meant) for given, meant in replacements.items()],
            "takesNotApplicable": position in with_not_applicable,
        }
        for position, column, _, words, replacements in inputs_of(predictor)
    ]
