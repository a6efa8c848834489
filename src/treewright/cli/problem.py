"""What the commands that learn have in common: a table, its target, and a learner's settings."""

from dataclasses import dataclass
from pathlib import Path

from treewright.cli.reading import Reader
from treewright.cli.settings import parse_costs, parse_settings
from treewright.data.frames import as_frame
from treewright.data.schema import Task
from treewright.data.training import column_of
from treewright.errors import TreewrightError, notice
from treewright.learn.registry import Learner, learner_and_task, selection_for, with_costs_of
from treewright.learn.settings import Settings


@dataclass(frozen=True)
class Request:
    """``folds`` is a column that says which fold each row is in, and so is not the default target."""

    data: Path
    target: str | None
    formula: str | None
    task: str | None
    costs: tuple[str, ...]
    weights: str | None
    reader: Reader
    folds: str | None = None


class Problem:
    """The table, read. ``values`` are the settings that the user gave."""

    def __init__(self, request: Request, pairs: tuple[str, ...] = ()) -> None:
        self.request, self.values = request, parse_settings(pairs)
        if request.formula is not None:
            self.values["formula"] = request.formula
        formula = self.values.get("formula")
        if request.target is not None and formula is not None:
            raise TreewrightError("--target and --formula both name the target. Give only one.")
        self.file = request.reader.read(request.data)
        self.frame = as_frame(self.file.frame)
        last = next((name for name in reversed(self.frame.names) if name not in (request.weights, request.folds)), "")
        self.selection = selection_for(self.frame, formula, request.target or last, request.weights)
        self.target = column_of(self.frame, self.selection.target, "the target")
        if request.costs:
            self.values["costs"] = parse_costs(request.costs, self.target)
        self.is_target_guessed = request.target is None and formula is None
        self.is_task_guessed = request.task is None and self.target.column.kind == "number"

    def learner_and_settings(self, name: str | None) -> tuple[Learner, Settings]:
        learner, task = learner_and_task(name, self.request.task, self.target)
        return learner, learner.settings(task, with_costs_of(self.frame, self.selection.target, learner, self.values))

    def mention_guesses(self, task: Task) -> None:
        if self.is_target_guessed:
            notice(f"Took the last column, {self.selection.target!r}, as the target. --target names another.")
        if self.is_task_guessed and task == "classification":
            notice(f"Took the numbers in {self.selection.target!r} as classes. --task numbers overrides that.")
