"""How a classic command starts and ends."""

import io
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from treewright.classic.flags import Flag, FlagError, read_flags, usage
from treewright.console import as_command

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
    """Names stay the bytes that they were, whatever their encoding."""
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(encoding="utf-8", errors="surrogateescape")


def banner(program: str) -> str:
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
