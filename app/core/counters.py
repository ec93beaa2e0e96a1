"""Counters that compiled threads share. Numba has no atomics for the CPU."""

import ctypes
import sys
from typing import Any

from llvmlite import binding
from numba import types
from numba.extending import intrinsic


def _type_take_one(_context: Any, counters: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(counters)(context, builder, arguments[0]).data
        one = context.get_constant(types.int64, 1)
        return builder.atomic_rmw("add", builder.gep(data, [arguments[1]]), one, "acq_rel")

    return types.int64(counters, types.int64), build


def _type_peek(_context: Any, counters: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(counters)(context, builder, arguments[0]).data
        return builder.load_atomic(builder.gep(data, [arguments[1]]), "acquire", 8)

    return types.int64(counters, types.int64), build


if sys.platform == "win32":
    _yield = ctypes.windll.kernel32.SwitchToThread
else:
    _yield = ctypes.CDLL(None).sched_yield
binding.add_symbol("kernelscope_yield", ctypes.cast(_yield, ctypes.c_void_p).value)

take_one = intrinsic(_type_take_one)  # adds one to counters[index], and gives its old value
peek = intrinsic(_type_peek)  # reads counters[index]
give_way = types.ExternalFunction("kernelscope_yield", types.int32())  # to another thread
