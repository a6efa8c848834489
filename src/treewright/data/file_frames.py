"""A file's table as the readers give it, which becomes a pandas frame only for a caller who wants one.

Importing pandas takes longer than reading most files, and a fit would only have to encode its texts again.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from treewright.data.columns import Values, categories
from treewright.data.frames import AbsentDate, Frame, series_values
from treewright.runtime import Array, Runner


class Texts(NamedTuple):
    """A column of text. ``codes`` are positions in ``words``, an Arrow array in which "" is unknown."""

    codes: Array
    words: Any


class ColumnArrays(NamedTuple):
    """Some rows of a table. A column is ``Values``, ``Texts``, or an array of NumPy or pandas.

    ``by_name`` maps each name to its column. It is a pandas frame if the table came as one and is unchanged.
    ``labels`` are the named or nameless columns that identify the rows. ``keys`` are columns as the file spells them.
    """

    by_name: Mapping[Any, Any]
    n_rows: int
    labels: Sequence[tuple[Any, Any]] = ()
    keys: Mapping[str, Array] = {}

    @classmethod
    def of_pandas(cls, frame: Any) -> Self:
        """Take the columns and the index of a pandas frame."""
        Frame.refuse_repeats(frame.columns)
        labels = [(name, frame.index.get_level_values(at)) for at, name in enumerate(frame.index.names)]
        return cls(frame, len(frame), labels)


# Gives a table's chunks, at least one, as often as it is called.
Chunks = Callable[[], Iterator[ColumnArrays]]


class FileFrame(Frame):
    """A table that was read from a file, or a chunk of one."""

    def __init__(self, arrays: ColumnArrays, facts: Mapping[str, Any]) -> None:
        super().__init__(list(arrays.by_name), arrays.n_rows, facts)
        self._arrays, self._given_names = arrays, list(arrays.by_name)

    def values(self, position: int) -> Values:
        array, name = self._arrays.by_name[self._given_names[position]], self.names[position]
        if isinstance(array, Values):
            return replace(array, column=replace(array.column, name=name))
        if isinstance(array, Texts):
            return categories(name, array.codes, array.words.to_pylist())
        return series_values(array, name)

    def to_pandas(self) -> Any:
        """Make a pandas frame, whose ``attrs`` keep what the file said besides its cells."""
        import pandas as pd

        by_name = self._arrays.by_name
        if isinstance(by_name, pd.DataFrame):
            frame = by_name.copy(deep=False)
        else:
            with Runner(self.n_rows * len(self.names)) as runner:
                columns = dict(zip(by_name, runner.map(pandas_array, list(by_name.values())), strict=True))
            frame = pd.DataFrame(columns, pd.RangeIndex(self.n_rows), copy=False)
            if levels := [pd.Index(pandas_array(array), name=name) for name, array in self._arrays.labels]:
                frame.index = pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else levels[0]
        frame.attrs = {"treewright": dict(self.facts)} if self.facts else {}
        return frame


def pandas_array(array: Any) -> Any:
    """Turn a column into an array for pandas: the reverse of ``FileFrame.values``."""
    import pandas as pd
    import pyarrow as pa
    import pyarrow.compute as pc

    if isinstance(array, Texts):
        return pc.if_else(pc.equal(array.words, ""), None, array.words).take(array.codes).to_pandas().array
    if not isinstance(array, Values):
        return array.array if isinstance(array, pd.Series) else array
    column, data, unknown = array.column, array.data, array.unknown
    if column.kind == "boolean":
        return pd.arrays.BooleanArray(data == 1, unknown) if unknown.any() else data == 1
    if column.kind == "category":
        return pd.Categorical.from_codes(data, list(column.levels), column.ordered)
    if column.is_plain_number:
        return data
    is_absent = data == -np.inf
    spans = np.round(np.where(is_absent, np.nan, data) * 1e6).astype("timedelta64[us]")
    if column.form == "time":
        return pd.arrays.ArrowExtensionArray(pa.array(spans.view(np.int64), pa.time64("us"), mask=unknown))
    if column.form == "duration":
        return spans
    moments = spans.view("datetime64[us]")
    if column.form == "month":
        return pd.arrays.PeriodArray(moments.astype("datetime64[M]").view(np.int64), dtype=pd.PeriodDtype("M"))
    if is_absent.any():
        return np.where(is_absent, np.array(AbsentDate.NOT_APPLICABLE), pd.Index(moments).astype(object))
    return moments
