"""Arrays to and from Arrow.

pyarrow's own conversions import pandas, which takes longer than most files take to read. These share the buffers.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from treewright.runtime import Array

TEXT = pa.large_string()


def to_arrow(array: Array) -> Any:
    """View numbers or booleans as an Arrow array."""
    data = np.packbits(array, bitorder="little") if array.dtype == bool else np.ascontiguousarray(array)
    return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), len(array), [None, pa.py_buffer(data)])


def to_numpy(array: Any, dtype: Any, for_null: Any = None) -> Array:
    """View an Arrow array as one of this type."""
    array = array.cast(pa.uint8()) if dtype is bool else array
    if array.null_count:
        array = array.fill_null(to_arrow(np.array([for_null], dtype))[0])
    return np.frombuffer(array.buffers()[1] or b"", dtype)[array.offset :][: len(array)]


def texts_of(strings: Iterable[str]) -> Any:
    """Make an Arrow array of texts."""
    encoded = list(map(str.encode, strings))
    return texts_in(np.cumsum([0, *map(len, encoded)], dtype=np.int64), b"".join(encoded))


def texts_in(offsets: Array, letters: Array | bytes) -> Any:
    """View bytes as an Arrow array of texts: the reverse of ``bytes_of``."""
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(letters)])


def bytes_of(texts: Any) -> tuple[Array, Array]:
    """Where each text starts, then where the last ends; and all their bytes."""
    _, offsets, data = texts.buffers()
    offsets = np.frombuffer(offsets, np.int64)[texts.offset :][: len(texts) + 1] if len(texts) else np.zeros(1, int)
    return offsets - offsets[0], np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]


def factorized(array: Any) -> tuple[Array, Any]:
    """Each item's position among an Arrow array's distinct ones, and those in order of first appearance."""
    encoded = array.dictionary_encode()
    return to_numpy(encoded.indices, np.int32), encoded.dictionary
