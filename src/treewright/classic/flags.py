"""Flags as Release 8 reads and echoes them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from treewright.errors import TreewrightError


class Flag(NamedTuple):
    """``echo`` has a place for the value, if the flag takes one: text, or a number from ``least`` to ``most``."""

    echo: str
    help: str
    value_type: type | None = None
    least: float = -math.inf
    most: float = math.inf


class FlagError(TreewrightError):
    """``classic`` is what Release 8 printed in its report."""

    def __init__(self, classic: str, message: str) -> None:
        super().__init__(message)
        self.classic = classic


def read_flags(arguments: Sequence[str], flags: Mapping[str, Flag]) -> Iterator[tuple[str, Any, str]]:
    """Each flag's letter, value and echo line, in order. A value may be attached, but flags cannot be bundled."""
    remaining = iter(arguments)
    for argument in remaining:
        letter = argument[1:2]
        if not argument.startswith("-") or letter not in flags:
            raise FlagError("unrecognised option\n", f"{argument!r} is not an option. List them with -h.")
        flag = flags[letter]
        if flag.value_type is None:
            yield letter, True, f"\t{flag.echo}\n"
            continue
        text = argument[2:] or next(remaining, None)
        if text is None:
            raise FlagError("unrecognised option\n", f"-{letter} has no value. Give one: it is {flag.help}.")
        try:
            value = flag.value_type(text.removesuffix("%") if flag.value_type is float else text)
        except ValueError:
            value = None
        echo = f"\t{flag.echo % (0 if value is None else value)}\n"
        if flag.value_type is not str and (value is None or not flag.least <= value <= flag.most):
            kind = "a whole number" if flag.value_type is int else "a number"
            raise FlagError(
                f"{echo}\t** illegal value **\n",
                f"-{letter} {text} is out of range. Give {kind} from {flag.least} to {flag.most}.",
            )
        yield letter, value, echo


def usage(command: str, flags: Mapping[str, Flag]) -> str:
    placeholders: dict[type | None, str] = {None: "", str: "NAME", int: "N", float: "X"}
    lines = (f"  -{letter} {placeholders[flag.value_type]:<5} {flag.help}\n" for letter, flag in flags.items())
    return f"Usage: {command} [options]\n\n{''.join(lines)}"
