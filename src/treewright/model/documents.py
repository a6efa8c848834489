"""Checked reading of the parts of a model file. Each failure is a ``ValueError`` that names the part."""

import math
from typing import Any

import numpy as np

from treewright.data.schema import Target
from treewright.model.sparse import dense
from treewright.runtime import Array

# No tree that can be grown has more figures in one array.
MOST_SPARSE_ITEMS = 1 << 30


def require(condition: Any, complaint: str) -> None:
    """Raise a ``ValueError`` with the complaint, unless the condition holds."""
    if not condition:
        raise ValueError(complaint)


def typed(document: Any, key: str, expected: type) -> Any:
    """Read a part that must be of one type."""
    require(isinstance(document[key], expected), f"{key!r} has the wrong type")
    return document[key]


def numbers(document: Any, key: str, shape: tuple[int, ...]) -> Array:
    """Read an array of this shape, with no NaN. A matrix may be sparse: the positions and values that are not 0."""
    if len(shape) > 1 and isinstance(sparse := document[key], dict):
        length, size = len(typed(sparse, "values", list)), math.prod(shape)
        require(size <= MOST_SPARSE_ITEMS, f"{key!r} is too large")
        return dense(indices(sparse, "positions", length, 0, size), numbers(sparse, "values", (length,)), shape)
    array = np.array(typed(document, key, list), dtype=np.float64)
    require(array.shape == shape and not np.isnan(array).any(), f"{key!r} does not fit the model")
    return array


def weights(document: Any, key: str, shape: tuple[int, ...]) -> Array:
    """Read an array of this shape, whose numbers are finite and not negative."""
    array = numbers(document, key, shape)
    require(((array >= 0) & (array < 1e300)).all(), f"{key!r} is out of range")
    return array


def indices(document: Any, key: str, length: int, least: Any, limit: Any) -> Array:
    """Read so many whole numbers, from ``least`` up to but not including ``limit``."""
    array = numbers(document, key, (length,))
    require(((array >= least) & (array < limit) & (array == np.trunc(array))).all(), f"{key!r} is out of range")
    return array.astype(np.int32)


def coverage_sums(document: Any, length: int, target: Target, whole: int) -> Array | None:
    """The sums of ``model/coverage.py``, if the model has them. Those at ``whole`` are of all rows."""
    if document.get("coverage") is None:
        return None
    sums = numbers(document, "coverage", (length, 2, 4 if target.is_numeric else 1 + target.n_classes))
    amounts = np.delete(sums, 2, axis=2) if target.is_numeric else sums
    require(np.isfinite(sums).all() and (amounts >= 0).all(), "'coverage' is out of range")
    require(sums[whole, 0, 1] if target.is_numeric else sums[whole, 0, 1:].any(), "'coverage' has no rows")
    return sums


def listed(array: Array) -> list[Any]:
    """An array for JSON, which has no infinity. Whole numbers are written without a point."""
    if np.isinf(array).any():
        return np.where(np.isinf(array), array.astype(str).astype(object), array.astype(object)).tolist()
    is_whole = ((array == np.trunc(array)) & (np.abs(array) < 2**53)).all()
    return (array.astype(np.int64) if is_whole else array).tolist()
