"""Compiling kernels. Importing this module imports Numba, so small jobs never do."""

import functools
import gc
import os
import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.types.containers import BaseNamedTuple
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic, overload, overload_method, register_jitable

from treewright.errors import notice
from treewright.runtime import kernels
from treewright.runtime.cache import KernelCache, source_digest
from treewright.runtime.linking import InnerCompiler

# No fastmath: NaN means unknown, and both modes must give the same bits.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
# A named tuple of arrays is passed field by field, so a call that is not inlined copies hundreds of words.
_INNER_OPTIONS = {**_OPTIONS, "forceinline": True, "pipeline_class": InnerCompiler}

_lock = threading.Lock()
_registered: set[Callable[..., Any] | str] = set()
_entries: dict[Callable[..., Any], Any] = {}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """The compiled form of a kernel that Python calls. It is compiled, or loaded from disk, at its first call."""
    with _lock:
        if function not in _entries:
            for inner in kernels.KERNELS:
                _register(inner)
            entry = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(_stamped(function))
            try:
                entry._cache = KernelCache(entry.py_func)
            except RuntimeError:
                _say_there_is_no_cache()
            _entries[function] = entry
        return _entries[function]


@functools.cache
def _say_there_is_no_cache() -> None:
    notice("treewright has nowhere to keep its compiled kernels. Set NUMBA_CACHE_DIR to a folder that it may write to.")


def _register(function: Callable[..., Any]) -> None:
    is_method = "." in function.__qualname__
    key = function.__name__ if is_method else function
    if key in _registered:
        return
    _registered.add(key)
    if not is_method:
        register_jitable(**_INNER_OPTIONS)(function)
        return

    # The tuple's class picks the method while compiling, so a learner plugs into the engine at no cost.
    @overload_method(BaseNamedTuple, function.__name__, strict=False, jit_options=_INNER_OPTIONS)
    @functools.wraps(function)
    def method_of_class(owner: Any, *arguments: Any) -> Any:
        return getattr(owner.instance_class, function.__name__, None)


def _stamped(function: Callable[..., Any]) -> Callable[..., Any]:
    """A copy named after the source that it may call. Numba's cache alone would miss a change in another file."""
    copy = FunctionType(function.__code__, function.__globals__, function.__name__)
    copy.__qualname__ = f"{function.__qualname__}_{source_digest(function.__module__)}"
    return copy


@overload(kernels.unsigned, jit_options=_INNER_OPTIONS, strict=False)
def _unsigned(index: Any) -> Any:
    return lambda index: np.uint64(index)


@overload(kernels.signed, jit_options=_INNER_OPTIONS, strict=False)
def _signed(number: Any) -> Any:
    return lambda number: np.int64(number)


@overload(kernels.trailing_zeros, jit_options=_INNER_OPTIONS, strict=False)
def _trailing_zeros(word: Any) -> Any:
    return lambda word: np.int64(numbers.trailing_zeros(word))


@intrinsic
def _llvm_prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address, word = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t), cgutils.int32_t
        declared = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        # For reading, into the nearest cache, of data.
        builder.call(
            cgutils.get_or_insert_function(builder.module, declared, "llvm.prefetch.p0"),
            [address, word(0), word(3), word(1)],
        )
        return context.get_dummy_value()

    return numba.void(array, numba.int64), generate


@overload(kernels.prefetch, jit_options=_INNER_OPTIONS, strict=False)
def _prefetch(array: Any, index: Any) -> Any:
    return lambda array, index: _llvm_prefetch(array, index)


class _FirstCompileNotice(event.Listener):
    """Explains the wait, once. Numba raises this event only when its cache has nothing to offer."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"] in list(_entries.values()):
            self.said = True
            notice("treewright is compiling its kernels for large tables. This takes some seconds, and happens once.")

    def on_end(self, ended: Any) -> None:
        pass


class _PauseCollector(event.Listener):
    """Compiling makes millions of objects that stay in use, and looking through them for garbage only slows it."""

    depth, was_enabled = 0, False

    def on_start(self, started: Any) -> None:
        if not self.depth:
            self.was_enabled = gc.isenabled()
            gc.disable()
        self.depth += 1

    def on_end(self, ended: Any) -> None:
        self.depth -= 1
        if not self.depth and self.was_enabled:
            gc.enable()


def _hold_locks() -> None:
    _lock.acquire()
    global_compiler_lock.acquire()


def _release_locks() -> None:
    global_compiler_lock.release()
    _lock.release()


event.register("numba:compile", _FirstCompileNotice())
event.register("numba:compile", _PauseCollector())
if hasattr(os, "register_at_fork"):
    # A child that was forked while another thread compiled would wait for that thread for ever.
    os.register_at_fork(before=_hold_locks, after_in_parent=_release_locks, after_in_child=_release_locks)
