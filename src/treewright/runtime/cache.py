"""Keeping compiled kernels on disk.

Numba's own files are unchecked, and numbered through an index, so two processes that compile one kernel for two
learners can leave one's code under the other's number. Here each variant has a file of its own, with a checksum.
"""

import functools
import hashlib
import inspect
import pickle
import re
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
_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from treewright\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


class KernelCache(FunctionCache):
    """One kernel's compiled variants on disk. Raises ``RuntimeError`` if it has no folder to write to."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # A file is named after its source and not after its place, so all installations can share a chosen folder.
        folder = Path(numba.config.CACHE_DIR, "treewright") if numba.config.CACHE_DIR else Path(self.cache_path)
        self._cache_file = _Files(folder, f"{function.__qualname__}.{sys.implementation.cache_tag}")

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Load a variant. Numba would first import all that compiling needs, which outlasts most fits."""
        rtsys.initialize(target_context)
        return self._load_overload(signature, target_context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Save a variant, if that can be done."""
        # A full disk costs the next process some seconds, and must not cost this one its result.
        with suppress(OSError, TreewrightError):
            super().save_overload(signature, compiled)


class _Files:
    def __init__(self, folder: Path, stem: str) -> None:
        self._folder, self._stem = folder, stem

    def load(self, key: Any) -> Any:
        try:
            content = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, pickled = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        return pickle.loads(pickled) if checksum == self._checksum(key, pickled) else None

    def save(self, key: Any, compiled: Any) -> None:
        pickled = dumps(compiled)
        self._folder.mkdir(exist_ok=True)
        with replacing(self._path(key)) as stream:
            stream.write(self._checksum(key, pickled) + pickled)

    def _path(self, key: Any) -> Path:
        return self._folder / f"{self._stem}.{hashlib.sha256(_spelt(key)).hexdigest()[:16]}.nbc"

    def _checksum(self, key: Any, pickled: bytes) -> bytes:
        return hashlib.sha256(_spelt(key) + pickled).digest()


def _spelt(key: Any) -> bytes:
    """Numba names a named tuple without its module, and two learners may each have one of the same name."""
    waiting, classes = list(key[0]), []
    for argument in waiting:
        classes.append(getattr(argument, "instance_class", None))
        waiting.extend(getattr(argument, "types", ()))
    sources = [source_digest(one.__module__) for one in classes if isinstance(one, type)]
    return repr((key, classes, sources, numba.__version__, numba.config.BOUNDSCHECK)).encode()


def source_digest(module: str) -> str:
    """A digest of a module's source, and of the files with kernels that it imports, directly or not.

    A module with no file, as in a notebook, never gets the same digest twice.
    """
    try:
        return _digest_of_file(Path(inspect.getfile(sys.modules[module])))
    except (KeyError, OSError, TypeError):
        return uuid.uuid4().hex


@functools.cache
def _digest_of_file(start: Path) -> str:
    files = [start, _PACKAGE / "runtime" / "compiler.py"]
    for file in files:
        files.extend(imported for imported in _source_and_imports(file)[1] if imported not in files)
    sources = [_source_and_imports(file)[0] for file in files]
    return hashlib.sha256(b"".join(sources[:2] + sorted(s for s in sources if b"@kernel" in s))).hexdigest()[:12]


@functools.cache
def _source_and_imports(file: Path) -> tuple[bytes, list[Path]]:
    source, candidates = file.read_bytes(), []
    for module, names in _IMPORT.findall(source.decode(errors="replace")):
        path = _PACKAGE.joinpath(*module.split("."))
        inside = (path / f"{name}.py" for name in ["__init__", *re.findall(r"\w+", names)])
        candidates += [path.with_suffix(".py"), *inside]
    return source, [path for path in candidates if path.is_file()]
