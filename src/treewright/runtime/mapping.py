"""Arrays that are mapped on files, and pickles that carry such an array as a reference to its file."""

import contextlib
import io
import math
import mmap
import os
import pickle
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy as np

from treewright.errors import TreewrightError
from treewright.runtime.kernels import Array

Shape = int | tuple[int, ...]
Order = Literal["C", "F"]
# What makes an array of a shape and a type: `transient`, or one of a runner's methods.
Empty = Callable[[Shape, Any], Array]

LEAST_TRANSIENT_BYTES = 2_000_000
# A huge page is filled sooner than many small ones, but wastes more of an array that is not used up.
LEAST_BYTES_FOR_HUGE_PAGES = 6 << 20


class MappedFile(mmap.mmap):
    """A whole file. Its pages are the system's to write out and drop, so they are no part of any budget."""

    path: Path


_open_mappings: weakref.WeakValueDictionary[Path, MappedFile] = weakref.WeakValueDictionary()


def transient(shape: Shape, dtype: Any = np.float64) -> Array:
    """Like ``np.empty``, for scratch. A large one goes back to the system when it is freed.

    The C library would keep it for the thread that made it, and a fit's peak would be the sum of all its stages.
    """
    size = _bytes_of(shape, dtype)
    if size < LEAST_TRANSIENT_BYTES or not hasattr(mmap, "MADV_HUGEPAGE"):
        return np.empty(shape, dtype)
    try:
        pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    except OSError as error:
        raise MemoryError(f"Unable to allocate {size / 1e6:,.0f} MB") from error
    if size >= LEAST_BYTES_FOR_HUGE_PAGES:
        with contextlib.suppress(OSError):
            pages.madvise(mmap.MADV_HUGEPAGE)
    return np.ndarray(shape, dtype, pages)


def _bytes_of(shape: Shape, dtype: Any) -> int:
    return int(math.prod(shape if isinstance(shape, tuple) else (shape,)) * np.dtype(dtype).itemsize)


def mapped_file(path: Path, shape: Shape, dtype: Any, order: Order) -> Array:
    """An array of zeros on a new file that only its owner can read.

    The space is reserved now, since a full disk found while writing through memory kills the process.
    """
    size = max(_bytes_of(shape, dtype), 1)
    try:
        with open(path, "xb+", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, size)
            else:
                file.truncate(size)
            return np.ndarray(shape, dtype, _mapping_on(file.fileno(), path), order=order)
    except OSError as error:
        raise TreewrightError(
            f"Cannot write {size / 1e6:,.1f} MB in {path.parent} ({error.strerror}). "
            "Free some space there, or choose another folder for scratch files."
        ) from None


def mapping_of(array: Array) -> MappedFile | None:
    """The file that an array is mapped on, or ``None`` if it is in memory."""
    base: Any = array
    while isinstance(base, np.ndarray):
        base = base.base
    return base if isinstance(base, MappedFile) else None


def flush_mappings() -> None:
    """Make what this process has written visible to other machines."""
    for mapping in list(_open_mappings.values()):
        mapping.flush()


def by_reference(value: object) -> bytes:
    """A pickle for another process of the same job, which shares its folder."""
    buffer = io.BytesIO()
    _Pickler(buffer, pickle.HIGHEST_PROTOCOL).dump(value)
    return buffer.getvalue()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, np.ndarray) or not value.size or (mapping := mapping_of(value)) is None:
            return NotImplemented
        offset = value.ctypes.data - np.frombuffer(mapping, np.uint8).ctypes.data
        return _view_of_file, (mapping.path, value.shape, value.dtype, offset, value.strides, value.flags.writeable)


def _view_of_file(path: Path, shape: Shape, dtype: Any, offset: int, strides: Any, is_writeable: bool) -> Array:
    mapping = _open_mappings.get(path)
    if mapping is None:
        with path.open("rb+") as file:
            mapping = _mapping_on(file.fileno(), path)
    view: Array = np.ndarray(shape, dtype, mapping, offset, strides)
    view.flags.writeable = is_writeable
    return view


def _mapping_on(descriptor: int, path: Path) -> MappedFile:
    mapping = _open_mappings[path] = MappedFile(descriptor, 0)
    mapping.path = path
    return mapping
