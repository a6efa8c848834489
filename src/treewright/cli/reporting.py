"""The work of the commands that only print a report: ``evaluate``, ``describe`` and ``learners``."""

import json
import textwrap
from contextlib import closing
from pathlib import Path
from typing import Any

from treewright.cli.pairs import parse_costs
from treewright.cli.reading import Reader
from treewright.data.describing import describe
from treewright.errors import counted
from treewright.evaluation.testing import on_pieces
from treewright.learn.registry import LEARNERS, Learner, learner_named, load_checked
from treewright.learn.reviewing import Labelled
from treewright.learn.settings import fields_of
from treewright.scale.resources import Resources
from treewright.scale.streaming import pieces
from treewright.show.conditions import printable
from treewright.show.evaluations import MOST_PARTS_SHOWN, Evaluation
from treewright.show.printing import PrintedResult
from treewright.show.tables import aligned

WIDTH = 100
_TARGETS = {"classification": "classes", "regression": "numbers"}


def run_evaluate(
    model_path: Path,
    data: Path,
    costs: tuple[str, ...],
    weights: str | None,
    resources: Resources,
    reader: Reader,
    whole: bool,
    as_json: bool,
) -> None:
    """Print how well a saved model does on a labelled table, which is read a piece at a time."""
    model = load_checked(model_path)
    by_pair = parse_costs(costs, model.schema.target.column)
    with closing(pieces(data, reader.options(), resources, model.schema)) as files:
        rows = (Labelled(file.frame, weights=weights) for file in files)
        result = on_pieces(model, rows, by_pair, keeps_rows=False)
    print_report(Evaluation(result, None if whole else MOST_PARTS_SHOWN), as_json)


def print_report(report: PrintedResult, as_json: bool) -> None:
    """Print a result as text or as JSON."""
    print(json.dumps(report.to_dict(), indent=2) if as_json else report)


def run_describe(data: Path, reader: Reader, as_json: bool) -> None:
    """Print a table's columns as they are read."""
    file = reader.read(data)
    frame = file.frame
    summary = describe(frame)
    if as_json:
        about = {"format": file.form, "notes": file.notes, "rows": frame.n_rows}
        print(json.dumps(about | {"columns": summary.to_dict("records")}, indent=2))
        return
    rows = [
        [printable(name), kind, f"{unknown:,}", f"{distinct:,}", printable(values)]
        for name, kind, unknown, distinct, values in summary.itertuples(index=False)
    ]
    print(f"{file.source} ({file.form}): {counted(frame.n_rows, 'row')}, {counted(len(summary), 'column')}\n")
    print(aligned([list(summary.columns), *rows], "<<>><"))


def run_learners(name: str | None, as_json: bool) -> None:
    """List the learners with their defaults, or explain each setting of one."""
    learners = list(LEARNERS.values()) if name is None else [learner_named(name)]
    if as_json:
        described = {one.name: {"summary": one.summary, "settings": _settings(one)} for one in learners}
        print(json.dumps(described, indent=2))
        return
    for learner in learners:
        print(f"{learner.name} ({' and '.join(_TARGETS[task] for task in learner.tasks)}): {learner.summary}")
        settings = _settings(learner)
        defaults = {key: _default(key, entry["defaults"], len(learner.tasks)) for key, entry in settings.items()}
        if name is None:
            print(_indented(", ".join(defaults.values()), 4), end="\n\n")
            continue
        for key, entry in settings.items():
            explanation = f"{entry['doc']} Takes {entry['takes']}."
            print(f"\n  {defaults[key]}\n{_indented(explanation, 6)}")
    if name is None:
        print("Give a setting as --set KEY=VALUE. `treewright learners NAME` explains each.")


def _settings(learner: Learner) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for task, declared in learner.tasks.items():
        for field in fields_of(declared):
            entry = {"doc": field.metadata["doc"], "takes": field.metadata["allowed"].words, "defaults": {}}
            settings.setdefault(field.name, entry)["defaults"][task] = field.default
    return settings


def _default(name: str, defaults: dict[str, Any], n_tasks: int) -> str:
    first, *others = dict.fromkeys(f"{value:.3g}" if isinstance(value, float) else value for value in defaults.values())
    remark = f" (numbers: {others[0]})" if others else " (classes only)" if len(defaults) < n_tasks else ""
    return f"{name}={first}{remark}"


def _indented(text: str, by: int) -> str:
    return textwrap.fill(text, WIDTH, initial_indent=" " * by, subsequent_indent=" " * by, break_on_hyphens=False)
