"""What the classic commands share: reading and echoing flags, the heading, and the confusion matrix."""

import io
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from string import ascii_lowercase
from typing import Any, NamedTuple

from treewright.console import as_command
from treewright.errors import TreewrightError
from treewright.runtime import Array

# The value of each flag that was given, by its letter, in the order in which each was last given.
Given = dict[str, Any]


class Flag(NamedTuple):
    """One flag of a command.

    ``echo`` has a place for the value, if the flag takes one: text, or a number from ``least`` to ``most``.
    """

    echo: str
    help: str
    value_type: type | None = None
    least: float = -math.inf
    most: float = math.inf


class FlagError(TreewrightError):
    """A mistake that also shows in the report. ``classic`` is what Release 8 printed there."""

    def __init__(self, classic: str, message: str) -> None:
        super().__init__(message)
        self.classic = classic


def _read_flags(arguments: Sequence[str], flags: Mapping[str, Flag]) -> Iterator[tuple[str, Any, str]]:
    """Yield each flag's letter, value and echo line. A value may be attached, but flags cannot be bundled."""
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


def _usage(command: str, flags: Mapping[str, Flag]) -> str:
    """The help that ``-h`` prints."""
    placeholders: dict[type | None, str] = {None: "", str: "NAME", int: "N", float: "X"}
    lines = (f"  -{letter} {placeholders[flag.value_type]:<5} {flag.help}\n" for letter, flag in flags.items())
    return f"Usage: {command} [options]\n\n{''.join(lines)}"


def run_command(
    name: str,
    heading: str,
    flags: Mapping[str, Flag],
    report: Callable[[Given], Iterable[str]],
    arguments: Sequence[str] | None,
    echoes: bool = True,
) -> None:
    """Print the heading, the options if it ``echoes`` them, and then the report as it comes; or else the usage."""
    arguments = sys.argv[1:] if arguments is None else arguments
    pass_bytes_through(sys.stdout)
    with as_command(name):
        if list(arguments) in (["-h"], ["--help"]):
            print(_usage(name, flags), end="")
            return
        print(heading, end="\n    Options:\n" if arguments and echoes else "")
        given: Given = {}
        try:
            for letter, value, echo in _read_flags(arguments, flags):
                print(echo if echoes else "", end="")
                given.pop(letter, None)
                given[letter] = value
            sys.stdout.writelines(report(given))
        except FlagError as error:
            print(error.classic, end="", flush=True)
            raise


def pass_bytes_through(stream: object) -> None:
    """Set a stream so that names stay the bytes that they were, whatever their encoding."""
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(encoding="utf-8", errors="surrogateescape")


def banner(title: str, gap: str = "\t") -> str:
    """Make the heading of a report, with the time."""
    return f"\n{title}{gap}{time.ctime()}\n{'-' * len(title)}\n"


def matrix_lines(confusion: Array, classes: Sequence[object], space: str, margin: str) -> Iterator[str]:
    """Print a confusion matrix, with a ``space`` before each cell and a ``margin`` after each row."""

    def row(cells: Iterable[object]) -> str:
        return "\t" + "".join(f"{space}{cell:>5}" for cell in cells)

    letters = [f"({letter})" for letter in ascii_lowercase[: len(classes)]]
    yield f"\n\n{row(letters)}{margin}<-classified as\n{row(['----'] * len(classes))}\n"
    for letter, name, counts in zip(letters, classes, confusion.tolist(), strict=True):
        yield f"{row(count or '' for count in counts)}{margin}{letter}: class {name}\n"
