"""Learners' settings on the command line."""

import ast
from collections.abc import Sequence
from typing import Any

from treewright.data.columns import Values
from treewright.data.conform import level_finder
from treewright.errors import TreewrightError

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


def parse_costs(entries: Sequence[str], target: Values) -> dict[tuple[Any, Any], Any]:
    """A class's name may itself hold a colon or an equals sign, so each colon is tried."""
    is_number, find = not target.column.has_levels, level_finder(target.column)
    costs = {}
    for entry in entries:
        pair, _, cost = entry.rpartition("=")
        splits = [(pair[:at].strip(), pair[at + 1 :].strip()) for at, mark in enumerate(pair) if mark == ":"]
        if not splits:
            raise TreewrightError(f"Cannot read --cost {entry}. Write TRUE:PREDICTED=N, as in --cost bad:good=5.")
        known = [names for names in splits if is_number or None not in map(find, names)]
        costs[(known or splits)[0]] = _value(cost.strip())
    return costs
