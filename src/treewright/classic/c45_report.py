"""The parts of Release 8's report that follow the options."""

from collections.abc import Iterator

import numpy as np

from treewright.classic.c45_tree_text import bounds_of, classic_tree_text
from treewright.classic.command import matrix_lines
from treewright.data.table import Cells
from treewright.evaluation.confusion import Truth
from treewright.learn.c45.fit import C45Run, C45Trial
from treewright.runtime import Array, Runner

MOST_CLASSES_IN_MATRIX = 21

_CYCLES_HEADING = """\
Cycle   Tree    -----Cases----    -----------------Errors-----------------
        size    window   other    window  rate   other  rate   total  rate
-----   ----    ------  ------    ------  ----  ------  ----  ------  ----
"""


def trees(run: C45Run, n_rows: int, soft: bool) -> Iterator[str]:
    """Each trial's tree before and after pruning, with its windowing cycles and any soft thresholds."""
    uses_windows = bool(run.trials[0].cycles)
    for number, trial in enumerate(run.trials):
        if uses_windows:
            yield f"\n--------\nTrial {number}\n--------\n\n{_CYCLES_HEADING}"
            yield from _cycles(trial, n_rows)
        yield "\n" + classic_tree_text(trial.grown)
        if trial.was_simplified:
            yield "\nSimplified " + classic_tree_text(trial.pruned)
    if uses_windows:
        yield "\n--------\n"
    if soft:
        yield f"Softening thresholds{f' for best tree from trial {run.best}' if uses_windows else ''}\n"
        for split in map(run.final.split, run.softened):
            yield f"\nTest {run.final.schema.columns[split.column].name} <> {split.threshold:g}\n"
            yield "\tLower = {:g}, Upper = {:g}\n".format(*bounds_of(split))
        yield "\n" + classic_tree_text(run.final)
    yield f"\nBest tree from trial {run.best} saved\n" if len(run.trials) > 1 else "\nTree saved\n"


def _cycles(trial: C45Trial, n_rows: int) -> Iterator[str]:
    for number, (n_nodes, window, inside, outside) in enumerate(trial.cycles, start=1):
        others, errors = n_rows - window, inside + outside
        yield (
            f"{number:3d}  {n_nodes:7d}  {window:8d}  {others:6d}  {inside:8d}{100 * inside / window:5.1f}%"
            f"  {outside:6d}{100 * outside / (others + 0.001):5.1f}%  {errors:6d}{100 * errors / n_rows:5.1f}%\n"
        )


def evaluation(run: C45Run, cells: Cells, truth: Truth, runner: Runner, with_matrix: bool) -> Iterator[str]:
    """The table of each trial's size and errors on some cases, before and after pruning."""
    several = len(run.trials) > 1
    rows = np.arange(len(truth.labels))
    yield (
        f"\n{'Trial' if several else ''}\t Before Pruning           After Pruning\n"
        f"{'-----' if several else ''}\t----------------   ---------------------------\n"
        "\tSize      Errors   Size      Errors   Estimate\n\n"
    )
    for number, trial in enumerate(run.trials):
        yield f"{number:4d}\t" if several else "\t"
        for tree in (trial.grown, trial.pruned):
            errors = truth.errors(tree.outcome(cells, rows, runner).answers())
            yield f"{len(tree):4d}  {errors:3d}({100 * errors / truth.n_known:4.1f}%)   "
        root = trial.pruned.node(0)
        yield f" ({100 * root.estimated_errors / root.weight:4.1f}%){'   <<' if number == run.best else ''}\n"
    if with_matrix:
        yield from matrix(truth, run.final.outcome(cells, rows, runner).answers())


def matrix(truth: Truth, predicted: Array) -> Iterator[str]:
    """Print the confusion matrix, or nothing if there are too many classes."""
    if len(truth.classes) <= MOST_CLASSES_IN_MATRIX:
        yield from matrix_lines(truth.confusion(predicted), truth.classes, space="", margin="\t")
        yield "\n"
