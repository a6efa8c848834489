"""The ``treewright`` command."""

import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from cyclopts import App, CycloptsError, Group, Parameter

from treewright.cli.commands.learning import compare, cv, fit, learners
from treewright.cli.commands.models import export, prune, show
from treewright.cli.commands.using import consult, describe, evaluate, explain, predict
from treewright.console import as_command

USAGE_ERROR = 2

app = App(
    name="treewright",
    help="Decision trees that people can read, check and put to work.",
    default_parameter=Parameter(negative=()),
    group_arguments=Group("Arguments", sort_key=-1),
    group_parameters=Group("Options", sort_key=0),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
COMMANDS: tuple[Callable[..., None], ...] = (
    fit,
    predict,
    show,
    export,
    evaluate,
    cv,
    compare,
    explain,
    consult,
    describe,
    prune,
    learners,
)
for place, command in enumerate(COMMANDS):
    app.command(command, sort_key=place)


@contextmanager
def _stopping_tidily() -> Iterator[None]:
    """By default these signals end the process where it stands, which would leave scratch files and drafts."""

    def stop(number: int, _: object) -> NoReturn:
        with suppress(OSError):
            os.write(2, f"\ntreewright: stopped by {signal.Signals(number).name}.\n".encode())
        sys.exit(128 + number)

    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with as_command("treewright"), _stopping_tidily():
        try:
            app(arguments, print_error=False, exit_on_error=False)
        except CycloptsError as error:
            print(f"treewright: {str(error).strip()} See --help.", file=sys.stderr)
            sys.exit(USAGE_ERROR)
