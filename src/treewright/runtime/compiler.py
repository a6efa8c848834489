"""Compiling kernels. Importing this module imports Numba, so a job whose kernels are ready never does."""

import functools
import gc
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.types.containers import BaseNamedTuple
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic, overload, overload_method, register_jitable

from treewright.runtime import kernels
from treewright.runtime.linking import MachineCode, UnlinkedCompiler, object_file
from treewright.runtime.variants import ArgumentType, Variant

# No fastmath: NaN means unknown, and both modes must give the same bits.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": UnlinkedCompiler}
# A named tuple of arrays is passed field by field, so a call that is not inlined copies hundreds of words.
_INNER_OPTIONS = {**_OPTIONS, "forceinline": True}

_registered: set[Callable[..., Any] | str] = set()


def machine_code(variant: Variant) -> MachineCode:
    """Compile a variant into an object file, for any processor of this architecture."""
    with global_compiler_lock:
        # Compiling makes millions of objects that stay in use, and looking through them for garbage only slows it.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            for inner in kernels.KERNELS:
                _register(inner)
            entry, signature = numba.njit(nogil=True, **_OPTIONS)(variant.kernel), tuple(map(_typed, variant.types))
            entry.compile(signature)
            compiled = entry.overloads[signature]
            if compiled.environment.consts:
                raise TypeError(f"{variant.kernel.__name__} returns an array. A kernel fills its caller's arrays.")
            return object_file(compiled)
        finally:
            if was_collecting:
                gc.enable()


def _typed(argument: ArgumentType) -> Any:
    """Numba's form of an argument's type."""
    if isinstance(argument, str):
        return getattr(numba.types, argument)
    if isinstance(argument, np.dtype):
        return numba.from_dtype(argument)
    head, *rest = argument
    if isinstance(head, np.dtype):
        return numba.types.Array(numba.from_dtype(head), *rest)
    return numba.types.BaseTuple.from_types([_typed(item) for item in rest], head)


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
