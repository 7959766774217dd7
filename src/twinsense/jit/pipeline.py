"""Numba's compiler, less the work that kernels do not need.

Numba would optimise every function alone, then twice more at each level of the call tree, and
emit its machine code each time. That is to cancel reference counts, and kernels have none. Here a
callee is only translated and linked into its caller. The kernel that Python calls is then
optimised once, as a whole.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary


class _Whole(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Only move variables into registers, which leaves far less to link."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _Part(_Whole):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class Pipeline(compiler.CompilerBase):
    """With the flag `no_compile`, it makes a part for others to link."""

    def define_pipelines(self) -> list[Any]:
        """Also chooses where the code goes."""
        state = self.state
        library = _Part if state.flags.no_compile else _Whole
        state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return [compiler.DefaultPassBuilder.define_nopython_pipeline(state)]
