"""Why a model gave one row its answer, in plain words: the path, the rules, the votes or the neighbours.

To explain another kind of model, register a function for its predictor with ``reasoning_of``.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, singledispatch
from typing import Any, NamedTuple

import numpy as np

from treewright.data.schema import Target, spell_level
from treewright.errors import counted
from treewright.learn.local.answering import Neighbourhood
from treewright.learn.local.model import LocalModel
from treewright.model.cases import Case, Visit
from treewright.model.coverage import Coverage
from treewright.model.ensembles import Boosted, Forest
from treewright.model.nodes import NO_BRANCH
from treewright.model.paths import Constraint, Paths, condition_of_branch, constraint_of, rule_constraints
from treewright.model.predictor import Predictor
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner
from treewright.show.conditions import (
    NO_CONDITIONS,
    Wording,
    branch_label,
    printable,
    shortened,
    spelt_bounds,
    spelt_value,
)
from treewright.show.events import EventRates
from treewright.show.figures import counted_rows, figure_text, fixed, percent, rounded, with_thousands
from treewright.show.models import prediction_text
from treewright.show.printing import Block, PrintedResult, plain
from treewright.show.summaries import Summaries
from treewright.show.tables import TextTable
from treewright.show.text import INDENT, tree_text

MOST_ENDS = 5
MOST_LISTED = 10
MOST_TREE_LINES = 30
MOST_LEVELS = 6
MOST_NEIGHBOURS = 16
MOST_NEIGHBOUR_COLUMNS = 5
# The words for >, >=, < and <=.
NUMBER_SIGNS = ("above", "at least", "below", "at most")
DATE_SIGNS = ("after", "on or after", "before", "on or before")


class Reasoning(NamedTuple):
    """How a model came to its answer: as records, and to be read."""

    steps: list[dict[str, Any]]
    blocks: list[Block]
    neighbours: list[dict[str, Any]] | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(PrintedResult):
    """Why one row gets its answer.

    ``prediction`` is what ``predict`` gives, and ``shares`` has each class's probability.
    """

    prediction: Any
    shares: dict[Any, float] | None
    reasoning: Reasoning
    _prediction_text: str

    @property
    def probabilities(self) -> Any:
        """What ``predict_proba`` gives, as a pandas series by class; ``None`` for numbers."""
        import pandas as pd

        return self.shares and pd.Series(list(self.shares.values()), list(self.shares), name="probability")

    @property
    def steps(self) -> Any:
        """A pandas frame of the nodes that the row reached, the rules that fired, or the members that voted."""
        import pandas as pd

        return pd.DataFrame(self.reasoning.steps)

    @property
    def neighbours(self) -> Any:
        """For a local model, a pandas frame of the nearest training rows' distances, weights and classes."""
        import pandas as pd

        return self.reasoning.neighbours and pd.DataFrame(self.reasoning.neighbours)

    def to_dict(self) -> dict[str, Any]:
        """The steps, prediction and probabilities in plain values, as ``--json`` prints them."""
        shares = self.shares and {spell_level(name): share for name, share in self.shares.items()}
        near = {"neighbours": self.reasoning.neighbours} if self.reasoning.neighbours else {}
        return plain({**near, "steps": self.reasoning.steps, "prediction": self.prediction, "probabilities": shares})

    def blocks(self) -> Iterator[Block]:
        """The reasoning, then the prediction and its probabilities."""
        yield from self.reasoning.blocks
        if self.shares is None:
            yield f"Prediction: {self._prediction_text}"
            return
        ranked = sorted(self.shares.items(), key=lambda item: -item[1])
        shown = [(name, share) for name, share in ranked[:MOST_LISTED] if share or len(ranked) <= 3]
        listed = [f"{printable(name)} ({percent(share, 1)})" for name, share in shown]
        if rest := sum(share for _, share in ranked[MOST_LISTED:]):
            listed.append(f"all others ({percent(rest, 1)})")
        is_likeliest = self.shares.get(self.prediction, 0.0) >= ranked[0][1] - 1e-9
        why = "" if is_likeliest else " (not the likeliest class: the model goes by its costs, or by its rule's class)"
        yield f"Prediction: {printable(self.prediction)}{why}\nProbabilities: {', '.join(listed)}"


def explanation_of(predictor: Predictor, case: Case) -> Explanation:
    """Explain a model's answer for one row."""
    reasoning = reasoning_of(predictor, case)
    target, outcome = predictor.schema.target, case.outcome(predictor)
    answer, text = _answer(target, outcome.answers()[0]), prediction_text(predictor, outcome.answers()[0])
    if target.is_numeric:
        return Explanation(answer, None, reasoning, text)
    classes, shares = target.labels[target.sorted_seen].tolist(), outcome.probabilities(target.sorted_seen)[0].tolist()
    return Explanation(answer, dict(zip(classes, shares, strict=True)), reasoning, text)


@singledispatch
def reasoning_of(predictor: Any, case: Case) -> Reasoning:
    """Trace how a model comes to its answer for one row.

    It must read, through ``case.at``, every value that the answer depends on, and should read no other.
    """
    steps = [_column_step(case, column) for column in predictor.tested_columns]
    return Reasoning(steps, [TextTable([["column", "this row"], *([*step.values()] for step in steps)], "<<")])


@reasoning_of.register
def _of_tree(tree: Tree, case: Case) -> Reasoning:
    visits = {visit.node: visit for visit in sorted(case.visits(tree), key=lambda visit: tree.numbers[visit.node])}
    paths, summaries = Paths(tree), Summaries(tree)
    steps = {index: _node_step(paths, summaries.coverage, case, visit) for index, visit in visits.items()}
    ends = sorted((visit for visit in visits.values() if visit.is_end), key=lambda visit: -visit.share)
    shown = {0}
    for index in (end.node for end in ends[:MOST_ENDS]):
        while index not in shown:
            shown.add(index)
            index = int(tree.parents[index])
    is_shared = any(visit.share < 1 for visit in visits.values())
    lines = [_end_text(tree, summaries, case, end, is_shared) for end in ends[:MOST_ENDS]]
    if others := ends[MOST_ENDS:]:
        share = percent(sum(end.share for end in others))
        lines.append(f"The other {share} ends at {counted(len(others), 'more node')}.")
    if len(ends) > 1:
        lines.append("Their answers are averaged by those shares.")
    table = _path_table(tree, summaries, {index: step for index, step in steps.items() if index in shown})
    return Reasoning(list(steps.values()), [table, "\n".join(lines)])


def _path_table(tree: Tree, summaries: Summaries, steps: dict[int, dict[str, Any]]) -> TextTable:
    """A line for each step, by its node's index. Steps are indented below each one that divided the row."""
    coverage, rates, indents = summaries.coverage, summaries.rates, {0: 0}
    rate_headings = ["of all", f"rate of {rates.name}"] if rates else []
    rows = [["node", "training rows", *rate_headings, "answer there", "why the row gets there"]]
    for index, step in steps.items():
        parent, answer = int(tree.parents[index]), summaries.answer(index)
        indents[index] = indents[parent] + (step["share"] < steps[parent]["share"])
        figures = [figure_text("rows", step["rows"])]
        if rates:
            share = (coverage.weights[index] + coverage.other_weights[index]) / coverage.total_weight
            figures += [percent(share), rates.figure(step["rate"])]
        elif "probability" in step:
            answer += f" ({percent(step['probability'])})"
        rows.append([str(step["node"]), *figures, answer, INDENT * indents[parent] + step["reason"]])
    return TextTable(rows, ">" * (len(rows[0]) - 2) + "<<")


@reasoning_of.register
def _of_rules(rule_set: RuleSet, case: Case) -> Reasoning:
    fired, target, wording = case.fired(rule_set), rule_set.schema.target, Wording(rule_set.schema, whole=True)
    steps, blocks, coverage = [], [], Coverage.of(rule_set)
    for index in fired:
        constraints, label = rule_constraints(rule_set, index), int(rule_set.answers[index])
        reasons, rows = [_why_met(case, constraint) for constraint in constraints], float(coverage.rows[index])
        step = {"rule": int(rule_set.numbers[index]), "condition": wording(constraints), "reason": "; ".join(reasons)}
        confidence = float(rule_set.confidences[index])
        steps.append(step | {"rows": rows, "answer": _answer(target, label), "confidence": confidence})
        name, behind = printable(target.classes[label]), _rows_text(coverage, index)
        if index == len(rule_set) - 1:
            blocks.append(f"The row meets no rule, so it gets the default, {name}. Behind that: {behind}.")
        else:
            heading = f"Rule {step['rule']} says {name}, with confidence {percent(confidence, 1)}, from {behind}:"
            blocks.append("\n".join([heading, *(f"  - {reason}" for reason in reasons)]))
        if target.event_label is not None and rows:
            rates = EventRates(coverage, target.event_label)
            steps[-1]["rate"] = rate = rates.rate([index])
            share = percent(coverage.weights[index] / coverage.total_weight)
            blocks[-1] += (
                f"\nThose rows are {share} of all. Their rate of {rates.name} is {rates.figure(rate)}, "
                f"against {rates.figure(rates.base)} in all rows."
            )
    if rule_set.voting and len(fired) > 1:
        labels = rule_set.answers[fired]
        votes = np.bincount(labels, rule_set.confidences[fired], target.n_classes)
        blocks.append(f"Each rule adds its confidence to its class ({_by_class(target, votes, _vote_text)}).")
    elif not rule_set.voting and 0 < fired[0] < len(rule_set) - 1:
        blocks.append("The rules are tried in order, and this is the first that the row meets.")
    if facts := _unknown_facts(case):
        blocks.append(f"{facts}. A rule that needs a known value there does not fire.")
    return Reasoning(steps, [*blocks])


@reasoning_of.register
def _of_forest(forest: Forest, case: Case) -> Reasoning:
    target, steps, asked = forest.schema.target, [], Counter[int]()
    for number, tree in enumerate(forest.trees, 1):
        *path, end = (visit.node for visit in case.visits(tree))
        asked.update(set(tree.split_columns[path].tolist()))
        rows = float(Coverage.of(tree).rows[end])
        steps.append({"tree": number, "rows": rows, "answer": _answer(target, tree.answers[end])})
    answers, trees = [step["answer"] for step in steps], counted(len(steps), "tree")
    if target.is_numeric:
        low, high = (prediction_text(forest, value) for value in np.quantile(answers, [0.1, 0.9]))
        vote = f"The answer is the mean of those of {trees}. The middle 80% of them lie from {low} to {high}."
    else:
        commonest = Counter(answers).most_common(MOST_LISTED)
        counts = ", ".join(f"{count:,} for {printable(name)}" for name, count in commonest)
        vote = f"The vote of {trees}: {counts}. The probabilities are the means of theirs."
    grid = [[*_column_step(case, column).values(), f"{count:,}"] for column, count in asked.most_common(MOST_LISTED)]
    blocks: list[Block] = [TextTable([["column", "this row", "trees that asked"], *grid], "<<>"), vote]
    return Reasoning(steps, [*blocks, *_unknowns(case, "the row takes the side of more training rows")])


@reasoning_of.register
def _of_boosted(boosted: Boosted, case: Case) -> Reasoning:
    target, steps, votes = boosted.schema.target, [], np.zeros(boosted.schema.target.n_classes)
    part = "leaf" if isinstance(boosted.trees[0], Tree) else "rule"
    for number, trial in enumerate(boosted.trees, 1):
        _ = case.visits(trial) if isinstance(trial, Tree) else case.fired(trial)
        outcome: Any = case.outcome(trial)
        label, vote = outcome.answers()[0], float(outcome.confidences()[0])
        votes[label] += vote
        steps.append({"trial": number, part: int(outcome.numbers()[0]), "answer": _answer(target, label), "vote": vote})
    rows = [[str(one["trial"]), str(one[part]), printable(one["answer"]), _vote_text(one["vote"])] for one in steps]
    total = f"Each trial adds its confidence to its class ({_by_class(target, votes, _vote_text)})."
    fate = "the row is shared among the branches" if part == "leaf" else "a rule that needs it does not fire"
    return Reasoning(steps, [TextTable([list(steps[0]), *rows], ">><>"), total, *_unknowns(case, fate)])


@reasoning_of.register
def _of_local(model: LocalModel, case: Case) -> Reasoning:
    held = counted(model.n_rows_held, "training row")
    if model.global_tree:
        steps, path, _ = _of_tree(model.global_tree, case)
        blocks: list[Block] = [f"One tree on all {held} did better than local ones, so it answers every row.", *path]
        if not case.is_at_hand:
            return Reasoning(steps, blocks)
    query = np.array([case.at(0, column) for column in model.tested_columns])
    found = model.neighbourhood(query, MOST_NEIGHBOURS if model.global_tree else model.n_neighbours, Runner(0))
    if model.global_tree:
        found = found._replace(weights=model.table.weights_of(found.rows))
        blocks.append("For comparison, the nearest rows. They count no more than others:")
        blocks += _neighbour_blocks(model, found, query)
        return Reasoning(steps, blocks, _neighbour_records(model, found))

    tree, by_class = found.tree, _by_class(model.schema.target, found.tree.class_weights[0], partial(rounded, digits=4))
    steps, path, _ = _of_tree(tree, case)
    blocks = [f"The row's neighbours are {len(found.rows):,} of the {held}:", *_neighbour_blocks(model, found, query)]
    blocks += [*_unknowns(case, "the distance leaves it out, and the tree shares the row among its branches")]
    if len(tree) == 1:
        blocks.append(f"Their weights by class: {by_class}. The tree grown on them is one leaf, so those decide.")
    else:
        blocks.append(f"Their weights by class: {by_class}. The tree grown on them counts each row by its weight.")
        lines = tree_text(tree, max_lines=MOST_TREE_LINES).splitlines()
        blocks += [TextTable([["local tree"], *([line] for line in lines)], "<"), *path]
    return Reasoning(steps, blocks, _neighbour_records(model, found))


def _node_step(paths: Paths, coverage: Coverage, case: Case, visit: Visit) -> dict[str, Any]:
    tree, index, target = paths.tree, visit.node, paths.tree.schema.target
    step = {"node": int(tree.numbers[index]), "condition": NO_CONDITIONS, "reason": "every row starts here"}
    if index:
        step["condition"] = branch_label(paths, index, whole=True)
        step["reason"] = _why_taken(case, paths, index, visit.share)
    step |= {"share": visit.share, "rows": float(coverage.rows[index] + coverage.other_rows[index])}
    step["answer"] = _answer(target, tree.answers[index])
    if target.event_label is not None:
        step["rate"] = EventRates(coverage, target.event_label).rate([index], slice(None))
    return step if target.is_numeric else step | {"probability": float(tree.probabilities[index, tree.answers[index]])}


def _end_text(tree: Tree, summaries: Summaries, case: Case, end: Visit, is_shared: bool) -> str:
    index, coverage = end.node, summaries.coverage
    who = f"{percent(end.share)} of the row" if is_shared else "The row"
    where = f"ends at leaf {tree.numbers[index]}"
    if tree.children(index):
        where = f"stops at node {tree.numbers[index]}, since {_why_unplaced(case, int(tree.split_columns[index]))}"
    if not tree.class_weights[index].any():
        return f"{who} {where}, which no training row reached, so its answer comes from the node above."
    behind = _rows_text(coverage, index)
    if summaries.is_numeric and coverage.rows[index]:
        mean, spread = summaries.number(coverage.means[index], index), rounded(coverage.spreads[index], 3)
        behind += f" with a {'weighted ' * coverage.is_weighted}mean of {mean} and a standard deviation of {spread}"
    if coverage.other_rows[index]:
        behind += f", plus {figure_text('rows', coverage.other_rows[index])} that got there through unknown values"
    if not summaries.is_numeric and _is_reweighted(tree, coverage, index):
        behind += ". The model's probabilities differ, since it reweighted or sampled the rows"
    return f"{who} {where}. Behind that: {behind}."


def _is_reweighted(tree: Tree, coverage: Coverage, index: int) -> bool:
    """Whether class weights, priors or a holdout set a node's probabilities apart from its rows' class shares."""
    weights = coverage.sums[index, :, 1:].sum(axis=0)
    return not np.allclose(weights, tree.probabilities[index] * weights.sum(), atol=0.005 * weights.sum())


def _rows_text(coverage: Coverage, index: int) -> str:
    target, weights = coverage.predictor.schema.target, coverage.class_weights[index]
    rows = counted_rows(float(coverage.rows[index]), "training row")
    if target.is_numeric or not weights.any():
        return rows
    if coverage.is_weighted:
        return f"{rows} (by weight, {_by_class(target, weights / weights.sum(), partial(percent, decimals=1))})"
    return f"{rows} ({_by_class(target, weights, partial(figure_text, 'rows'))})"


def _by_class(target: Target, amounts: Array, write: Callable[[float], str]) -> str:
    order = [label for label in np.argsort(-amounts, kind="stable").tolist() if amounts[label] > 0]
    listed = [f"{printable(target.classes[label])}: {write(amounts[label])}" for label in order[:MOST_LISTED]]
    return ", ".join(listed) + (", ..." if len(order) > MOST_LISTED else "")


def _vote_text(vote: float) -> str:
    return fixed(vote, 3)


def _unknowns(case: Case, fate: str) -> list[Block]:
    return [f"{facts}. Wherever such a value is tested, {fate}."] if (facts := _unknown_facts(case)) else []


def _unknown_facts(case: Case) -> str:
    return "; ".join(_why_unplaced(case, column) for column, value in case.fetched.items() if math.isnan(value))


def _column_step(case: Case, column: int) -> dict[str, Any]:
    return {"column": printable(case.schema.columns[column].name), "value": _value_text(case, column)}


def _answer(target: Target, answer: Any) -> Any:
    return float(answer) if target.is_numeric else target.labels[[answer]].tolist()[0]


def _value_text(case: Case, column: int) -> str:
    """Write a row's value in one column."""
    value = case.at(0, column)
    if column in case.unseen:
        return f"{shortened(printable(case.unseen[column]))} (never seen in training, so unknown)"
    text = "unknown" if math.isnan(value) else spelt_value(case.schema, column, value)
    return with_thousands(text) if case.schema.columns[column].is_plain_number else text


def _fact(case: Case, column: int) -> str:
    """Say what a row holds in one column."""
    return f"{printable(case.schema.columns[column].name)} is {_value_text(case, column)}"


def _why_met(case: Case, constraint: Constraint) -> str:
    """Say what a row's value is, and how it meets a constraint."""
    column, text = case.schema.columns[constraint.column], _fact(case, constraint.column)
    if math.isnan(case.at(0, constraint.column)):
        return f"{text}, which counts as a value of its own"
    if constraint.applicable is False:
        return f"{printable(column.name)} is N/A"
    low, high = spelt_bounds(constraint, case.schema, thousands=True)
    if constraint.levels is not None and not (low or high):
        if len(constraint.levels) > MOST_LEVELS:
            return f"{text}, one of a group of {len(constraint.levels):,} values"
        codes = (code for code in constraint.levels if code != case.at(0, constraint.column))
        others = [spelt_value(case.schema, constraint.column, code) for code in codes]
        return f"{text}, which goes with {', '.join(others)}" if others else text
    words = DATE_SIGNS if column.kind == "date" else NUMBER_SIGNS
    bounds = [f"{words[first + bound.closed]} {bound.text}" for first, bound in ((0, low), (2, high)) if bound]
    return f"{text}, which is {' and '.join(bounds)}" if bounds else f"{text}, so it is known"


def _why_taken(case: Case, paths: Paths, child: int, share: float) -> str:
    """Say why a row goes to a node from its parent, or this share of it does."""
    (split, branch), tree, where = paths.step_to(child), paths.tree, branch_label(paths, child)
    column, value = split.column, case.at(0, split.column)
    if tree.is_soft and split.soft_bounds and split.soft_bounds[0] < value < split.soft_bounds[1]:
        return f"{_fact(case, column)}, which is near the threshold, so {percent(share)} of the row goes where {where}"
    if split.branch_of(value) != NO_BRANCH or (split.names_unknown and math.isnan(value)):
        return _why_met(case, paths.of_branch(child))
    for surrogate in split.surrogates:
        if surrogate.branch_of(case.at(0, surrogate.column)) != NO_BRANCH:
            constraint = constraint_of(condition_of_branch(tree.schema, surrogate, branch))
            stand_in = _why_met(case, paths.narrowed(constraint, int(tree.parents[child])))
            return f"{_why_unplaced(case, column)}, so another column stands in for {where}: {stand_in}"
    if split.unknown == NO_BRANCH:
        how = f"is divided as the training rows were: {percent(share)} to {where}"
    else:
        how = f"takes the test's default branch, where {where}"
    return f"{_why_unplaced(case, column)}, so the row {how}"


def _why_unplaced(case: Case, column: int) -> str:
    """Say why a split cannot place a row's value."""
    return _fact(case, column) + ("" if math.isnan(case.at(0, column)) else ", which no training row here had")


def _neighbour_records(model: LocalModel, found: Neighbourhood) -> list[dict[str, Any]]:
    """List a row's neighbours. A ``row`` is counted from 1 in the table that the model was fitted on."""
    rows = found.rows if model.origins is None else model.origins[found.rows]
    classes = model.schema.target.labels[model.labels[found.rows]]
    columns = (array.tolist() for array in (rows + 1, found.distances, found.weights, classes))
    return [dict(zip(("row", "distance", "weight", "class"), one, strict=True)) for one in zip(*columns, strict=True)]


def _neighbour_blocks(model: LocalModel, found: Neighbourhood, query: Array) -> list[Block]:
    """Tabulate the nearest few rows below the query, with their values in the columns that count most."""
    columns, records = model.schema.columns, _neighbour_records(model, found)[:MOST_NEIGHBOURS]
    shown = sorted(np.argsort(-model.relevance, kind="stable")[:MOST_NEIGHBOUR_COLUMNS].tolist())

    def cells(values: Array) -> list[str]:
        return ["?" if math.isnan(values[at]) else spelt_value(model.schema, at, values[at]) for at in shown]

    names = (printable(columns[column].name) for column in shown)
    headings = ["row", "distance", "weight", printable(model.schema.target.name), *names]
    rows = [headings, ["this", "", "", "", *cells(query)]]
    for one, row in zip(records, found.rows, strict=False):
        figures = [f"{one['row']:,}", fixed(one["distance"], 4), fixed(one["weight"], 4), printable(one["class"])]
        rows.append([*figures, *cells(model.values[row])])
    parts = [f"the nearest {len(records)} of {len(found.rows):,} rows"] * (len(records) < len(found.rows))
    parts += [f"{len(shown)} of {counted(len(columns), 'column')}, those that count most"] * (len(shown) < len(columns))
    grid = TextTable(rows, ">>><" + "<" * len(shown))
    return [grid, f"That shows {', and '.join(parts)}."] if parts else [grid]
