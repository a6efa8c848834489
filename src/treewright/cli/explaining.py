"""The work of the commands that give the reasons for one answer: ``explain`` and ``consult``."""

import math
import sys
from pathlib import Path

import numpy as np

from treewright.cli.reading import Reader
from treewright.cli.reporting import print_report
from treewright.data.conform import conform
from treewright.data.frames import as_frame
from treewright.data.matching import level_finder
from treewright.data.schema import Column, Schema, spell_level
from treewright.errors import TreewrightError, counted, listing, notice, suggestion
from treewright.learn.registry import load_checked
from treewright.model.cases import Case, case_from
from treewright.runtime import Runner
from treewright.scale.holdout import RowSubset
from treewright.show.conditions import printable
from treewright.show.explanations import explanation_of
from treewright.show.models import headline

MOST_CHOICES = 20
_UNKNOWN = ("", "?")
_TRUTHS = {"yes": "true", "y": "true", "no": "false", "n": "false"}


def run_explain(model_path: Path, data: Path, row: int | None, reader: Reader, as_json: bool) -> None:
    """Print why a saved model gives one row of a table its answer."""
    model = load_checked(model_path)
    rows = reader.read(data, model.schema, only=set(model.predictor.tested_columns)).frame
    if row is None and rows.n_rows > 1:
        notice(f"Explaining the first of {rows.n_rows:,} rows. --row names another.")
    row = 1 if row is None else row
    if not 1 <= row <= rows.n_rows:
        raise TreewrightError(f"There is no row {row:,}: {data} has {counted(rows.n_rows, 'row')}, counted from 1.")
    case = case_from(model.predictor, RowSubset(rows, np.array([row - 1])))
    print_report(explanation_of(model.predictor, case), as_json)


def run_consult(model_path: Path, as_json: bool) -> None:
    """Ask for each value that a saved model needs, then print its answer and the reasons."""
    model = load_checked(model_path)
    print(f"{headline(model)}\nAnswer each question, or press Enter if you do not know.\n", file=sys.stderr)
    explanation = explanation_of(model.predictor, Case(model.schema, lambda column: _ask_for(model.schema, column)))
    print(file=sys.stderr)
    print_report(explanation, as_json)


def _ask_for(schema: Schema, position: int) -> float:
    column = schema.columns[position]
    while True:
        print(f"{printable(column.name)} ({_expected(column)})? ", end="", file=sys.stderr, flush=True)
        try:
            line = sys.stdin.readline()
        except UnicodeDecodeError:
            raise TreewrightError(f"The answers are not in {sys.stdin.encoding}. Save them in that encoding.") from None
        if not line:
            print(file=sys.stderr)
            raise TreewrightError(
                f"The input ended before {column.name!r} was answered. Give a line for each question."
            )
        if not sys.stdin.isatty():
            print(printable(line.strip()), file=sys.stderr)
        try:
            return _parse_answer(line.strip().removeprefix("\ufeff"), column, schema)
        except TreewrightError as error:
            # A file's next line answers the next question, so it must not be taken as a second try.
            if not sys.stdin.isatty():
                raise
            print(error, file=sys.stderr)


def _expected(column: Column) -> str:
    if not column.has_levels:
        return "a date, such as 2024-01-31" if column.kind == "date" else "a number"
    return listing(column.levels, MOST_CHOICES, printable)


def _parse_answer(text: str, column: Column, schema: Schema) -> float:
    if column.has_levels:
        spelt = [spell_level(level) for level in column.levels]
        folded = _TRUTHS.get(text.casefold(), text.casefold()) if column.kind == "boolean" else text.casefold()
        alike = [position for position, name in enumerate(spelt) if name.strip().casefold() == folded]
        if (position := level_finder(column)(text)) is not None or len(alike) == 1:
            return alike[0] if position is None else position
        if text not in _UNKNOWN:
            raise TreewrightError(f"{column.name!r} has no value {text!r}. {suggestion(text, spelt)}")
    if text in _UNKNOWN:
        return math.nan
    try:
        alone = Schema((column,), schema.target, precision=schema.precision)
        return float(conform(as_frame({column.name: [text]}), alone, [0], Runner(0))[0, 0])
    except TreewrightError:
        form = _expected(column) if column.kind == "date" else "a plain number, such as 1234.5"
        raise TreewrightError(f"Cannot read {text!r} as {column.name!r}. Give {form}.") from None
