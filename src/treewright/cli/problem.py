"""What the options say is to be learned: the target, the columns, and the learner's settings and costs."""

from collections.abc import Sequence
from typing import Any

from treewright.allowed import typed_value
from treewright.cli.arguments import LearnerOptions, TargetOptions
from treewright.data.columns import Values
from treewright.data.frames import Frame
from treewright.data.matching import level_finder
from treewright.data.schema import Task
from treewright.data.training import column_of
from treewright.errors import TreewrightError, listing, notice
from treewright.learn.registry import Learner, learner_and_task, selection_for, with_costs_of
from treewright.learn.settings import Settings


def parse_settings(pairs: Sequence[str]) -> dict[str, Any]:
    """Read ``KEY=VALUE`` pairs into a mapping."""
    settings = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise TreewrightError(f"--set {pair} has no value. Write KEY=VALUE, as in --set min_cases=10.")
        settings[key.strip().replace("-", "_")] = typed_value(text.strip())
    return settings


def parse_costs(entries: Sequence[str], target: Values) -> dict[tuple[Any, Any], Any]:
    """Read ``TRUE:PREDICTED=N`` entries into a mapping from pairs of classes to costs.

    A class's name may itself hold a colon or an equals sign, so each colon is tried.
    """
    is_number, find = not target.column.has_levels, level_finder(target.column)
    costs = {}
    for entry in entries:
        pair, _, cost = entry.rpartition("=")
        splits = [(pair[:at].strip(), pair[at + 1 :].strip()) for at, mark in enumerate(pair) if mark == ":"]
        if not splits:
            raise TreewrightError(f"Cannot read --cost {entry}. Write TRUE:PREDICTED=N, as in --cost bad:good=5.")
        known = [names for names in splits if is_number or None not in map(find, names)]
        costs[(known or splits)[0]] = typed_value(cost.strip())
    return costs


def given_settings(aim: TargetOptions, method: LearnerOptions) -> dict[str, Any]:
    """The learner's settings that the options give, with the formula among them."""
    values = parse_settings(method.settings) | ({} if aim.formula is None else {"formula": aim.formula})
    if both := set(method.increasing) & set(method.decreasing):
        raise TreewrightError(f"--increasing and --decreasing both name {listing(sorted(both))}. Choose one.")
    directions = dict.fromkeys(method.increasing, 1) | dict.fromkeys(method.decreasing, -1)
    by_option = {
        "event": method.event,
        "exposure": method.exposure,
        "max_leaf_nodes": method.leaves,
        "monotonic_cst": directions or None,
    }
    for name, value in by_option.items():
        if value is not None and values.setdefault(name, value) != value:
            raise TreewrightError(f"{name} is given twice: by --set, and by an option of its own. Leave one out.")
    if aim.target is not None and values.get("formula") is not None:
        raise TreewrightError("--target and --formula both name the target. Give only one.")
    return values


def given_task(aim: TargetOptions, method: LearnerOptions) -> str | None:
    """The task that the options give. An exposure makes the target a count."""
    return aim.task or ("numbers" if given_settings(aim, method).get("exposure") is not None else None)


class Problem:
    """A table with its target and its columns, as the options choose them.

    ``values`` are the settings that the user gave. A column of ``folds`` is not the default target.
    """

    def __init__(self, frame: Frame, aim: TargetOptions, method: LearnerOptions, folds: str | None = None) -> None:
        self.frame, self.aim, self.method, self.values = frame, aim, method, given_settings(aim, method)
        formula, self.task = self.values.get("formula"), given_task(aim, method)
        last = next(
            (
                name
                for name in reversed(self.frame.names)
                if name not in (aim.weights, folds, self.values.get("exposure"))
            ),
            "",
        )
        self.selection = selection_for(self.frame, formula, aim.target or last, aim.weights)
        self.target = column_of(self.frame, self.selection.target, "the target")
        if aim.costs:
            self.values["costs"] = parse_costs(aim.costs, self.target)
        self.is_target_guessed = aim.target is None and formula is None
        self.is_task_guessed = self.task is None and self.target.column.kind == "number"

    def learner_and_settings(self) -> tuple[Learner, Settings]:
        """The learner that was named or is the default, and its checked settings."""
        learner, task = learner_and_task(self.method.learner, self.task, self.target)
        return learner, learner.settings(task, with_costs_of(self.frame, self.selection.target, learner, self.values))

    def mention_guesses(self, task: Task) -> None:
        """Say if the target or the task had to be guessed."""
        if self.is_target_guessed:
            notice(f"Took the last column, {self.selection.target!r}, as the target. --target names another.")
        if self.is_task_guessed and task == "classification":
            notice(f"Took the numbers in {self.selection.target!r} as classes. --task numbers overrides that.")


def parse_values(entries: Sequence[str]) -> dict[str, Any] | str | None:
    """Read ``CLASS=N`` entries, or the name of one column."""
    if len(entries) == 1 and "=" not in entries[0]:
        return entries[0]
    return {
        name.strip(): typed_value(text.strip()) for name, _, text in (one.rpartition("=") for one in entries)
    } or None
