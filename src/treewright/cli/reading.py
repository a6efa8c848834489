"""The options for reading files, which every command that takes a table shares."""

import csv
import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from treewright.errors import TreewrightError
from treewright.files import refuse_overwriting, replacing

if TYPE_CHECKING:
    from treewright.data.readers.options import Options
    from treewright.data.reading import File
    from treewright.data.schema import Schema
    from treewright.learn.reviewing import Labelled


@Parameter(name="*", group=Group("Reading files", sort_key=9))
@dataclass(frozen=True, kw_only=True)
class Reader:
    """Each of these overrides something that is otherwise decided from the file.

    Parameters
    ----------
    encoding
        The encoding of a text file.
    separator
        The sign between cells, or 'tab' or 'space'.
    sheet
        A workbook's sheet, by name or by number from 1.
    header
        The row that names the columns, counting from 1, or 0 if none does.
    decimal
        The decimal mark: '.' or ','.
    date_order
        The order in dates such as 01/02/03: dmy, mdy or ymd.
    century
        The first of the hundred years in which two-digit years lie. With 1930, 45 is 1945 and 29 is 2029.
    percent
        Whether 12% is 12 (points, the default) or 0.12 (fraction).
    missing
        Another way of writing an unknown value. Repeat it for more.
    kinds
        A column's kind, as COLUMN=KIND: number, date, month, time, duration, boolean, category, ordered, text or
        ignore. Repeat it for more.
    order
        A column's categories from lowest to highest, as in size=S,M,L. Repeat it for more columns.
    all_rows
        Keep rows that look like units, totals or notes, and those of empty cells.
    """

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header: int | None = None
    decimal: str | None = None
    date_order: str | None = None
    century: int | None = None
    percent: str | None = None
    missing: Annotated[tuple[str, ...], Parameter(show_default=False, allow_leading_hyphen=True)] = ()
    kinds: Annotated[tuple[str, ...], Parameter(name="--kind", show_default=False)] = ()
    order: Annotated[tuple[str, ...], Parameter(show_default=False)] = ()
    all_rows: bool = False

    def options(self, target: str | None = None) -> "Options":
        """The options as the readers take them. A ``target`` is looked for in the header."""
        from treewright.data.readers.options import Options

        kinds = {}
        for pair in self.kinds:
            name, _, kinds[name] = (part.strip() for part in pair.rpartition("="))
            if not name:
                raise TreewrightError(f"Cannot read --kind {pair!r}. Write COLUMN=KIND, as in zip=category.")
        order = {}
        for pair in self.order:
            name, _, levels = pair.partition("=")
            if not levels:
                raise TreewrightError(
                    f"Cannot read --order {pair!r}. Write COLUMN=LOWEST,...,HIGHEST, as in size=S,M,L."
                )
            order[name.strip()] = next(csv.reader([levels], skipinitialspace=True))
        given: dict[str, Any] = vars(self) | {"kinds": kinds, "order": order}
        return Options(**given, as_flags=True, target=target)

    def read(
        self,
        path: Path,
        schema: "Schema | None" = None,
        *,
        only: Collection[int] | None = None,
        target: str | None = None,
    ) -> "File":
        """Read a whole table. With a model's schema, go by its kinds: those of all its columns, or ``only`` some."""
        from treewright.scale.streaming import read_whole

        return read_whole(path, self.options(target), schema, only)

    def labelled(self, path: Path, schema: "Schema", weights: str | None = None) -> "Labelled":
        """Read a table that has a model's columns and its target."""
        from treewright.learn.reviewing import Labelled

        return Labelled(self.read(path, schema).frame, weights=weights)


def check_output(output: Path | None, *tables: Path | None) -> None:
    """Before a long job, refuse an output that is one of its tables or that could not be written."""
    refuse_overwriting(output, *files_of(*tables))
    # Path's own tests raise an error for a long name.
    if output is not None and (os.path.isfile(output) or not os.path.exists(output)):  # noqa: PTH110, PTH113
        with suppress(_Abandoned), replacing(output):
            raise _Abandoned


class _Abandoned(Exception):
    """Leaves a draft unfinished, so that it replaces nothing."""


def files_of(*paths: Path | None) -> list[Path]:
    """Every file that reading these tables may open, so that no output takes the place of one."""
    from treewright.data.readers.tables import input_files

    return [file for path in paths if path is not None for file in input_files(path)]
