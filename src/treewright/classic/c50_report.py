"""The parts of C5.0's report."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treewright.classic.c50_text import Vocabulary, rules_text, tree_text
from treewright.classic.command import matrix_lines
from treewright.data.table import Table
from treewright.errors import counted
from treewright.evaluation.confusion import Truth
from treewright.learn.c50.fit import C50Run
from treewright.learn.c50.trees import tree_size
from treewright.learn.c50.winnowing import Winnowed
from treewright.model.ensembles import Boosted, Member, members_of
from treewright.model.nodes import TOLERANCE
from treewright.model.rules import RuleOutcome, RuleSet
from treewright.model.tree import Outcome, Tree
from treewright.runtime import Array, Runner

MOST_CLASSES_IN_MATRIX = 20
_HEADINGS = {
    (Tree, False): ("    Decision Tree   ", "  ----------------  ", "  Size      Errors  "),
    (Tree, True): ("       Decision Tree       ", "  -----------------------  ", "  Size      Errors   Cost  "),
    (RuleSet, False): ("        Rules     ", "  ----------------", "    No      Errors"),
    (RuleSet, True): ("           Rules         ", "  -----------------------", "    No      Errors   Cost"),
}


class Score(NamedTuple):
    """How one classifier does on some cases. ``size`` is ``None`` for a boosted model, and ``cost`` without costs."""

    size: int | None
    confusion: Array
    cost: float | None

    @property
    def errors(self) -> int:
        """The number of cases that are classified wrongly."""
        return int(self.confusion.sum() - self.confusion.trace())

    @property
    def percent(self) -> float:
        """The errors, as a percentage of the cases."""
        return 100 * self.errors / int(self.confusion.sum())

    def __str__(self) -> str:
        cost = "" if self.cost is None else f"{self.cost:7.2f}"
        return f"{'' if self.size is None else self.size:>6} {self.errors:4d}({self.percent:4.1f}%){cost}"


def classifiers(run: C50Run, words: Vocabulary, n_cases: int, is_boosting: bool) -> Iterator[str]:
    """What winnowing removed, and each trial's tree or rules."""
    if run.winnowed is not None:
        yield from _winnowing(run.winnowed, words)
    for number, trial in enumerate(run.trials.built):
        if is_boosting:
            yield f"\n-----  Trial {number}:  -----\n"
        if isinstance(trial, Tree):
            yield from tree_text(trial, words)
        else:
            yield from rules_text(trial, words, n_cases, number if is_boosting else None)
    if run.trials.stopped:
        kept = f"{len(run.trials.kept)} trial{'s' * (len(run.trials.kept) > 1)}"
        yield f"\n*** boosting reduced to {kept} since last classifier is very {run.trials.stopped}\n"
    if is_boosting and not isinstance(run.predictor, Boosted):
        yield "\n*** boosting abandoned (too few classifiers)\n"


def _winnowing(winnowed: Winnowed, words: Vocabulary) -> Iterator[str]:
    n_removed, importances = int(np.count_nonzero(~winnowed.usable)), winnowed.importances
    yield f"\n{counted(n_removed, 'attribute').replace(',', '') if n_removed else 'No attributes'} winnowed\n"
    if n_removed and (importances >= 1).any():
        yield "Estimated importance of remaining attributes:\n\n"
        for column in np.argsort(-importances, kind="stable")[: np.count_nonzero(importances >= 1)].tolist():
            percent = math.floor(100 * (importances[column] - 1) + 0.5 + TOLERANCE)
            yield f"{percent or '<1':>7}%  {words.columns[column].name}\n"


def scores_on(predictor: Member | Boosted, table: Table, costs: Array | None, runner: Runner) -> list[Score]:
    """The score of each trial on a table, and then that of their vote if there are several."""
    truth, rows = Truth(table.schema.target.classes, table.labels), np.arange(table.n_rows)

    def score(size: int | None, answers: Array) -> Score:
        confusion = truth.confusion(answers)
        return Score(size, confusion, None if costs is None else float((confusion * costs).sum()) / table.n_rows)

    scores = []

    def outcomes() -> Iterator[Outcome | RuleOutcome]:
        for trial in members_of(predictor):
            outcome = trial.outcome(table.cells, rows, runner)
            scores.append(score(tree_size(trial) if isinstance(trial, Tree) else len(trial) - 1, outcome.answers()))
            yield outcome

    if isinstance(predictor, Boosted):
        answers = predictor.poll(outcomes(), table.n_rows).answers()
        return [*scores, score(None, answers)]
    next(outcomes())
    return scores


def evaluation(what: str, predictor: Member | Boosted, scores: list[Score]) -> Iterator[str]:
    """The table of sizes and errors. ``what`` names the cases, such as ``training``."""
    yield f"\n\nEvaluation on {what} data ({scores[-1].confusion.sum()} cases):\n\n"
    yield _heading(predictor, scores[-1], "Trial" if len(scores) > 1 else "")
    yield from (f"{number:4d}\t{score}\n" for number, score in enumerate(scores[:-1]))
    yield f"{'boost' if len(scores) > 1 else ''}\t{scores[-1]}   <<\n"


def _heading(predictor: Member | Boosted, score: Score, first_column: str) -> str:
    title, rule, columns = _HEADINGS[type(members_of(predictor)[0]), score.cost is not None]
    return f"{first_column}\t{title}\n{'-' * len(first_column)}\t{rule}\n\t{columns}\n\n"


def confusion_text(confusion: Array, classes: list[str]) -> Iterator[str]:
    """The confusion matrix or, with many classes, each one's false positives and negatives."""
    if len(classes) <= MOST_CLASSES_IN_MATRIX:
        yield from matrix_lines(confusion, classes, space=" ", margin="    ")
        return
    yield "\n\n"
    width, right, sizes = max(5, *map(len, classes)), confusion.diagonal(), confusion.sum(axis=1)
    headings = [("Class", "Cases", "False", "False"), ("", "", "Pos", "Neg"), ("-----",) * 4]
    figures = zip(classes, sizes, confusion.sum(axis=0) - right, sizes - right, strict=True)
    for name, cases, positives, negatives in [*headings, *figures]:
        yield f"\t  {name:<{width}} {cases:>7} {positives:>7} {negatives:>7}\n"


def usage_text(counts: Array, n_cases: int, words: Vocabulary) -> Iterator[str]:
    """The percentage of cases for which each attribute is used, from 1% up."""
    shown = np.argsort(-counts, kind="stable")[: np.count_nonzero(100 * counts >= n_cases)].tolist()
    if shown:
        yield "\n\n\tAttribute usage:\n\n"
    for column in shown:
        yield f"\t{(200 * counts[column] + n_cases) // (2 * n_cases):7d}%  {words.columns[column].name}\n"


def utility_text(rule_set: RuleSet, n_bands: int, table: Table, costs: Array | None, runner: Runner) -> Iterator[str]:
    """The errors of the first few rules alone, for each band of rules."""
    n_rules = len(rule_set) - 1
    n_bands = min(n_bands, n_rules)
    if n_bands > 1:
        cost = ("", "") if costs is None else ("   Cost", "   ----")
        yield f"\n\nRule utility summary:\n\n\tRules\t      Errors{cost[0]}\n\t-----\t      ------{cost[1]}\n"
    for band in range(1, n_bands):
        kept = np.append(np.arange(int(n_rules * band / n_bands + 0.5)), n_rules)
        first_rules = replace(rule_set, rules=rule_set.rules[kept], class_weights=rule_set.class_weights[kept])
        score = scores_on(first_rules, table, costs, runner)[0]
        yield f"\t1-{len(kept) - 1}\t{str(score._replace(size=None))[6:]}\n"


def summary(predictor: Member | Boosted, scores: list[Score]) -> Iterator[str]:
    """A cross-validation's summary: each fold's figures, their means, and the standard errors of those."""
    yield f"\n\n[ Summary ]\n\n{_heading(predictor, scores[0], 'Fold')}"

    def line(size: str, percent: float, cost: float) -> str:
        return f"{size:>6} {percent:10.1f}%{'' if math.isnan(cost) else f'{cost:7.2f}'}\n"

    figures = np.array([[score.size, score.percent, score.cost] for score in scores], float)
    for fold, (size, percent, cost) in enumerate(figures.tolist(), 1):
        yield f"{fold:4d}\t{line('*' if math.isnan(size) else f'{size:.0f}', percent, cost)}"
    yield "\n"
    errors = figures.std(axis=0, ddof=1) / math.sqrt(len(scores))
    for name, (size, percent, cost) in (("Mean", figures.mean(axis=0)), ("SE", errors)):
        yield f"  {name}\t{line('' if math.isnan(size) else f'{size:.1f}', percent, cost)}"
