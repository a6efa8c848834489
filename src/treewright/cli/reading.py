"""The options for reading files, which every command that takes a table shares."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from treewright.errors import TreewrightError

if TYPE_CHECKING:
    from treewright.data.reading import File
    from treewright.data.schema import Schema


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
    percent
        Whether 12% is 12 (points, the default) or 0.12 (fraction).
    missing
        Another way of writing an unknown value. Repeat it for more.
    kinds
        A column's kind, as COLUMN=KIND: number, date, boolean, category, text or ignore. Repeat it for more.
    all_rows
        Keep rows that look like units, totals or notes, and those of empty cells.
    """

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header: int | None = None
    decimal: str | None = None
    date_order: str | None = None
    percent: str | None = None
    missing: Annotated[tuple[str, ...], Parameter(show_default=False, allow_leading_hyphen=True)] = ()
    kinds: Annotated[tuple[str, ...], Parameter(name="--kind", show_default=False)] = ()
    all_rows: bool = False

    def read(
        self,
        path: Path,
        schema: "Schema | None" = None,
        *,
        only: Collection[int] | None = None,
        keys: Sequence[str] = (),
    ) -> "File":
        """With a model's schema, read by its kinds: those of all its columns and its target, or ``only`` some."""
        from treewright.data.readers.options import Options
        from treewright.data.reading import read_file

        kinds = {}
        for pair in self.kinds:
            name, _, kinds[name] = (part.strip() for part in pair.rpartition("="))
            if not name:
                raise TreewrightError(f"Cannot read --kind {pair!r}. Write COLUMN=KIND, as in zip=category.")
        if schema is not None and only is not None:
            columns = (
                column if position in only else replace(column, kind="category", levels=())
                for position, column in enumerate(schema.columns)
            )
            schema = replace(schema, columns=tuple(columns))
        given: dict[str, Any] = vars(self) | {"kinds": kinds}
        options = Options(**given, as_flags=True)
        return read_file(path, options, schema, with_target=only is None, keys=keys)


AS_DETECTED = Reader()


def files_of(*paths: Path | None) -> list[Path]:
    """Every file that reading these tables may open, so that no output takes the place of one."""
    from treewright.data.readers.tables import input_files

    return [file for path in paths if path is not None for file in input_files(path)]
