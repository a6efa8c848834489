"""The ``c4.5`` command."""

import io
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any

from treewright.classic import c45_report
from treewright.classic.c45_files import tree_bytes
from treewright.classic.flags import Flag, FlagError, read_flags, usage
from treewright.console import as_command
from treewright.data.c45_cases import parse_cases
from treewright.data.c45_names import Names, parse_names
from treewright.data.conform import conform
from treewright.data.formula import Selection
from treewright.data.frames import Frame
from treewright.data.table import Table, cells_of
from treewright.data.training import training_table
from treewright.errors import TreewrightError
from treewright.evaluate.confusion import Truth, truth_of
from treewright.files import read_bytes, replacing
from treewright.kernels import Runner
from treewright.learn.c45.fit import DEFAULT_WINDOW_TRIALS, C45Run, run_c45
from treewright.learn.c45.replay import candidates_by_node
from treewright.learn.c45.settings import C45Settings
from treewright.show.conditions import condition
from treewright.show.tables import aligned

FLAGS = {
    "f": Flag("File stem <%s>", "the stem of the .names, .data and .test files (default DF)", str),
    "u": Flag("Trees evaluated on unseen cases", "also evaluate on the .test file"),
    "s": Flag("Tests on discrete attribute groups", "test groups of values"),
    "m": Flag("Sensible test requires 2 branches with >=%d cases", "the least branch size (default 2)", int, 1, 10**6),
    "c": Flag("Pruning confidence level %g%%", "the pruning confidence in percent (default 25)", float, 0.001, 100),
    "g": Flag("Gain criterion used", "choose tests by gain, not gain ratio"),
    "p": Flag("Probability thresholds used", "find soft thresholds"),
    "t": Flag("Windowing enabled with %d trials", "the number of windowing trials (default 10)", int, 1, 10**4),
    "w": Flag("Initial window size of %d items", "the size of the first window", int, 1, 10**6),
    "i": Flag("Maximum window increment of %d items", "the step by which a window grows", int, 1, 10**6),
    "b": Flag("Windowing disabled (now the default)", "no windowing"),
    "v": Flag("Verbosity level %d", "the verbosity: from 1, show each candidate's gain and split information", int),
}


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Names pass through as the bytes that they were, whatever their encoding.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    with as_command("c4.5"):
        if list(arguments) in (["-h"], ["--help"]):
            print(usage("c4.5", FLAGS), end="")
            return
        try:
            sys.stdout.writelines(_report(arguments))
        except FlagError as error:
            print(error.classic, end="", flush=True)
            raise


def _report(arguments: Sequence[str]) -> Iterator[str]:
    yield f"\nC4.5 [release 8] decision tree generator\t{time.ctime()}\n{'-' * 40}\n"
    if arguments:
        yield "\n    Options:\n"
    given: dict[str, Any] = {}
    for letter, value, echo in read_flags(arguments, FLAGS):
        yield echo
        given[letter] = value
        if letter in "btwi":
            given["windows"] = letter != "b"
    stem, settings = given.get("f", "DF"), _settings(given)

    names = parse_names(_text(f"{stem}.names"), f"{stem}.names")
    training = _cases(f"{stem}.data", names, is_training=True)
    test = _cases(f"{stem}.test", names, is_training=False) if "u" in given else None
    yield f"\nRead {training.n_rows} cases ({len(names.attributes)} attributes) from {stem}.data\n"

    with Runner(training.n_rows * len(training.names)) as runner:
        selection = Selection(training.names[-1], tuple(training.names[:-1]))
        table = training_table(training, selection, runner).in_precision("single")
        run = run_c45(table, settings, runner)
        _save(run, names, stem)
        if given.get("v", 0) > 0:
            yield from _candidates(run, table, settings, runner)
        yield from c45_report.trees(run, table.n_rows, settings.soft_thresholds)
        yield f"\n\nEvaluation on training data ({table.n_rows} items):\n"
        truth = Truth(table.schema.target.classes, table.labels)
        yield from c45_report.evaluation(run, table.cells, truth, runner, with_matrix=False)
        if test is not None:
            yield f"\nEvaluation on test data ({test.n_rows} items):\n"
            values = conform(test, table.schema, range(len(table.schema.columns)), runner)
            truth = truth_of(test.values(len(test.names) - 1), table.schema.target)
            yield from c45_report.evaluation(run, cells_of(values), truth, runner, with_matrix=True)


def _settings(given: dict[str, Any]) -> C45Settings:
    windows = given.get("windows", False)
    return C45Settings(
        confidence=given.get("c", 25) / 100,
        min_cases=given.get("m", 2),
        subsets="s" in given,
        criterion="gain" if "g" in given else "gain_ratio",
        soft_thresholds="p" in given,
        window_trials=given.get("t", DEFAULT_WINDOW_TRIALS) if windows else None,
        window_size=given.get("w") if windows else None,
        window_increment=given.get("i") if windows else None,
        precision="single",
    )


def _text(path: str) -> str:
    return read_bytes(path).decode("utf-8-sig", errors="surrogateescape")


def _cases(path: str, names: Names, is_training: bool) -> Frame:
    cases = parse_cases(_text(path), path, names, is_training=is_training)
    unknown = cases.values(len(cases.names) - 1).unknown
    if unknown.any():
        raise TreewrightError(f"{path}, case {unknown.argmax() + 1}: the class is unknown. Give it, or drop the case.")
    return cases


def _save(run: C45Run, names: Names, stem: str) -> None:
    """Neither file is replaced until both are written."""
    with replacing(f"{stem}.unpruned") as unpruned, replacing(f"{stem}.tree") as pruned:
        unpruned.writelines(tree_bytes(trial.grown, names) for trial in run.trials)
        unpruned.flush()
        pruned.write(tree_bytes(run.final, names))


def _candidates(run: C45Run, table: Table, settings: C45Settings, runner: Runner) -> Iterator[str]:
    for number, trial in enumerate(run.trials):
        tree = trial.grown
        yield f"\nCandidate tests{f' in trial {number}' if trial.cycles else ''} (* marks the one chosen):\n"
        for index, candidates in candidates_by_node(tree, table, trial.rows, settings, runner):
            node = tree.nodes[index]
            path = f"under node {tree.numbers[tree.parents[index]]}, {condition(tree, index)}" if index else "the root"
            rows = [["     ", "attribute", "test", "gain", "split info", "gain ratio"]]
            for column, n_branches, threshold, gain, information in candidates:
                test = f"{n_branches} branches" if threshold is None else f"<= {threshold:g}"
                figures = (f"{max(figure, 0):.4f}" for figure in (gain, information, gain / information))
                rows.append(["*" if column == node["column"] else "", tree.schema.columns[column].name, test, *figures])
            yield f"\nNode {tree.numbers[index]} ({path}): {node['weight']:.1f} cases\n{aligned(rows, '><<>>>')}\n"
