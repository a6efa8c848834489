"""Reading a table from a file."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from treewright.data.file_frames import ColumnArrays, FileFrame
from treewright.data.habits import Habits
from treewright.data.loans import synthetic_loans
from treewright.data.readers.options import Job, Options
from treewright.data.readers.tables import data_file, read_table
from treewright.data.schema import Column, Schema
from treewright.errors import TreewrightError, notice, suggestion
from treewright.files import STANDARD_INPUT, PathLike, path_of

if TYPE_CHECKING:
    import pandas as pd

EXAMPLES = ("iris", "loans", "weather")


class File(NamedTuple):
    """A file as it was read. ``form`` is its format in a few words, and ``notes`` are what had to be decided."""

    frame: Any
    source: str
    form: str
    notes: list[str]
    keys: Mapping[str, Any]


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
    century: int | None = None,
    percent: str | None = None,
    missing: Collection[str] = (),
    kinds: Mapping[str, str] | None = None,
    order: Mapping[str, Sequence[str]] | None = None,
    all_rows: bool = False,
) -> "pd.DataFrame":
    """Read a table into a pandas frame. A notice tells of each decision, and names the argument that overrides it.

    Parameters
    ----------
    path : path
        CSV or other separated text, an Excel workbook, ARFF, a file or folder of Parquet, a file of SAS, SPSS or Stata,
        or a ``.data`` or ``.test`` file with or without its ``.names``. Text may be packed with gzip or zip. ``"-"`` is
        standard input.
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
    century : int, optional
        The first of the hundred years in which two-digit years lie. With 1930, 45 is 1945 and 29 is 2029.
    percent : {"points", "fraction"}, optional
        Whether ``12%`` is 12, as by default, or 0.12.
    missing : list of str, optional
        More ways of writing an unknown value.
    kinds : dict, optional
        By column: ``"number"``, ``"date"``, ``"month"``, ``"time"``, ``"duration"``, ``"boolean"``, ``"category"``,
        ``"ordered"``, ``"text"`` (categories exactly as written) or ``"ignore"``.
    order : dict, optional
        By column, its categories from lowest to highest, as in ``{"size": ["S", "M", "L"]}``.
    all_rows : bool, default=False
        Keep rows that look like units, totals or notes, and those of empty cells.
    """
    if like is not None and not hasattr(like, "model_"):
        raise TreewrightError(f"like takes a fitted estimator, not {like!r:.60}. Fit or load one first.")
    options = Options(
        encoding,
        separator,
        sheet,
        header,
        decimal,
        date_order,
        percent,
        missing,
        kinds or {},
        all_rows,
        order or {},
        century,
    )
    return read_file(path, options, None if like is None else like.model_.schema).frame.to_pandas()


def read_file(
    path: PathLike,
    options: Options,
    schema: Schema | None = None,
    *,
    only: Collection[int] | None = None,
    keys: Sequence[str] = (),
) -> File:
    """Read a file, for a fitted model if its schema is given, and give notice of what was decided.

    To predict, give the positions of the columns that the model tests as ``only``. The target is then not read.
    """
    path = path_to_read(path)
    job = reading_job(source_name(path), options, schema, only, keys)
    (file,) = as_files(read_table(path, job), job)
    return file


def path_to_read(path: PathLike) -> Path:
    """Check that this is a path, and find the file that it stands for."""
    if not isinstance(path, str | os.PathLike):
        raise TreewrightError(f"Cannot read a {type(path).__name__}. Give the path of a file.")
    return data_file(path_of(path))


def source_name(path: Path) -> str:
    """What messages call the file."""
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


def reading_job(
    source: str, options: Options, schema: Schema | None, only: Collection[int] | None, keys: Sequence[str]
) -> Job:
    """Make the job of reading a file with these options, and with a model's columns and habits."""
    expected = () if schema is None or not schema.named else schema.columns
    unused = {column.name for at, column in enumerate(expected) if only is not None and at not in only}
    if schema is not None and expected and only is None:
        expected = (*expected, schema.target.column)
    habits = Habits() if schema is None else schema.habits
    inherited: dict[str, Any] = {
        name: getattr(options, name) or getattr(habits, name) for name in ("percent", "century")
    }
    options = replace(options, missing={*options.missing, *habits.missing}, **inherited)
    return Job(source, options, expected, keys, habits, unused)


def as_files(chunks: Iterator[ColumnArrays], job: Job) -> Iterator[File]:
    """Add the job's findings to each chunk, and give its columns the model's spelling of their names.

    The notices come with the first chunk, when every decision has been made.
    """
    for index, chunk in enumerate(chunks):
        declared = job.declared_kinds(chunk.by_name)
        if spellings := {name: said.name for name, said in declared.items() if isinstance(said, Column)}:
            chunk = chunk._replace(by_name={spellings.get(name, name): array for name, array in chunk.by_name.items()})
        facts = job.facts | ({"habits": job.habits} if job.habits != Habits() else {})
        for note in job.notes if index == 0 else ():
            notice(note)
        yield File(FileFrame(chunk, facts), job.source, ", ".join(job.form), job.notes, chunk.keys)


def example(name: str = "iris") -> "pd.DataFrame":
    """A table to try things on, as a pandas frame.

    ``"iris"`` is Anderson's and Fisher's 150 flowers of three species. ``"loans"`` is 30,000 made-up loans of twelve
    months, of which few went ``bad``; from October the applicants change. ``"weather"`` is the 14 Saturday mornings
    of Quinlan's "Induction of Decision Trees" (1986), each of ``class`` P or N.
    """
    if name not in EXAMPLES:
        raise TreewrightError(f"There is no example called {name!r}. {suggestion(name, EXAMPLES)}")
    if name == "loans":
        return synthetic_loans()
    from importlib import resources

    with resources.as_file(resources.files("treewright.data") / "examples" / f"{name}.csv") as path:
        return read(path)
