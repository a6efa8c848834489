"""What the classic commands share: reading and echoing flags as Release 8 does, starting, and ending."""

import io
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from treewright.console import as_command
from treewright.errors import TreewrightError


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
    """The help that ``-h`` prints."""
    placeholders: dict[type | None, str] = {None: "", str: "NAME", int: "N", float: "X"}
    lines = (f"  -{letter} {placeholders[flag.value_type]:<5} {flag.help}\n" for letter, flag in flags.items())
    return f"Usage: {command} [options]\n\n{''.join(lines)}"


Report = Callable[[Sequence[str]], Iterable[str]]


def run_command(name: str, flags: Mapping[str, Flag], report: Report, arguments: Sequence[str] | None) -> None:
    """Print the report on the arguments as it comes, or the usage if that is what they ask for."""
    arguments = sys.argv[1:] if arguments is None else arguments
    pass_bytes_through(sys.stdout)
    with as_command(name):
        if list(arguments) in (["-h"], ["--help"]):
            print(usage(name, flags), end="")
            return
        try:
            sys.stdout.writelines(report(arguments))
        except FlagError as error:
            print(error.classic, end="", flush=True)
            raise


def pass_bytes_through(stream: object) -> None:
    """Set a stream so that names stay the bytes that they were, whatever their encoding."""
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(encoding="utf-8", errors="surrogateescape")


def banner(program: str) -> str:
    """The heading of a Release 8 report, with the time."""
    title = f"C4.5 [release 8] {program}"
    return f"\n{title}\t{time.ctime()}\n{'-' * len(title)}\n"


def echoed_options(arguments: Sequence[str], flags: Mapping[str, Flag], given: dict[str, Any]) -> Iterator[str]:
    """Release 8's list of options. They are also put in ``given``, in the order in which each was last given."""
    if arguments:
        yield "\n    Options:\n"
    for letter, value, echo in read_flags(arguments, flags):
        yield echo
        given.pop(letter, None)
        given[letter] = value
