"""Short LLVM code for what kernels do most: index contiguous arrays, and loop over ranges.

numba's own code for these goes through the stack, and is several times as long to write, parse and
optimise. The meaning is the same.
"""

import functools
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.lowering import Lower
from numba.np.arrayobj import load_item, store_item


class ShortLowering(Lower):
    def delvar(self, name: str) -> None:
        """Kernels count no references."""

    def alloca(self, name: str, kind: Any) -> Any:
        """Without the notes for a debugger, which take long to prepare even when unused."""
        return cgutils.alloca_once(self.builder, self.context.get_value_type(kind))

    def lower_expr(self, kind: Any, expr: Any) -> Any:
        if expr.op == "getattr" and expr.attr == "shape" and self._is_array(expr.value):
            return self._field(expr.value, "shape")
        if self._calls(expr, len) and self._is_array(expr.args[0]):
            return self.builder.extract_value(self._field(expr.args[0], "shape"), 0)
        if expr.op == "getiter" and self._counts_by_one(expr.value):
            return self._start_range(kind, expr.value)
        return super().lower_expr(kind, expr)

    def lower_getitem(self, kind: Any, expr: Any, array: Any, index: Any, signature: Any) -> Any:
        indices = self._indices(array, index)
        if not indices:
            return super().lower_getitem(kind, expr, array, index, signature)
        own, pointer = self.typeof(array.name), self._pointer(array, indices)
        if len(indices) == own.ndim:
            value = load_item(self.context, self.builder, own, pointer)
        else:
            value = self._view(array, pointer, signature.return_type)
        return self.context.cast(self.builder, value, signature.return_type, kind)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        indices, own = self._indices(array, index), self.typeof(array.name)
        if not indices or len(indices) < own.ndim:
            return super().lower_setitem(array, index, value, signature)
        given = signature.args[2]
        item = self.context.cast(self.builder, self._cast_var(value, given), given, own.dtype)
        return store_item(self.context, self.builder, own, item, self._pointer(array, indices))

    def _calls(self, expr: Any, function: Any) -> bool:
        is_plain = getattr(expr, "op", None) == "call" and not expr.vararg
        return is_plain and getattr(self.typeof(expr.func.name), "typing_key", None) is function

    def _is_array(self, variable: Any) -> bool:
        kind = self.typeof(variable.name)
        is_contiguous = isinstance(kind, types.Array) and kind.layout == "C" and kind.ndim > 0
        return is_contiguous and not self.context.enable_boundscheck

    def _field(self, variable: Any, name: str) -> Any:
        model = self.context.data_model_manager[self.typeof(variable.name)]
        return model.get(self.builder, self.loadvar(variable.name), name)

    def _struct(self, kind: Any, **fields: Any) -> Any:
        model, value = self.context.data_model_manager[kind], self.context.get_constant_null(kind)
        for name, field in fields.items():
            value = model.set(self.builder, value, field, name)
        return value

    def _indices(self, array: Any, index: Any) -> list[tuple[Any, Any]]:
        """Each index with its type, if all are integers into a contiguous array."""
        kind = self.typeof(index.name)
        kinds = kind if isinstance(kind, types.BaseTuple) else [kind]
        if not (self._is_array(array) and all(isinstance(x, types.Integer) for x in kinds)):
            return []
        value = self.loadvar(index.name)
        values = cgutils.unpack_tuple(self.builder, value) if kinds is kind else [value]
        return list(zip(values, kinds, strict=True))

    def _pointer(self, array: Any, indices: list[tuple[Any, Any]]) -> Any:
        builder, offset = self.builder, None
        for axis, size in enumerate(cgutils.unpack_tuple(builder, self._field(array, "shape"))):
            offset = builder.mul(offset, size) if axis else None
            if axis < len(indices):
                value, kind = indices[axis]
                index = self.context.cast(builder, value, kind, types.intp)
                if kind.signed and getattr(kind, "literal_value", -1) < 0:
                    from_end = builder.icmp_signed("<", index, index.type(0))
                    index = builder.select(from_end, builder.add(index, size), index)
                offset = builder.add(offset, index) if axis else index
        return builder.gep(self._field(array, "data"), [offset])

    def _view(self, array: Any, data: Any, kind: Any) -> Any:
        """The last axes of an array, from `data` on."""
        builder = self.builder
        shape, strides = (
            cgutils.unpack_tuple(builder, self._field(array, name))[-kind.ndim :]
            for name in ("shape", "strides")
        )
        return self._struct(
            kind,
            nitems=functools.reduce(builder.mul, shape),
            itemsize=self._field(array, "itemsize"),
            data=data,
            shape=cgutils.pack_array(builder, shape),
            strides=cgutils.pack_array(builder, strides),
        )

    def _counts_by_one(self, variable: Any) -> bool:
        """Is it range(stop) or range(start, stop), written in the loop's own line?"""
        calls = [x.value for x in self._cur_ir_block.body if getattr(x, "target", None) == variable]
        return len(calls) == 1 and self._calls(calls[0], range) and len(calls[0].args) < 3

    def _start_range(self, kind: Any, variable: Any) -> Any:
        builder, start, stop = self.builder, *(self._field(variable, x) for x in ("start", "stop"))
        count = builder.sub(stop, start)  # numba's loop runs while this is positive
        place, left = (cgutils.alloca_once_value(builder, x) for x in (start, count))
        return self._struct(kind, iter=place, stop=stop, step=start.type(1), count=left)
