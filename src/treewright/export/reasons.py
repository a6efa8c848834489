"""The reasons of each row, as SQL."""

from treewright.export.query import Query
from treewright.model.lowering import plain
from treewright.model.paths import Constraint
from treewright.model.reasons import MET, UNKNOWN, UNMET
from treewright.model.rules import RuleSet
from treewright.model.segments import possible_segments
from treewright.model.tree import Tree
from treewright.show.segments.reasons import ReasonWording


def reason_cases(predictor: Tree | RuleSet, wording: ReasonWording, query: Query) -> dict[str, str]:
    """A formula for each rank of reason. It reads the ``leaf`` and, where a row may not meet a reason, its value."""
    by_leaf = {
        int(predictor.numbers[index]): wording.of_segment(index) for index in possible_segments(predictor).tolist()
    }
    formulas = {}
    for rank, name in enumerate(wording.names):
        cases = "".join(
            f"  WHEN {leaf} THEN {_text(reasons[rank], wording, query)}\n"
            for leaf, reasons in sorted(by_leaf.items())
            if rank < len(reasons)
        )
        formulas[name] = f"CASE leaf\n{cases}END" if cases else f"NULLIF({query.dialect.text('')}, '')"
    return formulas


def _text(reason: Constraint | None, wording: ReasonWording, query: Query) -> str:
    texts = {standing: query.dialect.text(text) for standing, text in wording.words(reason).items()}
    if reason is None:
        return texts[MET]
    cases = [(f"{query.value(reason.column)} IS NULL", texts[UNKNOWN])] if UNKNOWN in texts else []
    if UNMET in texts:
        return query.choose([*cases, (query.meets([plain(reason, query.schema)]), texts[MET])], texts[UNMET])
    return query.choose(cases, texts[MET])
