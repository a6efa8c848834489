"""From Numba's output to an object file.

Numba would optimise each kernel and turn it into machine code, with all that it calls, and then do so again for each
caller up the chain. Here every kernel stops at LLVM's intermediate form. Those that a variant needs are then linked
once, and only the whole is finished.
"""

from typing import Any, NamedTuple

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.llvm_bindings import create_pass_builder

from treewright.runtime.loading import ENTRY, ENVIRONMENT, generic_machine


class UnlinkedCompiler(Compiler):
    """Numba's compiler, stopping short of linking and of machine code."""

    def compile_extra(self, function: Any) -> Any:
        """Compile a function into a library that only ``object_file`` can finish."""
        self.state.library = _Unlinked(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class MachineCode(NamedTuple):
    """An object file. It is not portable to another process if it holds addresses or needs Numba's allocator."""

    code: bytes
    is_portable: bool


def object_file(compiled: Any) -> MachineCode:
    """Link a compiled function with all that it calls, and optimise it for a generic processor."""
    module, libraries = compiled.library._final_module.clone(), [compiled.library]
    for library in libraries:
        for callee in library._linking_libraries if isinstance(library, _Unlinked) else ():
            if callee not in libraries:
                libraries.append(callee)
                module.link_in(callee._get_module_for_linking(), preserve=True)
    exported = {compiled.fndesc.llvm_cpython_wrapper_name: ENTRY, compiled.fndesc.env_name: ENVIRONMENT}
    for symbol in (*module.functions, *module.global_variables):
        if symbol.name in exported:
            symbol.name, symbol.linkage = exported[symbol.name], "external"
        elif not symbol.is_declaration and not symbol.name.startswith("llvm."):
            symbol.linkage = "internal"
    has_addresses = any(symbol.name.startswith("numba.dynamic.globals") for symbol in module.global_variables)

    machine = generic_machine()
    builder = create_pass_builder(machine, opt=3, loop_vectorize=True)
    builder.getModulePassManager().run(module, builder)
    module.verify()
    allocates = any(function.name.startswith("NRT_") for function in module.functions)
    return MachineCode(machine.emit_object(module), not has_addresses and not allocates)


class _Unlinked(JITCodeLibrary):
    @property
    def codegen(self) -> Any:
        return _WithoutAddresses(self._codegen)

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    def finalize(self) -> None:
        self._finalized = True

    def _optimize_functions(self, module: Any) -> None:
        """Numba would also set up its passes for each function that is only declared, which is most of them."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)


class _WithoutAddresses:
    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def set_env(self, name: str, environment: Any) -> None:
        """The environment holds Python objects, which no kernel has."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)
