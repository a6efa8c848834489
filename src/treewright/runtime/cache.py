"""Keeping compiled kernels on disk.

Numba's own files are unchecked, and numbered through an index, so two processes that compile one kernel for two
learners can leave one's code under the other's number. Here each variant has a file of its own, with a checksum.
"""

import hashlib
import inspect
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from treewright.errors import TreewrightError
from treewright.files import replacing

_CHECKSUM_BYTES = 32


class KernelCache(FunctionCache):
    """Raises ``RuntimeError`` if there is no folder that it may write to."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Files(
            Path(self.cache_path), self._impl.filename_base, self._impl.locator.get_source_stamp()
        )

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Numba would first import all that it needs for compiling, which takes longer than most fits."""
        rtsys.initialize(target_context)
        return self._load_overload(signature, target_context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # A full disk costs the next process some seconds, and must not cost this one its result.
        with suppress(OSError, TreewrightError):
            super().save_overload(signature, compiled)


class _Files:
    def __init__(self, folder: Path, stem: str, source_stamp: Any) -> None:
        self._folder, self._stem = folder, stem
        self._origin = repr((source_stamp, numba.__version__)).encode()

    def load(self, key: Any) -> Any:
        try:
            content = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, pickled = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        return pickle.loads(pickled) if checksum == self._checksum(key, pickled) else None

    def save(self, key: Any, compiled: Any) -> None:
        pickled = dumps(compiled)
        with replacing(self._path(key)) as stream:
            stream.write(self._checksum(key, pickled) + pickled)

    def _path(self, key: Any) -> Path:
        return self._folder / f"{self._stem}.{hashlib.sha256(_spelt(key)).hexdigest()[:16]}.nbc"

    def _checksum(self, key: Any, pickled: bytes) -> bytes:
        return hashlib.sha256(self._origin + _spelt(key) + pickled).digest()


def _spelt(key: Any) -> bytes:
    """Numba names a named tuple without its module, and two learners may each have one of the same name."""
    waiting, classes = list(key[0]), []
    for argument in waiting:
        classes.append(getattr(argument, "instance_class", None))
        waiting.extend(getattr(argument, "types", ()))
    foreign = [_source_of(one) for one in classes if isinstance(one, type) and "treewright." not in one.__module__]
    return repr((key, classes, foreign, numba.config.BOUNDSCHECK)).encode()


def _source_of(owner: type) -> str:
    """The digest in a kernel's name covers only this package. A class with no file, as in a notebook, never matches."""
    try:
        return inspect.getsource(sys.modules[owner.__module__])
    except (KeyError, OSError, TypeError):
        return uuid.uuid4().hex
