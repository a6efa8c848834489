"""Making a variant's machine code callable. That needs LLVM's linker and Numba's few C helpers, but no compiler."""

import builtins
import ctypes
import functools
import os
import threading
from collections.abc import Callable
from typing import Any

from treewright.errors import notice
from treewright.runtime.cache import keep_code, part_of_numba, read_code
from treewright.runtime.variants import Variant

# The two symbols that an object file exports: a function with CPython's calling convention, and a place that Numba
# expects to hold a kernel's Python objects. No kernel has any, but the function checks that the place is filled.
ENTRY, ENVIRONMENT = "treewright_entry", "treewright_environment"

Compiled = Callable[[tuple[Any, ...]], Any]
_ENTRY_TYPE = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)

_lock = threading.RLock()
_loaded: dict[Variant, Compiled | None] = {}


def load(variant: Variant) -> Compiled | None:
    """A variant as a function of a tuple of arguments, if it has been compiled before."""
    try:
        return _loaded[variant]
    except KeyError:
        with _lock:
            if variant not in _loaded:
                code = read_code(variant)
                _loaded[variant] = None if code is None else _link(code)
            return _loaded[variant]


def load_or_compile(variant: Variant, before_compiling: Callable[[], None]) -> Compiled:
    """A variant as a function of a tuple of arguments. One that no folder has is compiled and kept."""
    with _lock:
        if (function := _loaded.get(variant)) is not None:
            return function
        if (code := read_code(variant)) is None:
            from treewright.runtime.compiler import machine_code

            say_once(
                "treewright is compiling kernels that were not built with it. That can take a minute, and later jobs "
                "that need the same ones will not wait."
            )
            before_compiling()
            code, is_portable = machine_code(variant)
            if is_portable and not keep_code(variant, code):
                say_once("They cannot be kept after all. Set NUMBA_CACHE_DIR to a folder that can be written to.")
        function = _loaded[variant] = _link(code)
        return function


say_once = functools.cache(notice)


def generic_machine() -> Any:
    """LLVM's description of any processor of this architecture, set up as Numba does for code run in place."""
    llvm = _llvm()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    relocation = "static" if target.name.startswith("x86") else "pic" if target.name.startswith("ppc") else "default"
    return target.create_target_machine(cpu="generic", opt=3, reloc=relocation, codemodel="jitdefault", jit=True)


def _link(code: bytes) -> Compiled:
    llvm = _llvm()
    # An engine of its own keeps a variant's symbols from all others'.
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), generic_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    ctypes.c_void_p.from_address(engine.get_global_value_address(ENVIRONMENT)).value = id(None)
    entry = _ENTRY_TYPE(engine.get_function_address(ENTRY))
    # The code must outlast any thread that is still in it when Python ends.
    engine.detach()
    return lambda arguments: entry(None, arguments, None)


@functools.cache
def _llvm() -> Any:
    """LLVM, told of the C functions that compiled code calls."""
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    binding.add_symbol("_Py_NoneStruct", id(None))
    for name, value in vars(builtins).items():
        if isinstance(value, type) and issubclass(value, BaseException):
            binding.add_symbol(f"PyExc_{name}", id(value))
    for name, address in part_of_numba("_helperlib").c_helpers.items():
        binding.add_symbol(f"numba_{name}", address)
        # Numba takes these from Python's own C library, so that both modes give the same bits.
        if name in ("exp", "log", "log2", "log10", "pow", "sqrt", "floor", "ceil", "fabs", "fmod", "trunc"):
            binding.add_symbol(name, address)
    return binding


if hasattr(os, "register_at_fork"):
    # A child that was forked while another thread compiled would wait for that thread for ever.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)
