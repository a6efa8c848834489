"""Keeping compiled kernels on disk: those built with the package, and those compiled on demand.

Each variant has a file of its own, which is a checksum and then an object file. Its name holds a digest of all that
the code depends on, so a file is never out of date, and installations can share a folder.
"""

import functools
import hashlib
import importlib.machinery
import importlib.util
import os
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from treewright.errors import TreewrightError
from treewright.files import replacing
from treewright.runtime.variants import Variant

BUILT = Path(__file__).with_name("built")
SUFFIX = ".kernel"
_CHECKSUM_BYTES = 32


def file_name(variant: Variant) -> str:
    """The name of a variant's file, for this kind of machine, this Python and this minor version of Numba."""
    machine = sysconfig.get_config_var("EXT_SUFFIX"), os.uname().machine if hasattr(os, "uname") else ""
    key = variant.digest(), machine, _numba_version(), os.environ.get("NUMBA_BOUNDSCHECK", "0")
    return f"{variant.kernel.__name__}-{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}{SUFFIX}"


def read_code(variant: Variant) -> bytes | None:
    """A variant's machine code, from the first folder that has it undamaged."""
    name = file_name(variant)
    return _read(BUILT / name) or next(filter(None, (_read(folder / name) for folder in _caches(variant))), None)


def write_code(variant: Variant, code: bytes, folder: Path) -> None:
    """Write a variant's machine code into a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / file_name(variant)) as stream:
        stream.write(hashlib.sha256(code).digest() + code)


def keep_code(variant: Variant, code: bytes) -> bool:
    """Write a variant's machine code into the first cache folder that takes it, and say whether one did."""
    for folder in _caches(variant):
        # A full disk costs the next process some seconds, and must not cost this one its result.
        with suppress(OSError, TreewrightError):
            write_code(variant, code, folder)
            return True
    return False


def _caches(variant: Variant) -> Iterator[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, "treewright")
        return
    if (source := Path(variant.kernel.__code__.co_filename)).is_file():
        yield source.with_name("__pycache__")
    from platformdirs import user_cache_path

    yield user_cache_path("treewright", appauthor=False)


def _read(path: Path) -> bytes | None:
    try:
        content = path.read_bytes()
    except OSError:
        return None
    checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    return code if checksum == hashlib.sha256(code).digest() else None


@functools.cache
def _numba_version() -> list[str]:
    return part_of_numba("_version").get_versions()["version"].split(".")[:2]


def part_of_numba(name: str) -> ModuleType:
    """Load one of Numba's modules that needs none of the others. Importing them all outlasts most fits."""
    package: Any = importlib.util.find_spec("numba")
    spec: Any = importlib.machinery.PathFinder.find_spec(f"{__name__}.{name}", package.submodule_search_locations)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
