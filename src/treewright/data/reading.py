"""Reading a table from a file."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from treewright.data.habits import Habits
from treewright.data.readers.framing import Reading
from treewright.data.readers.options import Job, Options
from treewright.data.readers.tables import data_file, read_table
from treewright.data.schema import Schema
from treewright.errors import TreewrightError, notice, suggestion
from treewright.files import STANDARD_INPUT, PathLike, path_of

if TYPE_CHECKING:
    import pandas as pd

EXAMPLES = ("iris",)


class File(NamedTuple):
    """A file as it was read. ``form`` is its format in a few words, and ``notes`` are what had to be decided."""

    frame: Any
    source: str
    form: str
    notes: list[str]
    keys: dict[str, Any]


def read(
    path: PathLike,
    *,
    like: Any = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | int | None = None,
    header: int | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    percent: str | None = None,
    missing: Collection[str] = (),
    kinds: Mapping[str, str] | None = None,
    all_rows: bool = False,
) -> "pd.DataFrame":
    """Read a table into a pandas frame. A notice tells of each decision, and names the argument that overrides it.

    Parameters
    ----------
    path : path
        CSV or other separated text, an Excel workbook, ARFF, a file or folder of Parquet, or a ``.data`` or ``.test``
        file with or without its ``.names``. Text may be packed with gzip or zip. ``"-"`` is standard input.
    like : fitted estimator, optional
        Read the file as that estimator's training file was read, by its columns' kinds. Use this to predict.
    encoding : str, optional
        The encoding of a text file.
    separator : str, optional
        The sign between cells, or ``"tab"``, or ``"space"`` for any run of blanks.
    sheet : str or int, optional
        A sheet's name, or its number from 1.
    header : int, optional
        The row that names the columns, counting from 1, or 0 if none does.
    decimal : {".", ","}, optional
        The decimal mark. The other one then groups thousands.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order in dates such as 01/02/03.
    percent : {"points", "fraction"}, optional
        Whether ``12%`` is 12, as by default, or 0.12.
    missing : list of str, optional
        More ways of writing an unknown value.
    kinds : dict, optional
        By column: ``"number"``, ``"date"``, ``"boolean"``, ``"category"``, ``"text"`` (categories exactly as
        written) or ``"ignore"``.
    all_rows : bool, default=False
        Keep rows that look like units, totals or notes, and those of empty cells.
    """
    if like is not None and not hasattr(like, "model_"):
        raise TreewrightError(f"like takes a fitted estimator, not {like!r:.60}. Fit or load one first.")
    options = Options(encoding, separator, sheet, header, decimal, date_order, percent, missing, kinds or {}, all_rows)
    return read_file(path, options, None if like is None else like.model_.schema).frame


def read_file(
    path: PathLike,
    options: Options,
    schema: Schema | None = None,
    *,
    with_target: bool = True,
    keys: Sequence[str] = (),
) -> File:
    """Read a file, for a fitted model if its schema is given, and give notice of what was decided."""
    path = path_to_read(path)
    job = reading_job(source_name(path), options, schema, with_target=with_target, keys=keys)
    (file,) = as_files(read_table(path, job), job)
    return file


def path_to_read(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TreewrightError(f"Cannot read a {type(path).__name__}. Give the path of a file.")
    return data_file(path_of(path))


def source_name(path: Path) -> str:
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


def reading_job(source: str, options: Options, schema: Schema | None, *, with_target: bool, keys: Sequence[str]) -> Job:
    expected = () if schema is None or not schema.named else schema.columns
    if schema is not None and expected and with_target:
        expected = (*expected, schema.target.column)
    habits = Habits() if schema is None else schema.habits
    options = replace(options, missing={*options.missing, *habits.missing}, percent=options.percent or habits.percent)
    return Job(source, options, expected, keys, habits)


def as_files(readings: Iterator[Reading], job: Job) -> Iterator[File]:
    """Every decision is made before the first chunk is given, so that is when the notices come."""
    for index, (frame, keys) in enumerate(readings):
        if job.habits != Habits():
            frame.attrs["treewright"] = frame.attrs.get("treewright", {}) | {"habits": job.habits}
        for note in job.notes if index == 0 else ():
            notice(note)
        yield File(frame, job.source, ", ".join(job.form), job.notes, keys)


def example(name: str = "iris") -> "pd.DataFrame":
    """A bundled table as a pandas frame. ``"iris"`` is Anderson's and Fisher's 150 flowers of three species."""
    if name not in EXAMPLES:
        raise TreewrightError(f"There is no example called {name!r}. {suggestion(name, EXAMPLES)}")
    with resources.as_file(resources.files("treewright.data") / "examples" / f"{name}.csv") as path:
        return read(path)
