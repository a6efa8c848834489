"""What the commands that learn have in common: a table, its target, and a learner's settings."""

from typing import Any

from treewright.cli.arguments import DEFAULT_METHOD, Aim, Method
from treewright.cli.settings import parse_costs, parse_settings
from treewright.data.frames import Frame
from treewright.data.schema import Task
from treewright.data.training import column_of
from treewright.errors import TreewrightError, notice
from treewright.learn.registry import Learner, learner_and_task, selection_for, with_costs_of
from treewright.learn.settings import Settings


def given_settings(aim: Aim, method: Method) -> dict[str, Any]:
    values = parse_settings(method.settings) | ({} if aim.formula is None else {"formula": aim.formula})
    if aim.target is not None and values.get("formula") is not None:
        raise TreewrightError("--target and --formula both name the target. Give only one.")
    return values


class Problem:
    """``values`` are the settings that the user gave. A column of ``folds`` is not the default target."""

    def __init__(self, frame: Frame, aim: Aim, method: Method = DEFAULT_METHOD, folds: str | None = None) -> None:
        self.frame, self.aim, self.method, self.values = frame, aim, method, given_settings(aim, method)
        formula = self.values.get("formula")
        last = next((name for name in reversed(self.frame.names) if name not in (aim.weights, folds)), "")
        self.selection = selection_for(self.frame, formula, aim.target or last, aim.weights)
        self.target = column_of(self.frame, self.selection.target, "the target")
        if aim.costs:
            self.values["costs"] = parse_costs(aim.costs, self.target)
        self.is_target_guessed = aim.target is None and formula is None
        self.is_task_guessed = aim.task is None and self.target.column.kind == "number"

    def learner_and_settings(self) -> tuple[Learner, Settings]:
        learner, task = learner_and_task(self.method.learner, self.aim.task, self.target)
        return learner, learner.settings(task, with_costs_of(self.frame, self.selection.target, learner, self.values))

    def mention_guesses(self, task: Task) -> None:
        if self.is_target_guessed:
            notice(f"Took the last column, {self.selection.target!r}, as the target. --target names another.")
        if self.is_task_guessed and task == "classification":
            notice(f"Took the numbers in {self.selection.target!r} as classes. --task numbers overrides that.")
