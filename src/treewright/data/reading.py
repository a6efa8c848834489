"""Reading a table from a file."""

import io
from collections.abc import Collection
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from treewright.data.c45_cases import Cases, parse_cases
from treewright.data.c45_names import CASE_WEIGHT, parse_names
from treewright.data.columns import Values
from treewright.data.delimited import parse_delimited
from treewright.errors import TreewrightError, suggestion
from treewright.files import PathLike, read_bytes

EXAMPLES = ("iris",)
# A pandas date cannot be -inf, so a date that is N/A comes before all others in this way.
YEAR_ONE = -62_135_596_800


def read(path: PathLike, *, encoding: str | None = None, text_columns: Collection[str] = ()) -> Any:
    """Read a table into a pandas frame.

    Parameters
    ----------
    path : path
        A CSV file with a header line; a Parquet file; or a C4.5 ``.data`` or ``.test`` file with its ``.names`` file
        beside it, whose classes become the last column, ``class``.
    encoding : str, optional
        The encoding of a text file, if it should not be detected.
    text_columns : list of str, optional
        Columns of a CSV file to keep as text, even if they look like numbers or dates.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix == ".names" or (not path.is_file() and Path(f"{path}.names").is_file()):
        return read(_sibling(path, ".data") if suffix == ".names" else f"{path}.data", encoding=encoding)
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path)
    text = _read_text(path, encoding)
    if suffix not in (".data", ".test"):
        return parse_delimited(text, str(path), text_columns)
    names_path = _sibling(path, ".names")
    if not names_path.exists():
        raise TreewrightError(
            f"{path} needs {names_path} beside it, to declare its classes and attributes. Add that file, or give "
            "the table as a .csv file with a line of column names."
        )
    names = parse_names(_read_text(names_path, encoding), str(names_path), "any")
    return _to_pandas(parse_cases(text, str(path), names, is_training=suffix == ".data"))


def example(name: str = "iris") -> Any:
    """A bundled table as a pandas frame. ``"iris"`` is Anderson's and Fisher's 150 flowers of three species."""
    if name not in EXAMPLES:
        raise TreewrightError(f"There is no example called {name!r}. {suggestion(name, EXAMPLES)}")
    file = resources.files("treewright.data") / "examples" / f"{name}.csv"
    return parse_delimited(file.read_text(encoding="utf-8"), file.name)


def _sibling(path: Path, suffix: str) -> Path:
    return path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix)


def _read_text(path: Path, encoding: str | None) -> str:
    import chardet

    content = read_bytes(path)
    encoding = encoding or chardet.detect(content, max_bytes=max(len(content), 1))["encoding"]
    if encoding is None:
        raise TreewrightError(f"{path} is not a text file. Save the table as CSV or Parquet.")
    try:
        return content.decode(encoding)
    except (UnicodeError, LookupError) as error:
        raise TreewrightError(f"Cannot read {path} as {encoding} ({error}). Name its encoding.") from None


def _read_parquet(path: Path) -> Any:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise TreewrightError(f"Reading {path} needs pyarrow. Install it with: pip install pyarrow") from None
    content = read_bytes(path)
    try:
        return pyarrow.parquet.read_table(io.BytesIO(content)).to_pandas()
    except (pyarrow.ArrowException, OSError) as error:
        raise TreewrightError(f"Cannot read {path} as Parquet ({error}). Write the file again.") from None


def _to_pandas(cases: Cases) -> Any:
    import pandas as pd

    def array(values: Values) -> Any:
        column = values.column
        if column.has_levels:
            return pd.Categorical.from_codes(values.data, list(column.levels), column.ordered)
        return np.maximum(values.data, YEAR_ONE).astype("datetime64[s]") if column.kind == "date" else values.data

    columns = {name: array(cases.values(position)) for position, name in enumerate(cases.names)}
    frame = pd.DataFrame(columns, copy=False)
    if cases.given_weights is not None:
        positive = cases.given_weights[cases.given_weights > 0]
        weights = np.nan_to_num(cases.given_weights, nan=positive.mean() if len(positive) else 1)
        frame.insert(len(columns) - 1, CASE_WEIGHT, weights)
        frame.attrs["weights"] = CASE_WEIGHT
    labels = [pd.Index(array(label), dtype="str", name=label.column.name) for label in cases.labels]
    return frame.set_index(labels) if labels else frame
