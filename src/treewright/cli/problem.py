"""What the options say is to be learned: the target, the columns, and the learner's settings and costs."""

from treewright.cli.arguments import LearnerOptions, TargetOptions
from treewright.cli.pairs import parse_costs, parse_settings
from treewright.data.frames import Frame
from treewright.data.training import column_of
from treewright.errors import TreewrightError, listing, notice
from treewright.learn.registry import learner_and_task, selection_for, with_costs_of
from treewright.learn.settings import Settings
from treewright.scale.fitting import LearnerRequest


def learner_request(aim: TargetOptions, method: LearnerOptions) -> LearnerRequest:
    """Gather the learner, the task and the settings that the options give."""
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
    return LearnerRequest(method.learner, aim.task, values)


class Problem:
    """A table with its target, its columns, its task and its learner, as the options choose them.

    ``values`` are the settings that the user gave. A column of ``folds`` is not the default target.
    """

    def __init__(self, frame: Frame, aim: TargetOptions, request: LearnerRequest, folds: str | None = None) -> None:
        self.frame, self.weights, self.values = frame, aim.weights, dict(request.settings)
        formula, reserved = self.values.get("formula"), (aim.weights, folds, self.values.get("exposure"))
        last = next((name for name in reversed(frame.names) if name not in reserved), "")
        self.selection = selection_for(frame, formula, aim.target or last, aim.weights)
        self.target = column_of(frame, self.selection.target, "the target")
        if aim.costs:
            self.values["costs"] = parse_costs(aim.costs, self.target.column)
        self.learner, self.task = learner_and_task(request.learner, request.task, self.target)
        self.is_target_guessed = aim.target is None and formula is None
        self.is_task_guessed = request.task is None and self.target.column.kind == "number"

    def settings(self) -> Settings:
        """Check the learner's settings, with any costs that came with the table's file."""
        values = with_costs_of(self.frame, self.selection.target, self.learner, self.values)
        return self.learner.settings(self.task, values)

    def mention_guesses(self) -> None:
        """Say if the target or the task had to be guessed."""
        if self.is_target_guessed:
            notice(f"Took the last column, {self.selection.target!r}, as the target. --target names another.")
        if self.is_task_guessed and self.task == "classification":
            notice(f"Took the numbers in {self.selection.target!r} as classes. --task numbers overrides that.")
