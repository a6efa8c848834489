"""Holding rows out for testing."""

from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from treewright.allowed import Seed, seed_of
from treewright.data.folds import held_out, shuffled_rows
from treewright.data.frames import as_frame
from treewright.data.training import column_of
from treewright.errors import TreewrightError, counted

Rows = TypeVar("Rows")


def split(
    data: Rows,
    test_size: float = 0.3,
    *,
    target: str | None = None,
    random_state: Seed = 0,
    stratify: str | None = None,
) -> tuple[Rows, Rows]:
    """Split a table's rows at random into ``(train, test)``. Both keep the table's type and its order of rows.

    Parameters
    ----------
    data : frame or array
    test_size : float, default=0.3
        The share of the rows to hold out.
    target : str, optional
        The target's name. Both parts then get the same share of each class, or the same spread of numbers.
    random_state : int, RandomState or None, default=0
        The seed. ``None`` gives another split each time.
    stratify : str, optional
        A column whose values should have the same shares in both parts, if that is not the target.
    """
    frame, seed = as_frame(data), seed_of(random_state)
    n_test = count_held_out(frame.n_rows, test_size, seed)
    name, purpose = (target, "the target") if stratify is None else (stratify, "the strata")
    strata = None if name is None else column_of(frame, name, purpose).data
    is_test = held_out(shuffled_rows(frame.n_rows, seed, strata), n_test)
    return _take(data, np.flatnonzero(~is_test)), _take(data, np.flatnonzero(is_test))


def count_held_out(n_rows: int, test_size: float, random_state: int | None) -> int:
    """Check the share and the seed, and return how many rows to hold out."""
    if not isinstance(test_size, Real) or not 0 < test_size < 1:
        raise TreewrightError(f"Cannot hold out a share of {test_size!r}. Give a number between 0 and 1, such as 0.3.")
    if random_state is not None and (not isinstance(random_state, Integral) or random_state < 0):
        raise TreewrightError(f"The seed {random_state!r} is not allowed. Give a whole number from 0 up, or None.")
    n_test = round(n_rows * test_size)
    if not 0 < n_test < n_rows:
        raise TreewrightError(
            f"Holding out {test_size:g} of {counted(n_rows, 'row')} leaves one part empty. "
            "Give more rows, or another share."
        )
    return n_test


def _take(data: Any, rows: Any) -> Any:
    if isinstance(data, np.ndarray):
        return data[rows]
    if isinstance(data, list | tuple):
        return [data[row] for row in rows]
    import narwhals as nw

    return nw.from_native(data, eager_only=True)[rows].to_native()
