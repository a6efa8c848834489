"""Any model as text."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from treewright.errors import TreewrightError, counted
from treewright.learn.registry import learner_named
from treewright.model.ensembles import Boosted, Forest, members_of
from treewright.model.model import Model
from treewright.model.predictor import CustomPredictor, Paragraph, Predictor
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.show.conditions import column_name, printable
from treewright.show.figures import percent, rounded
from treewright.show.rules import rule_set_lines
from treewright.show.summaries import Summaries
from treewright.show.tables import aligned
from treewright.show.text import tree_text

MOST_BRIEF_LINES = 40
MOST_IMPORTANCES = 20
ONLY_SURROGATES = "Never tested, but standing in where a value is missing:"


class Importance(NamedTuple):
    """A column's share of the importance of all, and the part of that share which it earns as a surrogate."""

    name: str
    share: float
    as_surrogate: float

    @property
    def is_tested(self) -> bool:
        """Whether the model asks for it when no value is missing."""
        return self.as_surrogate < self.share


def ranked_importances(model: Model) -> list[Importance]:
    """Rank the columns that have any importance: by what their own tests earn, and then the mere surrogates."""
    shares = by_tests = model.importances()
    if isinstance(tree := model.predictor, Tree) and len(tree.surrogates):
        gains = np.bincount(tree.split_columns.clip(min=0), tree.gains(), len(shares))
        by_tests = shares * (gains / np.where(shares > 0, tree.raw_importances(), 1.0))
    order = np.lexsort((-shares, -by_tests))[: np.count_nonzero(shares)].tolist()
    return [Importance(column_name(model.schema, c), float(shares[c]), float(shares[c] - by_tests[c])) for c in order]


def prediction_text(predictor: Predictor, answer: Any) -> str:
    """Write what a model predicts for a row: a class, from its position, or a number in as many digits as matter."""
    if not predictor.schema.target.is_numeric:
        return printable(predictor.schema.target.classes[answer])
    first = members_of(predictor)[0]
    assert isinstance(first, Tree)
    if first is predictor and len(nodes := np.flatnonzero(first.answers == answer)):
        return Summaries(first).answer(int(nodes[-1]))
    return rounded(answer, resolution=first.spreads[0] / 100)


def headline(model: Model) -> str:
    """One line that says what the model is."""
    return model.predictor.headline(learner_named(model.learner).title, printable(model.schema.target.name))


def model_text(model: Model, max_depth: int | None = None) -> str:
    """Write any model as text. Trees are folded below ``max_depth``."""
    if isinstance(model.predictor, CustomPredictor):
        if max_depth is not None:
            raise model.predictor.lacks("single tree to fold")
        return "\n\n".join(map(_paragraph_text, model.predictor.paragraphs()))
    if isinstance(model.predictor, Boosted):
        texts = (model_text(replace(model, predictor=trial), max_depth) for trial in model.predictor.trees)
        return "\n\n".join(f"Trial {number}:\n{text}" for number, text in enumerate(texts, 1))
    if isinstance(model.predictor, RuleSet):
        if max_depth is not None:
            raise TreewrightError("Rules have no depth to fold them at. Leave the depth out.")
        return "\n".join(rule_set_lines(model.predictor))
    if isinstance(model.predictor, Forest):
        return _forest_text(model, model.predictor)
    return tree_text(model.tree, max_depth, with_rates=model.is_about_rates)


def _paragraph_text(paragraph: Paragraph) -> str:
    """Write a sentence or a table of a custom predictor's description."""
    if isinstance(paragraph, str):
        return paragraph
    return aligned([[printable(cell) for cell in row] for row in paragraph], "<" + ">" * (len(paragraph[0]) - 1))


def brief_text(model: Model) -> str:
    """Write about a screenful of any model."""
    if isinstance(model.predictor, Boosted):
        return f"The first of them:\n{brief_text(replace(model, predictor=model.predictor.trees[0]))}"
    if isinstance(model.predictor, RuleSet) and len(model.predictor) > MOST_BRIEF_LINES:
        *lines, default = rule_set_lines(model.predictor)
        rest = f"... ({MOST_BRIEF_LINES - 2} of {len(lines):,} rules; `treewright show` prints all of a saved model)"
        return "\n".join([*lines[: MOST_BRIEF_LINES - 2], rest, default])
    if not isinstance(model.predictor, Tree):
        return model_text(model)
    text = tree_text(model.predictor, max_lines=MOST_BRIEF_LINES, with_rates=model.is_about_rates)
    n_shown = text.count("\n") + 1
    folded = f"\n({n_shown} of {len(model.predictor):,} nodes; `treewright show` prints a saved tree whole)"
    return text + (folded if n_shown < len(model.predictor) else "")


def change_text(change: dict[str, Any], is_numeric: bool) -> str:
    """What a pruning did, in one line."""
    parts = [f"{change['leaves_before']:,} to {counted(change['leaves_after'], 'leaf', 'leaves')}"]
    for rows in ("training", "validation"):
        if f"{rows}_error_before" in change:
            measure = change.get("loss", "mean squared error" if is_numeric else "error")
            write = partial(percent, decimals=2) if not is_numeric and measure.endswith("error") else rounded
            before, after = (write(change[f"{rows}_error_{at}"]) for at in ("before", "after"))
            parts.append(f"{rows} {measure} from {before} to {after}")
    return f"Pruned by {change['method']!r} from {'; '.join(parts)}."


def _forest_text(model: Model, forest: Forest) -> str:
    size, is_numeric = forest.size(), model.schema.target.is_numeric
    lines = [f"{counted(size['trees'], 'tree')}, with {size['leaves'] / size['trees']:,.0f} leaves on average."]
    if "oob_error" in model.metadata:
        error = model.metadata["oob_error"]
        text = f"mean squared error: {rounded(error)}" if is_numeric else f"error: {percent(error, 2)}"
        lines.append(f"Out-of-bag {text}")
    rows = [[one.name, percent(one.share, 1)] for one in ranked_importances(model)[:MOST_IMPORTANCES]]
    return "\n".join([*lines, "", aligned([["column", "importance"], *rows], "<>")])
