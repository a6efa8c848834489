"""The ``c4.5`` command."""

from collections.abc import Iterator, Sequence

from treewright.classic import c45_report
from treewright.classic.c45_files import tree_bytes
from treewright.classic.command import Flag, Given, banner, run_command
from treewright.classic.stems import DEFAULT_STEM, encoded_test, read_stem, table_of
from treewright.data.readers.c45.names import Names
from treewright.data.table import Table, cells_of
from treewright.engine import GrowerParams
from treewright.evaluation.confusion import Truth
from treewright.files import replacing
from treewright.learn.c45.fit import DEFAULT_WINDOW_TRIALS, C45Run, run_c45
from treewright.learn.c45.replay import candidates_by_node
from treewright.learn.c45.settings import C45Settings
from treewright.runtime import Runner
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
    """Run ``c4.5``: grow and prune a tree from a stem's files, save it, and print Release 8's report."""
    run_command("c4.5", banner("C4.5 [release 8] decision tree generator"), FLAGS, _report, arguments)


def _report(given: Given) -> Iterator[str]:
    stem, settings = given.get("f", DEFAULT_STEM), _settings(given)
    names, training, test = read_stem(stem, with_test="u" in given)
    yield f"\nRead {training.n_rows} cases ({len(names.attributes)} attributes) from {stem}.data\n"

    with Runner(training.n_rows * len(training.names)) as runner:
        table = table_of(training, runner)
        run = run_c45(table, settings, GrowerParams(), runner)
        _save(run, names, stem)
        if given.get("v", 0) > 0:
            yield from _candidates(run, table, settings, runner)
        yield from c45_report.trees(run, table.n_rows, settings.soft_thresholds)
        yield f"\n\nEvaluation on training data ({table.n_rows} items):\n"
        truth = Truth(table.schema.target.classes, table.labels)
        yield from c45_report.evaluation(run, table.cells, truth, runner, with_matrix=False)
        if test is not None:
            yield f"\nEvaluation on test data ({test.n_rows} items):\n"
            values, truth = encoded_test(test, table.schema, runner)
            yield from c45_report.evaluation(run, cells_of(values), truth, runner, with_matrix=True)


def _settings(given: Given) -> C45Settings:
    windows = next((letter != "b" for letter in reversed(given) if letter in "btwi"), False)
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


def _save(run: C45Run, names: Names, stem: str) -> None:
    """Write the ``.unpruned`` and ``.tree`` files. Neither is replaced until both are written."""
    with replacing(f"{stem}.unpruned") as unpruned, replacing(f"{stem}.tree") as pruned:
        unpruned.writelines(tree_bytes(trial.grown, names) for trial in run.trials)
        unpruned.flush()
        pruned.write(tree_bytes(run.final, names))


def _candidates(run: C45Run, table: Table, settings: C45Settings, runner: Runner) -> Iterator[str]:
    for number, trial in enumerate(run.trials):
        tree = trial.grown
        yield f"\nCandidate tests{f' in trial {number}' if trial.cycles else ''} (* marks the one chosen):\n"
        for index, candidates in candidates_by_node(tree, table, trial.rows, settings, runner):
            node, chosen = tree.node(index), tree.split_columns[index]
            path = f"under node {node.parent.number}, {condition(tree, index)}" if index else "the root"
            rows = [["     ", "attribute", "test", "gain", "split info", "gain ratio"]]
            for column, n_branches, threshold, gain, information in candidates:
                test = f"{n_branches} branches" if threshold is None else f"<= {threshold:g}"
                figures = (f"{max(figure, 0):.4f}" for figure in (gain, information, gain / information))
                rows.append(["*" if column == chosen else "", tree.schema.columns[column].name, test, *figures])
            yield f"\nNode {node.number} ({path}): {node.weight:.1f} cases\n{aligned(rows, '><<>>>')}\n"
