"""numba's compiler, less the work that kernels do not need.

Left alone, numba optimises each callee three times and gives it machine code, and does so again
for every caller above it. Here only the outermost kernel is optimised, with its callees linked in.
"""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from llvmlite import binding
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags
from numba.core.compiler_machinery import register_pass
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import NativeLowering, NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

from setregions.runtime.compiler.lowering import ShortLowering


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Left to the passes over the whole module."""
        module.data_layout = self._codegen._data_layout


class _Outermost(_Library):
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith("_ZN7cpython"):  # it only unpacks Python's arguments
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        options = binding.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization, options.slp_vectorization = True, False
        options.loop_unrolling, options.loop_interleaving = True, False  # the latter is no faster
        builder = binding.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _Linkable(_Library):
    def _optimize_final_module(self) -> None:
        """Left to the outermost caller."""

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class _Flags(Flags):
    """Type inference looks up every operator under the flags, which numba compares slowly."""

    def values(self) -> Any:
        """Only those that were set. Flags that agree in these agree in all."""
        return self._values


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name, lowering_class = "setregions_lowering", ShortLowering


class _Compiler(Compiler):
    def define_pipelines(self) -> Any:
        """Kernels have no closures and no expressions on whole arrays."""
        (manager,) = super().define_pipelines()
        manager.passes[:] = [
            (_Lowering if step is NativeLowering else step, text)
            for step, text in manager.passes
            if step not in (InlineClosureLikes, NopythonRewrites)
        ]
        manager.finalize()
        return [manager]


_call_type = types.Function.get_call_type


@functools.cache
def _resolved(function: Any, context: Any, arguments: Any, keywords: Any) -> tuple[Any, Any]:
    signature = _call_type(function, context, arguments, dict(keywords))
    return signature, function.get_impl_key(signature)


def _remembered_call_type(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
    signature, code = _resolved(function, context, tuple(arguments), tuple(dict(keywords).items()))
    function._impl_keys[signature.args] = code  # a user's code may have set its own, with fast-math
    return signature


@contextlib.contextmanager
def remembering_types() -> Iterator[None]:
    """numba tries dozens of templates at each use of an operator. Needs the compiler's lock."""
    before, types.Function.get_call_type = types.Function.get_call_type, _remembered_call_type
    try:
        yield
    finally:
        types.Function.get_call_type = before


class KernelCompiler(_Compiler):
    """For a kernel that Python calls."""

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.library = _Outermost(state.targetctx.codegen(), function.__qualname__)
        state.library.enable_object_caching()
        state.flags = _Flags(state.flags)
        return super().compile_extra(function)


class _CalleeCompiler(_Compiler):
    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.flags = _Flags(state.flags)
        state.flags.no_compile = True
        state.library = _Linkable(state.targetctx.codegen(), function.__qualname__)
        result = super().compile_extra(function)
        key = object()  # stands for the entry point, by which callers look up the code
        state.targetctx.insert_user_function(key, result.fndesc, [result.library])
        return result._replace(entry_point=key)


class Callee(CPUDispatcher):
    """A function that only compiled code can call."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        options = options | {"no_cpython_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_CalleeCompiler)

    def add_overload(self, result: Any) -> None:
        self.overloads[tuple(result.signature.args)] = result
