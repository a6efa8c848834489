"""Any model's leaves or rules as a table, and a set of rules as text."""

from collections.abc import Iterator

import numpy as np

from treewright.model.ensembles import members_of
from treewright.model.paths import leaf_constraints, rule_constraints
from treewright.model.predictor import CustomPredictor, Predictor
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.runtime import Array
from treewright.show.conditions import NO_CONDITIONS, Wording, printable
from treewright.show.figures import amount, rounded
from treewright.show.spreadsheet import csv_line
from treewright.show.tables import aligned
from treewright.show.text import answer_texts

OTHERWISE = "otherwise"


def rule_table(body: Predictor) -> dict[str, Array]:
    """Columns by name, with a row for each leaf or rule. Those of an ensemble follow one another, by ``tree``."""
    if isinstance(body, CustomPredictor):
        raise body.lacks("rules")
    wording = Wording(body.schema)
    if isinstance(body, Tree | RuleSet):
        return _table_of_one(body, wording)
    parts = [_table_of_one(member, wording) for member in members_of(body)]
    owners = np.repeat(np.arange(1, len(parts) + 1), [len(part["number"]) for part in parts])
    shared = [name for name in parts[0] if all(name in part for part in parts)]
    return {"tree": owners, **{name: np.concatenate([part[name] for part in parts]) for name in shared}}


def _table_of_one(body: Tree | RuleSet, wording: Wording) -> dict[str, Array]:
    if isinstance(body, Tree):
        texts = {index: wording(constraints) for index, constraints in leaf_constraints(body)}
        totals = body.class_counts[0]
    else:
        texts, totals = dict(enumerate(_rule_conditions(body, wording))), body.row_totals
    shown, target = np.array(list(texts)), body.schema.target
    counts, answers = body.class_counts[shown], body.answers[shown]
    rows = counts.sum(axis=1)
    table = {"number": body.numbers[shown], "conditions": np.array(list(texts.values()), object)}
    sizes = {"rows": rows.astype(np.int64) if (rows == np.rint(rows)).all() else rows, "support": rows / totals.sum()}
    with np.errstate(divide="ignore", invalid="ignore"):
        if isinstance(body, Tree) and target.is_numeric:
            table |= {"mean": answers, "spread": body.spreads[shown], **sizes}
        else:
            confidence = counts[np.arange(len(shown)), answers] / rows
            table |= {"answer": target.labels[answers], **sizes, "confidence": confidence}
            table["lift"] = confidence / (totals / totals.sum())[answers]
            table["probability"] = body.probabilities[shown, answers]
    return table if body.unweighted is None else table | {"weight": body.class_weights[shown].sum(axis=1)}


def _rule_conditions(rule_set: RuleSet, wording: Wording) -> list[str]:
    texts = [wording(rule_constraints(rule_set, index)) for index in range(len(rule_set) - 1)]
    return [*texts, OTHERWISE if texts else NO_CONDITIONS]


def rule_set_lines(rule_set: RuleSet) -> list[str]:
    """One for each rule, under its number: its class, its rows, how many of them it gets wrong, and its probability."""
    indices = np.arange(len(rule_set))
    conditions, answers = _rule_conditions(rule_set, Wording(rule_set.schema)), answer_texts(rule_set, indices)
    shares = rule_set.probabilities[indices, rule_set.answers].tolist()
    parts = zip(rule_set.numbers.tolist(), conditions, answers, shares, strict=True)
    return [f"{number}) {text}: {answer} [{share:.1%}]" for number, text, answer, share in parts]


def rule_table_text(table: dict[str, Array]) -> str:
    """The conditions come last, since they may be long."""
    names = [*(name for name in table if name != "conditions"), "conditions"]
    columns = [[name, *(cell_text(name, value) for value in table[name].tolist())] for name in names]
    figures = aligned(list(zip(*columns[:-1], strict=True)), "".join("<" if n == "answer" else ">" for n in names[:-1]))
    return "\n".join(f"{line}  {text}" for line, text in zip(figures.split("\n"), columns[-1], strict=True))


def cell_text(name: str, value: float) -> str:
    if value != value:
        return "-"
    if name in ("support", "confidence", "probability"):
        return f"{value:.1%}"
    if name == "lift":
        return f"{value:.2f}"
    if name in ("weight", "mean", "spread"):
        return rounded(value)
    return amount(value) if name == "rows" else printable(value)


def rule_table_csv(table: dict[str, Array]) -> Iterator[bytes]:
    yield csv_line(table)
    yield from map(csv_line, zip(*(column.tolist() for column in table.values()), strict=True))
