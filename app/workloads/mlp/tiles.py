"""The innermost loops of the CPU's products, as vector code that Numba would not find by itself.

Each takes flat float32 arrays, with an offset after each. Nothing checks bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
# A tile's sums fill half of the vector registers.
SIDE, WIDTH = (8, 32) if "+avx512f" in _FEATURES else (4, 16)
_LANES = WIDTH // 2
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, _LANES)


def _starts(context: Any, builder: Any, kind: Any, arguments: Any) -> list[Any]:
    """A pointer for each pair of an array and an offset."""
    pairs = zip(arguments[::2], arguments[1::2], strict=True)
    return [
        builder.gep(context.make_array(kind)(context, builder, a).data, [at]) for a, at in pairs
    ]


def _at(builder: Any, pointer: Any, offset: int, kind: Any = _VECTOR) -> Any:
    return builder.bitcast(builder.gep(pointer, [_INT(offset)]), kind.as_pointer())


def _type_copy_run(_context: Any, to: Any, _to_at: Any, _source: Any, _source_at: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        run = ir.VectorType(_FLOAT, SIDE)
        target, source = (_at(builder, p, 0, run) for p in _starts(context, builder, to, arguments))
        builder.store(builder.load(source, align=4), target, align=4)

    return types.void(*(to, types.intp) * 2), build


def _tile_product(down: int, along: int) -> Callable[..., Any]:
    """c (SIDE × WIDTH) = a b, or c += a b, where b's rows of WIDTH follow each other.

    a is `blocks` squares that lie `stride` apart. In each, its rows are `down` apart, and its
    columns `along`. A line of `soon` is fetched into the cache with each square.
    """

    def type_it(
        _context: Any, a: Any, _a_at: Any, _b: Any, _b_at: Any, _c: Any, _c_at: Any, _soon: Any,
        _soon_at: Any, _blocks: Any, _stride: Any, _adding: Any,
    ) -> Any:  # fmt: skip
        def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
            first_a, first_b, c, soon = _starts(context, builder, a, arguments[:8])
            blocks, stride, adding = arguments[8:]
            places = [_at(builder, c, offset) for offset in range(0, SIDE * WIDTH, _LANES)]
            sums = [cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in places]
            with builder.if_then(adding):
                for place, total in zip(places, sums, strict=True):
                    builder.store(builder.load(place, align=4), total)
            with cgutils.for_range(builder, blocks) as loop:
                steps = stride, stride.type(SIDE * WIDTH), stride.type(16)
                square, rows, line = (
                    builder.gep(start, [builder.mul(loop.index, step)])
                    for start, step in zip((first_a, first_b, soon), steps, strict=True)
                )
                _prefetch(builder, line)
                for k in range(SIDE):
                    column = [
                        builder.gep(square, [_INT(r * down + k * along)]) for r in range(SIDE)
                    ]
                    _add_outer_product(builder, sums, column, builder.gep(rows, [_INT(k * WIDTH)]))
            for place, total in zip(places, sums, strict=True):
                builder.store(builder.load(total), place, align=4)

        return types.void(*(a, types.intp) * 4, types.intp, types.intp, types.boolean), build

    return type_it


def _add_outer_product(builder: Any, sums: list[Any], column: list[Any], row: Any) -> None:
    halves = [builder.load(_at(builder, row, offset), align=4) for offset in (0, _LANES)]
    for index, element in enumerate(column):
        first = builder.insert_element(_VECTOR(None), builder.load(element), _INT(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(_INT, _LANES)([0] * _LANES))
        for total, half in zip(sums[2 * index :], halves, strict=False):
            term = builder.fmul(spread, half, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)


def _prefetch(builder: Any, pointer: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    read, into_l2, data = _INT(0), _INT(2), _INT(1)
    builder.call(function, [builder.bitcast(pointer, cgutils.voidptr_t), read, into_l2, data])


copy_run = intrinsic(_type_copy_run)  # SIDE floats
multiply_tile = intrinsic(_tile_product(SIDE, 1))
multiply_transposed_tile = intrinsic(_tile_product(1, SIDE))
