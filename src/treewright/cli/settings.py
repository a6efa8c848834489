"""Learners' settings on the command line."""

import ast
from collections.abc import Sequence
from typing import Any

from treewright.errors import TreewrightError
from treewright.learn.registry import LEARNERS

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def parse_settings(pairs: Sequence[str]) -> dict[str, Any]:
    settings = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise TreewrightError(f"--set {pair} has no value. Write KEY=VALUE, as in --set min_cases=10.")
        settings[key.strip().replace("-", "_")] = _value(text.strip())
    return settings


def _value(text: str) -> Any:
    """A number or a mapping as Python writes them, one of a few words in any case, or else the text itself."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text


def settings_help() -> str:
    """As Markdown."""
    return "\n\n".join(
        f"Settings of {learner.name}, with their defaults:\n\n"
        + "\n".join(
            f"- `{field.name}={field.default}` {field.metadata['doc']} Takes {field.metadata['allowed'].words}."
            for field in learner.settings.fields()
        )
        for learner in LEARNERS.values()
    )
