"""Compiling a kernel that only other kernels call.

Numba would optimise it and turn it into machine code, with all that it calls, and then do so again for each caller up
the chain. Here it stops at LLVM's text, and only the kernel that Python calls is finished.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class InnerCompiler(Compiler):
    """Numba's compiler, stopping short of machine code."""

    def compile_extra(self, function: Any) -> Any:
        """Compile a function into a library that is only ever linked into others."""
        self.state.library = _ForLinking(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _ForLinking(JITCodeLibrary):
    @property
    def codegen(self) -> Any:
        return _WithoutAddresses(self._codegen)

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class _WithoutAddresses:
    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def set_env(self, name: str, environment: Any) -> None:
        """The environment holds Python objects, which no kernel has."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)
