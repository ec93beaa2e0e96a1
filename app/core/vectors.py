"""Vectors of floats for Numba, whose own loops neither keep sums in registers nor use AVX-512."""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, models, overload, register_model

from app.core.packing import Array

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
WIDE = "+avx512f" in _FEATURES  # 32 registers of 16 floats


def aligned(*shape: int) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    memory = np.zeros(math.prod(shape) + 16, np.float32)
    return memory[-memory.ctypes.data % 64 // 4 :][: len(memory) - 16].reshape(shape)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Vector({lanes})")


@register_model(Vector)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.FloatType(), kind.lanes))


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, kind: Any) -> Any:
    first = builder.gep(context.make_array(array_type)(context, builder, array).data, [index])
    return builder.bitcast(first, context.get_value_type(kind).as_pointer())


def _load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`lanes` floats from `index` on, counted through a contiguous array."""
    kind = Vector(lanes.literal_value)

    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.load(_address(context, builder, array, given[0], given[1], kind), align=4)

    return kind(array, types.intp, lanes), build


def _store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        builder.store(
            given[2], _address(context, builder, array, given[0], given[1], vector), align=4
        )
        return context.get_dummy_value()

    return types.none(array, types.intp, vector), build


def _splat(_: Any, value: Any, lanes: Any) -> Any:
    """`value` in every lane."""
    kind = Vector(lanes.literal_value)

    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        empty = ir.Constant(context.get_value_type(kind), ir.Undefined)
        first = builder.insert_element(empty, given[0], cgutils.int32_t(0))
        zeros = ir.Constant(ir.VectorType(cgutils.int32_t, kind.lanes), None)
        return builder.shuffle_vector(first, empty, zeros)

    return kind(types.float32, lanes), build


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """Starts to fetch a line into the second cache. It may lie past the array's end."""

    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, locality, data = map(cgutils.int32_t, (0, 2, 1))
        address = _address(context, builder, array, given[0], given[1], types.uint8)
        builder.call(function, [address, read, locality, data])
        return context.get_dummy_value()

    return types.none(array, types.intp), build


def _define(operation: Any, instruction: str) -> None:
    def typed(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
            return getattr(builder, instruction)(*given, flags=["contract"])  # allows FMA

        return left(left, right), build

    compiled = intrinsic(typed)
    overload(operation)(
        lambda a, b: (lambda a, b: compiled(a, b)) if isinstance(a, Vector) else None
    )


load, store, splat = (intrinsic(prefer_literal=True)(each) for each in (_load, _store, _splat))
prefetch = intrinsic(_prefetch)
_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
