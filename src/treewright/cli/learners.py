"""``treewright learners``."""

import json
import textwrap
from typing import Any

from treewright.learn.registry import LEARNERS, Learner, learner_named
from treewright.learn.settings import fields_of

WIDTH = 100
_TARGETS = {"classification": "classes", "regression": "numbers"}


def run_learners(name: str | None, as_json: bool) -> None:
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
