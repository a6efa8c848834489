"""A variant is a kernel together with the types of its arguments. Each is compiled, kept and loaded by itself.

Types are told apart here, and not by Numba, so that a compiled variant can be found without importing it. They are also
coarser than Numba's: whether an array is read-only makes no difference, and nor does the width of a lone integer.
"""

import functools
import hashlib
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from treewright.runtime.kernels import KERNELS

# For a scalar a name, for a record its dtype, for an array (dtype, dimensions, layout), for a tuple (class, *items).
ArgumentType = Any

_SCALARS: dict[type, str] = {
    type(None): "none",
    **dict.fromkeys([bool, np.bool_], "boolean"),
    **dict.fromkeys([int, *(np.dtype(code).type for code in np.typecodes["AllInteger"])], "int64"),
    **dict.fromkeys([np.uint64, np.ulonglong], "uint64"),
    **dict.fromkeys([float, np.float64], "float64"),
    np.float32: "float32",
}
# These decide what machine code a kernel's source becomes.
_COMPILER_FILES = [Path(__file__).with_name(name) for name in ("compiler.py", "linking.py")]
_STARTED = time.time()


class Variant(NamedTuple):
    """A kernel, and the types of the arguments that Python calls it with."""

    kernel: Callable[..., Any]
    types: tuple[ArgumentType, ...]

    def __str__(self) -> str:
        return f"{self.kernel.__module__}.{self.kernel.__qualname__}({', '.join(map(_spelt, self.types))})"

    def digest(self) -> str:
        """A digest of the types, and of all the source files and constants that the compiled code is made from."""
        files, constants = set(_COMPILER_FILES), set()
        reached = [self.kernel, *(method for cls in classes_in(self.types) for method in _methods_of(cls))]
        for function in reached:
            files.add(Path(function.__code__.co_filename))
            callees, own_constants = _references(function)
            constants.update(own_constants)
            reached.extend(callee for callee in callees if callee not in reached)
        parts = [str(self), *sorted(map(_digest_of_file, files)), *sorted(constants)]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def types_of(values: tuple[Any, ...]) -> tuple[ArgumentType, ...]:
    """The type of each of a kernel's arguments."""
    types: list[ArgumentType] = []
    for value in values:
        if isinstance(value, np.ndarray):
            flags = value.flags
            types.append((value.dtype, value.ndim, "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"))
        elif (scalar := _SCALARS.get(type(value))) is not None:
            types.append("uint64" if type(value) is int and value >> 63 == 1 else scalar)
        elif isinstance(value, tuple):
            types.append((type(value), *types_of(value)))
        elif isinstance(value, np.void):
            types.append(value.dtype)
        else:
            raise TypeError(f"A kernel takes arrays, numbers, records and tuples of those, not {type(value).__name__}.")
    return tuple(types)


def _spelt(argument: ArgumentType) -> str:
    if isinstance(argument, str):
        return argument
    if isinstance(argument, np.dtype):
        return str(argument.descr) if argument.names else argument.name if argument.isnative else argument.str
    head, *rest = argument
    if isinstance(head, np.dtype):
        return f"{_spelt(head)}[{rest[0]}{rest[1]}]"
    names = getattr(head, "_fields", range(len(rest)))
    items = ", ".join(f"{name}: {_spelt(item)}" for name, item in zip(names, rest, strict=True))
    return f"{head.__module__}.{head.__qualname__}({items})"


def classes_in(types: tuple[ArgumentType, ...]) -> Iterator[type]:
    """The classes of the tuples among some arguments' types, at any depth."""
    for argument in types:
        if isinstance(argument, tuple) and isinstance(argument[0], type):
            yield argument[0]
            yield from classes_in(argument[1:])


def _methods_of(cls: type) -> list[Callable[..., Any]]:
    members = (member for base in cls.__mro__ for member in vars(base).values())
    return [member for member in members if isinstance(member, FunctionType) and member in KERNELS]


@functools.cache
def _references(function: Any) -> tuple[list[Callable[..., Any]], list[str]]:
    """The kernels that a kernel may call by name, and the constants that it reads, which compiling freezes."""
    names = _names_in(function.__code__)
    scopes = [function.__globals__]
    scopes += [vars(value) for name in names if isinstance(value := scopes[0].get(name), ModuleType)]
    # NumPy's own names differ between its versions.
    values = [(name, scope[name]) for scope in scopes if scope is not vars(np) for name in names if name in scope]
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    values += zip(function.__code__.co_freevars, cells, strict=True)
    values += [("default", default) for default in function.__defaults__ or ()]

    callees: list[Callable[..., Any]] = []
    constants = []
    for name, value in values:
        if isinstance(value, FunctionType) and value in KERNELS:
            callees.append(value)
        elif isinstance(value, type) and issubclass(value, tuple):
            callees += _methods_of(value)
            constants.append(f"{name}={getattr(value, '_fields', ())}")
        elif isinstance(value, np.ndarray | np.generic):
            constants.append(f"{name}={_spelt(value.dtype)}{value.shape}{value.tobytes().hex()}")
        elif isinstance(value, int | float | str | tuple):
            constants.append(f"{name}={value!r}")
    return callees, constants


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


@functools.cache
def _digest_of_file(path: Path) -> str:
    """A digest of a source file, or one that no other process will have if the file may not be what was imported.

    That is so in a notebook, which has no file, and after an edit made while this process runs.
    """
    with suppress(OSError):
        source = path.read_bytes()
        if not _STARTED < path.stat().st_mtime <= time.time():
            return hashlib.sha256(source).hexdigest()
    return uuid.uuid4().hex
