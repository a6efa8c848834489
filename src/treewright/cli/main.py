"""The ``treewright`` command."""

import os
import sys
from collections.abc import Callable

from cyclopts import App, CycloptsError, Group, Parameter

from treewright.cli.commands import (
    compare,
    consult,
    cv,
    describe,
    edit,
    evaluate,
    explain,
    export,
    fit,
    learners,
    predict,
    prune,
    segments,
    show,
)
from treewright.console import as_command, keep_text_intact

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
    segments,
    cv,
    compare,
    explain,
    consult,
    describe,
    prune,
    edit,
    learners,
)
for place, command in enumerate(COMMANDS):
    app.command(command, sort_key=place)


def main(arguments: list[str] | None = None) -> None:
    """Run the command, by default on the arguments of the process."""
    arguments = sys.argv[1:] if arguments is None else arguments
    keep_text_intact()
    # Arrow's own allocator holds on to what is freed, and reserves a gigabyte that a cap on memory would count.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    with as_command("treewright"):
        try:
            app(arguments, print_error=False, exit_on_error=False)
        except CycloptsError as error:
            print(f"treewright: {str(error).strip()} See --help.", file=sys.stderr)
            sys.exit(USAGE_ERROR)
