"""The ``c4.5rules`` command."""

from collections.abc import Iterator, Sequence

import numpy as np

from treewright.classic import c45_rules_report
from treewright.classic.c45_files import load_trees, rules_bytes
from treewright.classic.command import Flag, FlagError, Given, banner, run_command
from treewright.classic.stems import DEFAULT_STEM, encoded_test, read_stem, table_of
from treewright.data.frames import Frame
from treewright.data.schema import Schema
from treewright.errors import TreewrightError
from treewright.evaluation.confusion import Truth
from treewright.files import replacing
from treewright.learn.c45_rules.catalog import Catalog
from treewright.learn.c45_rules.coverage import ConditionBits
from treewright.learn.c45_rules.fit import RuleList, rule_lists
from treewright.learn.c45_rules.ordering import CoveredRows, RuleListScorer
from treewright.learn.c45_rules.settings import C45RulesSettings
from treewright.model.tree import Tree
from treewright.runtime import Runner

FLAGS = {
    "f": Flag("File stem <%s>", "the stem of the .names, .data, .unpruned and .test files (default DF)", str),
    "u": Flag("Rulesets evaluated on unseen cases", "also evaluate on the .test file"),
    "c": Flag("Pruning confidence level %g%%", "the pruning confidence in percent (default 25)", float, 1e-6, 100),
    "F": Flag(
        "Significance test in rule pruning, threshold %g%%",
        "the level in percent of Fisher's test of each condition (default: no test)",
        float,
        0,
        100,
    ),
    "r": Flag("Redundancy factor %g", "the redundancy of the attributes (default 1)", float, 1e-6, 10**4),
    "a": Flag("Simulated annealing for selecting rules", "choose rules by simulated annealing"),
    "v": Flag("Verbosity level %d", "the verbosity: from 1, list the candidate rules", int),
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run ``c4.5rules``: make rules from a stem's unpruned trees, save them, and print Release 8's report."""
    run_command("c4.5rules", banner("C4.5 [release 8] rule generator"), FLAGS, _report, arguments)


def _report(given: Given) -> Iterator[str]:
    stem = given.get("f", DEFAULT_STEM)
    names, training, test = read_stem(stem, with_test="u" in given)
    yield f"\nRead {training.n_rows} cases ({len(names.attributes)} attributes) from {stem}\n"
    trees = load_trees(stem, ".unpruned", names)
    if not trees:
        raise FlagError("\nERROR:  can't find any decision trees\n", f"{stem}.unpruned is empty. Run c4.5 again.")

    with Runner(training.n_rows * len(training.names) * len(trees)) as runner:
        table = table_of(training, runner)
        _check_values(trees, table.schema, stem)
        catalog = Catalog(trees)
        lists = rule_lists(catalog, table, _settings(given), runner)
        with replacing(f"{stem}.rules") as file:
            file.write(rules_bytes(lists[-1].kept, lists[-1].default, catalog, trees[0].schema, names))
        yield from _listings(lists, catalog, table.schema, given.get("v", 0) > 0)
        yield f"\n\nEvaluation on training data ({table.n_rows} items):\n"
        truth = Truth(table.schema.target.classes, table.labels)
        yield from c45_rules_report.evaluation([each.rounds() for each in lists], truth, is_training=True)
        if test is not None:
            yield f"\nEvaluation on test data ({test.n_rows} items):\n"
            yield from _test_evaluation(lists, catalog, test, table.schema, runner)


def _settings(given: Given) -> C45RulesSettings:
    return C45RulesSettings(
        confidence=given.get("c", 25) / 100,
        # No condition is significant at a level of 0, nor at this one.
        significance=max(given["F"] / 100, 1e-300) if "F" in given else None,
        redundancy=given.get("r", 1),
        annealing="a" in given,
    )


def _check_values(trees: list[Tree], schema: Schema, stem: str) -> None:
    """Refuse data that numbers the values of a ``discrete n`` attribute otherwise than the saved trees do."""
    for tree in trees:
        for saved, column in zip(tree.schema.columns, schema.columns, strict=True):
            if saved.levels != column.levels:
                raise TreewrightError(
                    f"The values of {column.name!r} in {stem}.data are not those that {stem}.unpruned was grown on, "
                    f"or come in another order. Run `c4.5 -f {stem}` again."
                )


def _listings(lists: list[RuleList], catalog: Catalog, schema: Schema, is_verbose: bool) -> Iterator[str]:
    for number, each in enumerate(lists):
        is_composite = number == len(catalog.paths)
        if not is_composite:
            yield f"\n------------------\nProcessing tree {number}\n"
        if is_verbose:
            yield "\nCandidate rules, with their errors (* marks those chosen):\n"
            chosen = set(each.rules)
            for rule in each.candidates:
                conditions = (c45_rules_report.condition_text(c, schema) for c in catalog.spelt_out(rule).conditions)
                yield f"{'*' if rule in chosen else ' '}{rule.number:5d}{100 * rule.error:6.1f}%  "
                yield f"{' and '.join(conditions)}  ->  {schema.target.classes[rule.label]}\n"
        yield "\nComposite ruleset:\n" if is_composite else f"\nFinal rules from tree {number}:\n"
        yield from c45_rules_report.listing(
            ((r.number, catalog.spelt_out(r)) for r in each.rules), each.default, schema
        )


def _test_evaluation(
    lists: list[RuleList], catalog: Catalog, test: Frame, schema: Schema, runner: Runner
) -> Iterator[str]:
    values, truth = encoded_test(test, schema, runner)
    rows = CoveredRows(ConditionBits(catalog.conditions, schema, values, runner), truth.labels, np.ones(test.n_rows))
    rounds = [[RuleListScorer(each.kept, each.default, rows, runner).scores(each.kept)] for each in lists]
    return c45_rules_report.evaluation(rounds, truth, is_training=False)
