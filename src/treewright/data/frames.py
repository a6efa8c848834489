"""pandas, polars and Arrow frames and NumPy arrays, seen as named columns."""

import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from typing import Any

import numpy as np

from treewright.data.columns import (
    NOT_APPLICABLE,
    UNKNOWN_CODE,
    Values,
    booleans,
    categories,
    dates,
    durations,
    times_of_day,
)
from treewright.data.habits import Habits
from treewright.data.schema import Column
from treewright.errors import TreewrightError, listing
from treewright.runtime import Array


class AbsentDate(Enum):
    """No pandas date is -inf, so this stands for C5.0's N/A. The text would not do: elsewhere it means unknown."""

    NOT_APPLICABLE = NOT_APPLICABLE

    def __repr__(self) -> str:
        return NOT_APPLICABLE

    __str__ = __repr__


class SparseInputError(TreewrightError, TypeError):
    """A sparse matrix was given. scikit-learn expects a ``TypeError`` from an estimator that takes none."""


class Frame(ABC):
    """A table whose columns are converted only when asked for.

    ``facts`` are what its file said besides the cells: the column of row ``weights``; the ``costs`` by target, each as
    (true, predicted, cost); the columns' ``units``; those whose categories were ``declared``; and its ``habits``.
    """

    def __init__(self, labels: Sequence[Any], n_rows: int, facts: Mapping[str, Any] | None = None) -> None:
        self.named = any(isinstance(label, str) for label in labels) or list(labels) != list(range(len(labels)))
        self.names = [str(label) if self.named else f"x{label}" for label in labels]
        self.refuse_repeats(self.names)
        self.n_rows, self.position = n_rows, {name: index for index, name in enumerate(self.names)}
        self.facts = facts = facts or {}
        self.weights_name: str | None = facts.get("weights") if facts.get("weights") in self.position else None
        self.costs: Mapping[str, Sequence[Any]] = facts.get("costs", {})
        self.units: Mapping[str, str] = facts.get("units", {})
        self.declared: frozenset[str] = frozenset(facts.get("declared", ()))
        missing, *others = facts.get("habits", Habits())
        self.habits = Habits(tuple(missing), *others)

    @staticmethod
    def refuse_repeats(names: Iterable[Any]) -> None:
        """Raise an error if two columns have one name."""
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise TreewrightError(f"More than one column is called {listing(repeated)}. Give each its own name.")

    @abstractmethod
    def values(self, position: int) -> Values:
        """Convert the column at a position."""

    def matrix(self, positions: Sequence[int]) -> Array | None:
        """These columns as one array, if they are all numbers and that is cheaper than one at a time."""
        return None


def as_frame(data: Any) -> Frame:
    """Wrap a frame of any library, a mapping of columns or an array as a ``Frame``."""
    if isinstance(data, Frame):
        return data
    if isinstance(data, Mapping) and not hasattr(data, "toarray"):
        import pandas as pd

        try:
            columns = pd.DataFrame(data)
        except ValueError as error:
            raise TreewrightError(
                f"The mapping is not a table ({error}). Give each column a list of the same length, even for one row."
            ) from None
        return _PandasFrame(columns)
    data = data.compute() if is_dask_frame(data) else data
    if _is_pandas(data, "DataFrame"):
        return _PandasFrame(data)
    if (frame := _through_narwhals(data)) is not None and hasattr(frame, "columns"):
        return _NarwhalsFrame(frame)
    if hasattr(data, "toarray"):
        raise SparseInputError("Sparse matrices are not supported. Pass X.toarray(), or the table before encoding.")
    array = as_array(data)
    if array.dtype.names:
        return ColumnsFrame([series_values(array[name], name) for name in array.dtype.names], len(array))
    if array.ndim != 2:
        raise TreewrightError(
            f"Expected a table of rows and columns, but got {type(data).__name__} with {array.ndim} dimension(s). "
            "Reshape your data: array.reshape(-1, 1) for one column, array.reshape(1, -1) or frame.iloc[[0]] for "
            "one row. To read a file, use treewright.read."
        )
    return _ArrayFrame(array)


def is_dask_frame(data: Any) -> bool:
    """Whether this is a Dask frame, told without importing Dask."""
    return hasattr(data, "__dask_graph__") and hasattr(data, "columns")


def series_values(series: Any, name: str) -> Values:
    """One column, from a series of any library, an array or a list."""
    if _is_pandas(series, "Series", "Categorical", "Index"):
        return _pandas_values(series, name)
    if (converted := _through_narwhals(series)) is not None:
        return _narwhals_values(converted, name)
    return _array_values(as_array(series), name)


def as_array(data: Any) -> Array:
    """Make a NumPy array in which masked values are ``None``, and numbers among text stay numbers."""
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), np.array(None), data.data)
    try:
        array = np.asarray(data)
    except ValueError:
        raise TreewrightError("The rows differ in length. Give every row one value for each column.") from None
    # NumPy turns a list that mixes numbers and text wholly into text.
    return np.asarray(data, dtype=object) if array.dtype.kind == "U" and isinstance(data, list | tuple) else array


class ColumnsFrame(Frame):
    """Columns that are converted already, as a file reader makes them."""

    def __init__(self, columns: Sequence[Values], n_rows: int) -> None:
        super().__init__([values.column.name for values in columns], n_rows)
        self._columns = columns

    def values(self, position: int) -> Values:
        return self._columns[position]


class _ArrayFrame(Frame):
    def __init__(self, array: Array) -> None:
        super().__init__(range(array.shape[1]), len(array))
        self._array = array

    def values(self, position: int) -> Values:
        return _array_values(self._array[:, position], self.names[position])

    def matrix(self, positions: Sequence[int]) -> Array | None:
        if self._array.dtype.kind not in "fiu":
            return None
        return self._array if list(positions) == list(range(len(self.names))) else self._array[:, positions]


class _PandasFrame(Frame):
    def __init__(self, frame: Any) -> None:
        super().__init__(frame.columns.tolist(), len(frame), frame.attrs.get("treewright"))
        self._frame = frame

    def values(self, position: int) -> Values:
        return _pandas_values(self._frame[self._frame.columns[position]], self.names[position])

    def matrix(self, positions: Sequence[int]) -> Array | None:
        dtypes = self._frame.dtypes.to_numpy()[positions]
        if not all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in dtypes):
            return None
        whole = list(positions) == list(range(len(self.names)))
        # Training needs to know which numbers came in 32 bits.
        is_single = np.array([dtype == np.float32 for dtype in dtypes])
        if is_single.any() and not is_single.all():
            return None
        dtype = np.float32 if is_single.any() else np.float64
        return (self._frame if whole else self._frame.iloc[:, positions]).to_numpy(dtype=dtype)


class _NarwhalsFrame(Frame):
    def __init__(self, frame: Any) -> None:
        super().__init__(frame.columns, len(frame))
        self._frame = frame

    def values(self, position: int) -> Values:
        return _narwhals_values(self._frame[:, position], self.names[position])


def _is_pandas(data: Any, *class_names: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, tuple(getattr(pandas, name) for name in class_names))


def _through_narwhals(data: Any) -> Any:
    if isinstance(data, np.ndarray | list | tuple):
        return None
    import narwhals as nw

    wrapped = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.LazyFrame):
        return wrapped.collect()
    return None if wrapped is data and not isinstance(data, nw.DataFrame | nw.Series) else wrapped


def _array_values(array: Array, name: str) -> Values:
    match array.dtype.kind:
        case "f" | "i" | "u":
            return Values(Column(name, "number"), array)
        case "b":
            return booleans(name, array)
        case "M":
            return dates(name, array)
        case "m":
            return durations(name, array)
        case "c":
            raise TreewrightError(f"Complex data not supported: split column {name!r} into its two parts.")
    return _object_values(array, name)


def _object_values(array: Array, name: str) -> Values:
    """A column of Python objects has whatever kind all its known values share."""
    import pandas as pd

    try:
        codes, distinct = pd.factorize(array)
    except TypeError:
        codes, distinct = pd.factorize(np.where(pd.isna(array), np.array(None), [str(value) for value in array]))
    blank = [isinstance(value, str) and not value.strip() for value in distinct]
    distinct = np.where(blank, np.array(None), distinct)
    if any(is_absent := [value is AbsentDate.NOT_APPLICABLE for value in distinct]):
        seconds = _object_dates(np.where(is_absent, np.array(None), distinct), name)
        return Values(seconds.column, np.where([*is_absent, False], -np.inf, seconds.data).take(codes))
    match pd.api.types.infer_dtype(distinct):
        case "integer" | "floating" | "mixed-integer-float" | "decimal":
            return Values(Column(name, "number"), _numbers(distinct, (codes == UNKNOWN_CODE).any()).take(codes))
        case "boolean":
            return booleans(name, _numbers(distinct, True).take(codes))
        case "date" | "datetime" | "datetime64":
            seconds = _object_dates(distinct, name)
            return Values(seconds.column, seconds.data.take(codes))
        case "timedelta" | "timedelta64":
            return durations(name, pd.to_timedelta([*distinct, None]).to_numpy().take(codes))
        case "time":
            texts = [value and value.strftime("%H:%M:%S.%f") for value in distinct]
            return times_of_day(name, pd.to_timedelta([*texts, None]).to_numpy().take(codes))
    return categories(name, codes, distinct)


def _object_dates(distinct: Array, name: str) -> Values:
    """Convert Python's dates to a column, with one unknown added at the end."""
    import pandas as pd

    # Without a unit, pandas 2 would count nanoseconds, which end in 2262.
    return dates(name, pd.DatetimeIndex([*distinct, None], dtype="datetime64[us, UTC]").tz_localize(None).to_numpy())


def _numbers(distinct: Array, then_unknown: bool) -> Array:
    """Whole numbers stay whole where they can, since they may be classes."""
    numbers = np.array([*distinct, None] if then_unknown else list(distinct))
    return numbers.astype(np.float64) if numbers.dtype == object else numbers


def _pandas_values(series: Any, name: str) -> Values:
    import pandas as pd

    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _array_values(series.to_numpy(), name)
    array = getattr(series, "array", series)
    if isinstance(dtype, pd.CategoricalDtype):
        return categories(name, array.codes, dtype.categories.tolist(), declared=True, ordered=bool(dtype.ordered))
    if isinstance(dtype, pd.StringDtype):
        codes, distinct = array.factorize()
        return categories(name, codes, distinct.to_numpy().tolist())
    if isinstance(dtype, pd.ArrowDtype):
        return series_values(array.__arrow_array__(), name)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return dates(name, array.tz_convert(None).to_numpy())
    if isinstance(dtype, pd.PeriodDtype):
        is_monthly = dtype == "period[M]"
        return dates(name, array.asi8.view("datetime64[M]") if is_monthly else array.to_timestamp().to_numpy())
    if dtype.kind == "b":
        return booleans(name, array.to_numpy(np.float64, na_value=np.nan))
    if dtype.kind in "fiu":
        return _array_values(array.to_numpy(), name)
    return _object_values(array.to_numpy(object), name)


def _narwhals_values(series: Any, name: str) -> Values:
    import narwhals as nw

    dtype = series.dtype
    if dtype == nw.Boolean:
        return booleans(name, series.cast(nw.Float64).to_numpy())
    if dtype == nw.Decimal:
        return _array_values(series.cast(nw.Float64).to_numpy(), name)
    if dtype.is_numeric() or dtype in (nw.Date, nw.Datetime, nw.Duration):
        return _array_values(series.to_numpy(), name)
    if dtype == nw.Time and series.implementation.is_pyarrow():
        microseconds = series.to_native().cast("time64[us]", safe=False).cast("int64").cast("duration[us]")
        return times_of_day(name, microseconds.to_numpy())
    if dtype not in (nw.String, nw.Categorical, nw.Enum):
        return _object_values(np.fromiter(series.to_list(), object, len(series)), name)
    if series.implementation.is_pyarrow():
        native = series.to_native().dictionary_encode().combine_chunks()
        codes = native.indices.cast("int64").fill_null(UNKNOWN_CODE).to_numpy()
        is_declared = dtype != nw.String
        return categories(name, codes, native.dictionary.to_pylist(), declared=is_declared, ordered=native.type.ordered)
    # The order of a polars Categorical depends on what else the process has read, so only an Enum declares one.
    is_declared = dtype == nw.Enum
    levels = dtype.categories if is_declared else series.drop_nulls().unique().to_list()
    codes = series.cast(nw.Enum(levels)).to_native().to_physical().cast(int).fill_null(UNKNOWN_CODE).to_numpy()
    return categories(name, codes, levels, declared=is_declared, ordered=is_declared)
