"""The ``c5.0`` command."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from treewright.classic import c50_report
from treewright.classic.c50_text import Vocabulary
from treewright.classic.c50_usage import usage_counts
from treewright.classic.command import Flag, Given, banner, run_command
from treewright.classic.stems import encoded_test, read_cases, read_names, table_of, text_of
from treewright.data.by_class import cost_matrix
from treewright.data.folds import shuffled_rows
from treewright.data.readers.c45.names import Names, parse_costs
from treewright.data.table import Table
from treewright.engine import GrowerParams
from treewright.errors import TreewrightError
from treewright.learn.c50.fit import C50Run, run_c50
from treewright.learn.c50.settings import LEAST_BOOSTED_TRIALS, MOST_TRIALS, C50Common, C50RulesSettings, C50Settings
from treewright.learn.settings import as_dict
from treewright.model.ensembles import Boosted, Member, members_of
from treewright.model.model import Model
from treewright.model.rules import RuleSet
from treewright.model.storage import save_model
from treewright.runtime import Array, Runner

TITLE = "C5.0 [Release 2.07 GPL Edition]"
DEFAULT_STEM = "undefined"
DEFAULT_TRIALS = 10
N_SEEDS = 4096

FLAGS = {
    "f": Flag("Application `%s'", "the stem of the .names, .data, .test and .costs files", str),
    "s": Flag("Tests on discrete attribute groups", "test groups of values"),
    "r": Flag("Rule-based classifiers", "make rules, not a tree"),
    "u": Flag("Rule utility ordering (1/%d's)", "the number of bands of rules, in order of utility", int, 2, 10**4),
    "b": Flag("Boosted classifiers", "boost, with 10 trials"),
    "t": Flag("%d boosting trials", "the number of boosting trials", int, LEAST_BOOSTED_TRIALS, MOST_TRIALS),
    "w": Flag("Winnow attributes", "winnow the attributes first"),
    "m": Flag("Tests require 2 branches with >=%g cases", "the least branch size (default 2)", float, 1, 10**6),
    "c": Flag("Pruning confidence level %g%%", "the pruning confidence in percent (default 25)", float, 0, 100),
    "g": Flag("Do not use global tree pruning", "no global pruning"),
    "p": Flag("Probability thresholds", "use soft thresholds"),
    "e": Flag("Focus on errors (ignore costs file)", "ignore the .costs file"),
    "S": Flag("Use %g%% of data for training", "the percentage of the cases to train on", float, 0.1, 99.9),
    "X": Flag("Cross-validate using %d folds", "the number of folds to cross-validate with", int, 2, 1000),
    "I": Flag("Random seed %d", "the seed for -S and -X", int),
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run ``c5.0``: learn a classifier from a stem's files, save it, and print C5.0's report."""
    run_command("c5.0", banner(TITLE, gap="  \t"), FLAGS, _report, arguments)


def _report(given: Given) -> Iterator[str]:
    started = time.perf_counter()
    stem = given.get("f", DEFAULT_STEM)
    names = read_names(stem, "c50")
    if not names.usable:
        raise TreewrightError(f"{stem}.names leaves no attribute to test. Declare one, or exclude fewer.")
    has_costs = "e" not in given and Path(f"{stem}.costs").exists()
    costs = parse_costs(text_of(f"{stem}.costs"), f"{stem}.costs", names.classes) if has_costs else {}
    settings, seed = _settings(given, costs), given.get("I", int(time.time())) % N_SEEDS

    with Runner(0) as runner:
        table, test = _tables(stem, names, "X" in given, runner)
        if "S" in given:
            table, test = _sampled(table, given["S"] / 100, seed)
        yield from _introduction(stem, names, table.n_rows, bool(costs))
        job = _Job(
            settings, Vocabulary(table.schema, names), cost_matrix(costs, table.schema.target), given.get("u"), runner
        )
        yield from job.cross_validation(table, given["X"], seed) if "X" in given else job.training(table, test, stem)
    yield f"\n\nTime: {time.perf_counter() - started:.1f} secs\n"


def _settings(given: Given, costs: dict[tuple[str, str], float]) -> C50Common:
    common: dict[str, Any] = {
        "confidence": given.get("c", 25) / 100,
        "min_cases": given.get("m", 2),
        "subsets": "s" in given,
        "trials": given.get("t", DEFAULT_TRIALS if "b" in given else 1),
        "winnow": "w" in given,
        "costs": costs or None,
        "global_pruning": "g" not in given,
        "precision": "single",
    }
    if "r" in given or "u" in given:
        return C50RulesSettings(utility_order="u" in given, **common)
    return C50Settings(soft_thresholds="p" in given, **common)


def _tables(stem: str, names: Names, are_pooled: bool, runner: Runner) -> tuple[Table, Table | None]:
    """The training cases, and the test cases if there are any and they are to be kept apart."""
    training = read_cases(stem, ".data", names)
    runner.expect(training.n_rows * len(training.names))
    table = replace(table_of(training, runner), weights=training.c50_weights())
    if not Path(f"{stem}.test").exists():
        return table, None
    test = read_cases(stem, ".test", names)
    values, truth = encoded_test(test, table.schema, runner)
    if are_pooled:
        target = replace(table.schema.target, seen=(True,) * table.n_classes)
        weights = None if table.weights is None else training.c50_weights(test)
        pooled = np.vstack([table.values, values]), np.append(table.labels, truth.labels).astype(table.labels.dtype)
        return Table(replace(table.schema, target=target), *pooled, weights), None
    # Where no training case was N/A, the tree has no branch for it.
    is_unforeseen = (values == -np.inf) & ~(table.values == -np.inf).any(axis=0)
    return table, Table(table.schema, np.where(is_unforeseen, np.nan, values), truth.labels)


def _sampled(table: Table, share: float, seed: int) -> tuple[Table, Table | None]:
    """A sample to train on, and one to test on that is no larger."""
    order, count = shuffled_rows(table.n_rows, seed), max(int(share * table.n_rows + 0.5), 1)
    rest = np.sort(order[count : 2 * count])
    return table.take(np.sort(order[:count])), table.take(rest) if len(rest) else None


def _introduction(stem: str, names: Names, n_cases: int, has_costs: bool) -> Iterator[str]:
    if names.target_name is not None:
        yield f"\nClass specified by attribute `{names.target_name}'\n"
    yield f"\nRead {n_cases} cases ({len(names.attributes)} attributes) from {stem}.data\n"
    if has_costs:
        yield f"Read misclassification costs from {stem}.costs\n"
    if names.case_weight is not None:
        yield "Using relative case weighting\n"
    if listed := names.included or names.excluded:
        yield f"\nAttributes {'included' if names.included else 'excluded'}:\n"
        yield from (f"    {attribute.name}\n" for attribute in names.attributes if attribute.name in listed)


@dataclass(frozen=True)
class _Job:
    settings: C50Common
    words: Vocabulary
    costs: Array | None
    n_bands: int | None
    runner: Runner

    def training(self, table: Table, test: Table | None, stem: str) -> Iterator[str]:
        run = run_c50(table, self.settings, GrowerParams(), self.runner)
        predictor = run.predictor
        learner, suffix = ("c50-rules", "rules") if isinstance(self.settings, C50RulesSettings) else ("c50", "tree")
        save_model(Model.of(learner, as_dict(self.settings), predictor, {}), f"{stem}.{suffix}")
        yield from self._classifiers(run, table)
        yield from self._evaluation("training", predictor, table)
        counts = usage_counts(members_of(predictor), table, self.runner)
        yield from c50_report.usage_text(counts, table.n_rows, self.words)
        if test is not None:
            yield from self._evaluation("test", predictor, test)

    def cross_validation(self, table: Table, n_folds: int, seed: int) -> Iterator[str]:
        if n_folds > table.n_rows:
            raise TreewrightError(f"-X {n_folds} asks for more folds than the {table.n_rows} cases. Give fewer.")
        order, scores = shuffled_rows(table.n_rows, seed, table.labels), []
        for fold in range(n_folds):
            yield f"\n\n[ Fold {fold + 1} ]\n"
            held = order[fold::n_folds]
            training = table.take(np.setdiff1d(order, held))
            run = run_c50(training, self.settings, GrowerParams(), self.runner)
            yield from self._classifiers(run, training)
            own = c50_report.scores_on(run.predictor, table.take(held), self.costs, self.runner)
            yield from c50_report.evaluation("hold-out", run.predictor, own)
            scores.append(own[-1])
        yield from c50_report.summary(run.predictor, scores)
        yield from c50_report.confusion_text(np.sum([score.confusion for score in scores], axis=0), self.words.classes)

    def _classifiers(self, run: C50Run, table: Table) -> Iterator[str]:
        return c50_report.classifiers(run, self.words, table.n_rows, self.settings.trials > 1)

    def _evaluation(self, what: str, predictor: Member | Boosted, table: Table) -> Iterator[str]:
        scores = c50_report.scores_on(predictor, table, self.costs, self.runner)
        yield from c50_report.evaluation(what, predictor, scores)
        yield from c50_report.confusion_text(scores[-1].confusion, self.words.classes)
        if self.n_bands and isinstance(predictor, RuleSet):
            yield from c50_report.utility_text(predictor, self.n_bands, table, self.costs, self.runner)
