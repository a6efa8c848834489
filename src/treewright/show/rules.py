"""Any model's leaves or rules as a table, and a set of rules as text."""

import math

import numpy as np

from treewright.evaluation.scores import as_counts
from treewright.model.coverage import Coverage
from treewright.model.ensembles import members_of
from treewright.model.predictor import CustomPredictor, Predictor
from treewright.model.rules import RuleSet
from treewright.model.segments import SegmentConditions
from treewright.model.tree import Tree
from treewright.runtime import Array
from treewright.show.conditions import Wording, printable
from treewright.show.figures import figure_text, percent, resolutions, rounded
from treewright.show.summaries import Summaries
from treewright.show.tables import TextTable, aligned

OTHERWISE = "otherwise"


def rule_table(predictor: Predictor, *, whole: bool = True) -> dict[str, Array]:
    """Tabulate a model: columns by name, with a row for each leaf or rule.

    Those of an ensemble follow one another, by ``tree``. Unless the table is ``whole``, long lists of categories are
    cut short.
    """
    if isinstance(predictor, CustomPredictor):
        raise predictor.lacks("rules")
    wording = Wording(predictor.schema, whole=whole)
    coverages = [Coverage.of(member) for member in members_of(predictor)]
    has_others, is_weighted = any(c.has_others for c in coverages), any(c.is_weighted for c in coverages)
    parts = [_table_of_one(coverage, wording, has_others, is_weighted) for coverage in coverages]
    if coverages[0].predictor is predictor:
        return parts[0]
    owners = np.repeat(np.arange(1, len(parts) + 1), [len(part["number"]) for part in parts])
    return {"tree": owners, **{name: np.concatenate([part[name] for part in parts]) for name in parts[0]}}


def rule_indices(predictor: Tree | RuleSet) -> Array:
    """The indices of a tree's leaves, or of a set's rules, in the order in which they are listed."""
    if isinstance(predictor, RuleSet):
        return np.arange(len(predictor))
    return predictor.by_number[predictor.is_leaf[predictor.by_number]]


def rule_conditions(
    predictor: Tree | RuleSet, indices: Array, wording: Wording, otherwise: str = OTHERWISE
) -> list[str]:
    """Word the conditions of some leaves or rules. ``otherwise`` stands for those of a default rule."""
    conditions, default = SegmentConditions(predictor), len(predictor) - 1 if isinstance(predictor, RuleSet) else 0
    return [otherwise if 0 < index == default else wording(conditions(index)) for index in indices.tolist()]


def other_figures(coverage: Coverage) -> dict[str, Array]:
    """The columns about the rows that get to a node without meeting its conditions."""
    loss = "rmse" if coverage.predictor.schema.target.is_numeric else "error"
    return {"other_rows": as_counts(coverage.other_rows), f"other_{loss}": coverage.other_errors}


def _table_of_one(coverage: Coverage, wording: Wording, has_others: bool, is_weighted: bool) -> dict[str, Array]:
    predictor, target = coverage.predictor, coverage.predictor.schema.target
    shown = rule_indices(predictor)
    answers = predictor.answers[shown]
    conditions = np.array(rule_conditions(predictor, shown, wording), object)
    table = {"number": predictor.numbers[shown], "conditions": conditions}
    sizes = {"rows": as_counts(coverage.rows[shown]), "support": coverage.weights[shown] / coverage.total_weight}
    if target.is_numeric:
        # The prediction is the mean of a leaf's rows, unless it has other rows too or was grown without some.
        means = coverage.means[shown]
        has_answer = has_others or (predictor.coverage is not None and not np.allclose(means, answers, 1e-12, 0))
        means = means if has_answer else answers
        table |= {"answer": answers} if has_answer else {}
        table |= {"mean": means, "spread": coverage.spreads[shown], **sizes}
    else:
        table |= {"answer": target.labels[answers], **sizes, "confidence": coverage.accuracies[shown]}
        with np.errstate(divide="ignore", invalid="ignore"):
            table["lift"] = table["confidence"] / coverage.class_shares[answers]
        table["probability"] = predictor.probabilities[shown, answers]
    table |= {"weight": coverage.weights[shown]} if is_weighted else {}
    return table | ({name: column[shown] for name, column in other_figures(coverage).items()} if has_others else {})


def rule_set_lines(rule_set: RuleSet) -> list[str]:
    """Write a line for each rule: its number, conditions, class, rows, mistakes and probability."""
    indices, summaries = rule_indices(rule_set), Summaries(rule_set)
    conditions = rule_conditions(rule_set, indices, Wording(rule_set.schema))
    shares = rule_set.probabilities[indices, rule_set.answers].tolist()
    return [
        f"{number}) {text}: {summaries.answer(index)} {summaries.line(index)} [{percent(share, 1)}]"
        for index, (number, text, share) in enumerate(zip(rule_set.numbers.tolist(), conditions, shares, strict=True))
    ]


def rule_table_text(predictor: Predictor) -> str:
    """Write the table of rules as aligned text. The conditions come last, since they may be long."""
    table = rule_table(predictor, whole=False)
    names = [name for name in table if name != "conditions"] + ["conditions"]
    alignments = "".join("<" if name in ("answer", "conditions") else ">" for name in names)
    return aligned(*TextTable.of_columns(((name, column_texts(table, name)) for name in names), alignments))


def column_texts(table: dict[str, Array], name: str) -> list[str]:
    """Write the cells of one column of a table of rules, or of an evaluation's leaves."""
    values, spreads = table[name], table.get("spread", table.get("training_rmse"))
    if name in ("answer", "mean") and spreads is not None:
        needed = resolutions(values, values[~np.isnan(values)], spreads).tolist()
        return ["-" if math.isnan(v) else rounded(v, 5, r) for v, r in zip(values.tolist(), needed, strict=True)]
    if name in ("tree", "number", "answer", "conditions"):
        return list(map(printable, values.tolist()))
    return [figure_text(name, value) for value in values.tolist()]
