"""Rows, targets and weights, in any form that a caller may have them."""

import warnings
from collections.abc import Generator, Mapping
from contextlib import closing
from typing import Any

from sklearn.exceptions import DataConversionWarning

from treewright.allowed import is_sequence
from treewright.data.columns import Values
from treewright.data.frames import Frame, as_array, as_frame, series_values
from treewright.data.readers.options import Options
from treewright.data.schema import Schema
from treewright.errors import TreewrightError
from treewright.scale.resources import Resources
from treewright.scale.streaming import is_path, is_source, pieces, read_whole


def one_row(row: Any) -> Frame:
    """A frame of one row, from a frame, a series, a mapping or a list of values."""
    row = row.to_dict() if getattr(row, "ndim", 0) == 1 and hasattr(row, "to_dict") else row
    row = row[0] if isinstance(row, list) and len(row) == 1 and isinstance(row[0], Mapping) else row
    if isinstance(row, Mapping):
        row = {name: value if is_sequence(value) else [value] for name, value in row.items()}
    elif is_sequence(row) and len(row) and not is_sequence(row[0]):
        row = [list(row)]
    frame = as_frame(row)
    if frame.n_rows != 1:
        raise TreewrightError(f"This takes one row, not {frame.n_rows:,}. Pick one, as in frame.iloc[[0]].")
    return frame


def target_values(y: Any, default_name: str) -> Values:
    """The target's column, from a series, an array, a list or a table of one column."""
    if isinstance(y, str):
        raise TreewrightError(f"y is the text {y!r}, not a column. Use formula='{y} ~ .' and leave y out.")
    y = y if hasattr(y, "shape") or hasattr(y, "type") else as_array(y)
    shape: tuple[int, ...] = getattr(y, "shape", (0,))
    if len(shape) == 1:
        name = getattr(y, "name", None)
        return series_values(y, name if isinstance(name, str) and name else default_name)
    if len(shape) != 2 or shape[1] != 1:
        raise TreewrightError(f"y should be a 1d array, with one target for each row, but has shape {shape}.")
    message = "A column-vector y was passed when a 1d array was expected. Pass one column, such as y.ravel()."
    warnings.warn(message, DataConversionWarning, stacklevel=3)
    return as_frame(y).values(0)


def weight_column(sample_weight: Any) -> str | None:
    """The name of the column of weights, if they are given as one."""
    return sample_weight if isinstance(sample_weight, str) else None


def in_pieces(
    X: Any, y: Any, sample_weight: Any, options: Options, resources: Resources, schema: Schema | None
) -> Generator[Any, None, None]:
    """Give the rows of a frame, a path or a Dask frame, a piece at a time if they hold their own target and weights."""
    if is_source(X) and y is None and isinstance(sample_weight, str | None):
        with closing(pieces(X, options, resources, schema)) as files:
            yield from (file.frame.to_pandas() for file in files)
    else:
        yield read_whole(X, options, schema).frame.to_pandas() if is_path(X) else X
