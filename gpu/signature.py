"""Checking a launch's arguments against the kernel's own parameter list, as CuPy does not."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpu.compiler import Defines
from gpu.errors import GpuError

_TYPES = {
    "bool": "?", "float": "f4", "double": "f8", "int": "i4", "unsigned": "u4",
    "unsigned int": "u4", "long long": "i8", "unsigned long long": "u8", "unsigned char": "u1",
    "unsigned short": "u2", "uint8_t": "u1", "uint16_t": "u2", "uint32_t": "u4", "int64_t": "i8",
    "uint64_t": "u8", "float2": "f4", "float4": "f4", "double2": "f8", "int2": "i4", "int4": "i4",
}  # fmt: skip
_QUALIFIERS = {"const", "volatile", "__restrict__", "__grid_constant__"}


@dataclass(frozen=True)
class Parameter:
    name: str
    pointer: bool
    dtype: np.dtype[Any] | None  # None for a struct, or for `void*`


def parameters(source: str, kernel: str, defines: Defines) -> list[Parameter]:
    code = re.sub(r"//[^\n]*|/\*.*?\*/", "", source, flags=re.DOTALL)
    found = re.search(rf"__global__[^;{{]*?\b{kernel}\s*\(([^)]*)\)", code)
    if not found:
        raise GpuError(f'The source has no `extern "C" __global__ void {kernel}(...)`.')
    listed = []
    for declaration in filter(str.strip, found[1].split(",")):
        *words, name = (w for w in re.findall(r"\w+", declaration) if w not in _QUALIFIERS)
        dtype = _TYPES.get(" ".join(str(defines.get(word, word)) for word in words))
        listed.append(Parameter(name, "*" in declaration, np.dtype(dtype) if dtype else None))
    return listed


def checked(kernel: str, expected: Sequence[Parameter], given: Sequence[Any]) -> tuple[Any, ...]:
    """`given`, with each number made the type that the kernel reads, and None a null pointer."""
    if len(given) != len(expected):
        raise GpuError(f"{kernel} takes {len(expected)} arguments, and is given {len(given)}.")
    return tuple(_argument(kernel, *pair) for pair in zip(expected, given, strict=True))


def _argument(kernel: str, parameter: Parameter, value: Any) -> Any:
    dtype, on_device = parameter.dtype, hasattr(value, "device") and hasattr(value, "get")
    if parameter.pointer and value is None:
        return np.uint64(0)
    if parameter.pointer != on_device:
        fault = "must be an array on the device" if parameter.pointer else "is given an array"
    elif not parameter.pointer:
        if dtype is None and isinstance(value, np.ndarray | np.generic):
            return value
        if dtype is not None and (dtype.kind == "f" or int(value) == value):
            return dtype.type(value if dtype.kind == "f" else int(value))
        fault = f"cannot be {value!r}"
    elif not value.flags.c_contiguous:
        fault = "must be contiguous"
    elif dtype is not None and value.dtype != dtype:
        fault = f"points to {dtype}, and is given {value.dtype}"
    else:
        return value
    raise GpuError(f'{kernel}: "{parameter.name}" {fault}.')
