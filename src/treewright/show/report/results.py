"""The report's section on how good the model is, with each measure explained."""

from collections.abc import Iterator

import numpy as np

from treewright.evaluation.results import Result, result_of
from treewright.evaluation.testing import EvaluationResult
from treewright.show.evaluations import Evaluation
from treewright.show.figures import figure_text, percent, rows_text, with_thousands
from treewright.show.printing import Block
from treewright.show.report.markup import Html, Section, image, note, paragraph, table, tag
from treewright.show.tables import TextTable

# For each kind of rows: a column's heading, and the words that go round their number.
KINDS = {
    "test": ("test rows", "{}", "test row"),
    "earlier test": ("tested at the fit", "the {} that it was tested on when it was fitted", "row"),
    "held out": ("held-out rows", "the {} that were held out of its training", "row"),
    "out of bag": (
        "out of bag",
        "its {}, each answered only by the trees that did not learn from it (out of bag)",
        "row",
    ),
    "training": ("training rows", "the {} that it learned from", "training row"),
    "mixed": ("training and test rows", "{}, among which are all those that it learned from", "row"),
}
MEASURES = {
    "error": ("Error", "The share of rows that it gets wrong. Lower is better."),
    "error_low": ("95% interval of the error", "Where the error on all such rows is likely to lie."),
    "baseline_error": ("Baseline error", "The share that would be wrong if it always gave the commonest outcome."),
    "auc": (
        "AUC",
        "How often a row with an outcome gets a higher chance of it than a row without: 0.5 by guessing, 1 at best.",
    ),
    "cost": ("Cost per row", "What its mistakes cost on average, by the costs that it was given."),
    "rmse": ("RMSE", "Root mean squared error: the size of a typical miss, with large misses counting for more."),
    "baseline_rmse": ("Baseline RMSE", "What the RMSE would be if it always gave the mean."),
    "mae": ("MAE", "Mean absolute error: the average size of a miss."),
    "r2": (
        "R squared",
        "The share of the variation that it accounts for: 0 is no better than the mean, and 1 is perfect.",
    ),
}
CLASS_TERMS = (
    "The true outcomes run down, and the predicted ones across. Precision is the share of the rows predicted to have "
    "an outcome that do have it. Recall is the share of the rows that have it that were predicted to."
)
CURVE_TERMS = (
    "Both curves take the rows from the likeliest down, and are better the higher they run. The ROC curve sets the "
    "share of an outcome's rows that is found against the share of the other rows that is taken by mistake. The gains "
    "curve sets it against the share of all rows."
)


def rows_of(result: Result) -> str:
    """Say on which rows a result was measured."""
    _, sentence, noun = KINDS[result.kind]
    return sentence.format(rows_text(result.n_rows, result.is_weighted, noun))


def warning_about(result: Result) -> str:
    """Say that a result flatters the model, if it does."""
    return "" if result.is_fair else "A model does better on its training rows than on new ones, so this flatters it."


def results_section(results: list[Result], tested: EvaluationResult | None, *, with_leaves: bool) -> Section:
    """All results side by side, and then the details of the rows that were ``tested`` for this report."""
    parts = [paragraph(f"It was measured on {rows_of(one)}.", warning_about(one)) for one in results]
    parts.append(table(_measures(results), "Measures"))
    if tested is not None and (details := list(_details(Evaluation(tested), with_leaves))):
        parts += [tag("h3", f"In detail, on {rows_of(result_of(tested))}"), *details]
    return Section("results", "Results", tag("div", *parts, id="results"))


def _measures(results: list[Result]) -> TextTable:
    lines = [["measure", *(KINDS[one.kind][0] for one in results), "what it means"]]
    for name, (title, meaning) in MEASURES.items():
        if any(name in one.figures for one in results):
            lines.append([title, *(_cell(name, one.figures) for one in results), meaning])
    return TextTable(lines, f"<{'>' * len(results)}<")


def _cell(name: str, figures: dict[str, float]) -> str:
    if name == "error_low" and {name, "error_high"} <= figures.keys():
        return f"{percent(figures[name], 1)} to {percent(figures['error_high'], 1)}"
    if name not in figures:
        return "-"
    if name.endswith("error"):
        return percent(figures[name], 1)
    return with_thousands(figure_text(name.removeprefix("baseline_"), figures[name]))


def _details(test: Evaluation, with_leaves: bool) -> Iterator[Html]:
    """The tables and curves of a test. Only classes have plots: one of each row's number would give the rows away."""
    if test.scores.classes:
        yield note(CLASS_TERMS)
        yield from map(_block, test.class_blocks())
    if with_leaves and test.tested.coverage is not None:
        yield from map(_block, test.part_blocks(test.tested.coverage, "typeset"))
    if test.scores.classes and np.count_nonzero(test.scores.totals) > 1:
        curves = (image(test.plot_roc(), "ROC curve"), image(test.plot_gains(), "Gains curve"))
        yield tag("figure", note(CURVE_TERMS), *curves)


def _block(block: Block) -> Html:
    return table(block, f"By {block.rows[0][0]}") if isinstance(block, TextTable) else paragraph(block)
