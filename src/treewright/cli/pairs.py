"""Reading the options that are written as ``NAME=VALUE``."""

from collections.abc import Sequence
from typing import Any

from treewright.allowed import typed_value
from treewright.data.matching import level_finder
from treewright.data.schema import Column
from treewright.errors import TreewrightError


def parse_settings(pairs: Sequence[str]) -> dict[str, Any]:
    """Read ``KEY=VALUE`` pairs into a mapping."""
    settings = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise TreewrightError(f"--set {pair} has no value. Write KEY=VALUE, as in --set min_cases=10.")
        settings[key.strip().replace("-", "_")] = typed_value(text.strip())
    return settings


def parse_costs(entries: Sequence[str], target: Column) -> dict[tuple[Any, Any], Any]:
    """Read ``TRUE:PREDICTED=N`` entries into a mapping from pairs of classes to costs.

    A class's name may itself hold a colon or an equals sign, so each colon is tried.
    """
    find, costs = level_finder(target), {}
    for entry in entries:
        pair, _, cost = entry.rpartition("=")
        splits = [(pair[:at].strip(), pair[at + 1 :].strip()) for at, mark in enumerate(pair) if mark == ":"]
        if not splits:
            raise TreewrightError(f"Cannot read --cost {entry}. Write TRUE:PREDICTED=N, as in --cost bad:good=5.")
        known = [names for names in splits if not target.has_levels or None not in map(find, names)]
        costs[(known or splits)[0]] = typed_value(cost.strip())
    return costs


def parse_values(entries: Sequence[str]) -> dict[str, Any] | str | None:
    """Read ``CLASS=N`` entries, or the name of one column."""
    if len(entries) == 1 and "=" not in entries[0]:
        return entries[0]
    pairs = (entry.rpartition("=") for entry in entries)
    return {name.strip(): typed_value(text.strip()) for name, _, text in pairs} or None
