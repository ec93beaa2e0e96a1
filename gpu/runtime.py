"""Finding the device, launching kernels on it, and turning CUDA's errors into `GpuError`."""

import math
import os
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from gpu import compiler, signature
from gpu.errors import GpuError

DeviceArray = Any  # a cupy.ndarray
Dimensions = int | tuple[int, ...]
_NON_PORTABLE_CLUSTERS = 14  # CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED


@dataclass(frozen=True)
class Device:
    name: str
    capability: int  # 90 for sm_90
    multiprocessors: int
    memory_bytes: int
    l2_bytes: int
    shared_per_block: int  # the most that a block may ask for
    shared_per_multiprocessor: int
    threads_per_multiprocessor: int
    clock_hz: float
    driver: str

    @property
    def architecture(self) -> str:
        return f"sm_{self.capability}"


@dataclass(frozen=True)
class Launch:
    """One launch, as `recording` saw it."""

    file: str
    kernel: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    registers: int
    shared_bytes: int
    occupancy: float  # the share of a multiprocessor's threads that can be resident


@dataclass(frozen=True)
class Replacement:
    """A user's text in place of a kernel file. Its grid and block apply to its last kernel."""

    file: str
    source: str
    grid: tuple[int, ...] | None = None
    block: tuple[int, ...] | None = None


class _State(threading.local):
    launches: list[Launch] | None = None
    replacement: Replacement | None = None


_state = _State()
_probing = threading.Lock()
_failure: str | None = None


@cache
def cupy() -> Any:
    """The CuPy module, imported on first use."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about CUDA's paths, which `doctor` explains better
        import cupy
    return cupy


@cache
def _probe() -> Device | str:
    """The device, or why there is none. Importing CuPy proves nothing, so this runs a kernel."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return "The GPU is switched off by CUDA_VISIBLE_DEVICES. Unset that to use it."
    try:
        cp = cupy()
    except ImportError:
        return 'No NVIDIA GPU is set up here (CuPy is missing). Run "kernelscope doctor" for help.'
    try:
        if not (driver := cp.cuda.runtime.driverGetVersion()):
            return 'This machine has no NVIDIA driver. Run "kernelscope doctor" for help.'
        found, limits = cp.cuda.runtime.getDeviceProperties(0), cp.cuda.Device(0).attributes
        card = Device(
            name=found["name"].decode(),
            capability=10 * found["major"] + found["minor"],
            multiprocessors=limits["MultiProcessorCount"],
            memory_bytes=found["totalGlobalMem"],
            l2_bytes=limits["L2CacheSize"],
            shared_per_block=limits["MaxSharedMemoryPerBlockOptin"],
            shared_per_multiprocessor=limits["MaxSharedMemoryPerMultiprocessor"],
            threads_per_multiprocessor=limits["MaxThreadsPerMultiProcessor"],
            clock_hz=1e3 * limits["ClockRate"],
            driver=f"{driver // 1000}.{driver % 1000 // 10}",
        )
        if card.capability < 75:
            return f"{card.name} is {card.architecture}, and the kernels need sm_75 or later."
        done = cp.empty(1, "int32")
        Kernel(card, "hold.cu", "hold", {}, None).launch(1, 1, 0, done)
        done.get()
    except Exception as error:  # CuPy raises a dozen unrelated types when a part is missing
        cause = str(error).strip().partition("\n")[0].rpartition(": ")[2].rstrip(".")
        return f'No NVIDIA GPU answers ({cause}). Run "kernelscope doctor" for help.'
    return card


def _found() -> Device | str:
    with _probing:
        return _failure or _probe()


def probed() -> bool:
    """Whether the device has been looked for, so that asking about it takes no time."""
    return _probe.cache_info().currsize > 0


def available() -> bool:
    return isinstance(_found(), Device)


def device() -> Device:
    found = _found()
    if isinstance(found, str):
        raise GpuError(found)
    return found


def refusal(file: str | None = None) -> str | None:
    """Why there is no GPU, or why it cannot run the kernels in `file`. None if all is well."""
    found = _found()
    if isinstance(found, str):
        return found
    if file and not compiler.target(compiler.read(file), found.architecture):
        needed = compiler.requirement(compiler.read(file))
        return f"It needs {needed}, and {found.name} is {found.architecture}."
    return None


@contextmanager
def guarded() -> Iterator[None]:
    """Turn CuPy's errors into `GpuError`. One that spoils the context also retires the GPU."""
    global _failure
    try:
        yield
    except Exception as error:
        if not type(error).__module__.startswith("cupy"):
            raise
        if isinstance(error, MemoryError):
            raise GpuError(f"The GPU's memory is full. Choose a smaller size. {error}") from error
        message = f"The GPU failed ({str(error).strip()})."
        try:
            cupy().cuda.runtime.deviceSynchronize()
        except Exception:
            _failure = message = f"{message} It stays off until a restart; the CPU still works."
        raise GpuError(message) from error


class Kernel:
    """One compiled `extern "C"` function. Get it from `kernel`."""

    def __init__(
        self,
        card: Device,
        file: str,
        name: str,
        defines: compiler.Defines,
        replacement: Replacement | None,
    ) -> None:
        source = replacement.source if replacement else compiler.read(file)
        architecture = compiler.target(source, card.architecture)
        if architecture is None:
            needed = compiler.requirement(source)
            raise GpuError(f"{file} needs {needed}, and {card.name} is {card.architecture}.")
        code = compiler.cached_code(source, file, architecture, defines)
        self._parameters = signature.parameters(source, name, defines)
        self._module = cupy().cuda.Module()
        self._module.load(code)
        self._function = self._module.get_function(name)
        self._card, self._shared_limit = card, 0
        is_last = name in source.rpartition("__global__")[2].partition("{")[0]
        self._geometry = replacement if is_last else None
        self.file, self.name = file, name
        if "__cluster_dims__" in source and card.capability >= 90:
            cupy().cuda.driver.funcSetAttribute(self._function.ptr, _NON_PORTABLE_CLUSTERS, 1)

    def launch(
        self,
        grid: Dimensions,
        block: Dimensions,
        *arguments: Any,
        shared: int = 0,
        cooperative: bool = False,
    ) -> None:
        """Queue it. `cooperative` keeps all blocks resident, so they may wait for each other."""
        grid = grid if isinstance(grid, tuple) else (grid,)
        block = block if isinstance(block, tuple) else (block,)
        if self._geometry:
            grid, block = self._geometry.grid or grid, self._geometry.block or block
        self._allow_shared(shared)
        values = signature.checked(self.name, self._parameters, arguments)
        self._function(grid, block, values, shared, None, cooperative)
        if _state.launches is not None:
            _state.launches.append(self._describe(grid, block, shared))

    def resident_blocks(self, threads: int, shared: int = 0) -> int:
        """How many such blocks one multiprocessor holds at once."""
        self._allow_shared(shared)
        count = cupy().cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor
        return int(count(self._function.ptr, threads, shared))

    def _allow_shared(self, shared: int) -> None:
        if shared > self._shared_limit:
            driver = cupy().cuda.driver
            attribute = driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            driver.funcSetAttribute(self._function.ptr, attribute, shared)
            self._shared_limit = shared

    def _describe(self, grid: tuple[int, ...], block: tuple[int, ...], shared: int) -> Launch:
        driver, pointer = cupy().cuda.driver, self._function.ptr
        threads = math.prod(block)
        resident = self.resident_blocks(threads, shared) * threads
        return Launch(
            self.file,
            self.name,
            grid,
            block,
            driver.funcGetAttribute(driver.CU_FUNC_ATTRIBUTE_NUM_REGS, pointer),
            driver.funcGetAttribute(driver.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, pointer) + shared,
            resident / self._card.threads_per_multiprocessor,
        )


def kernel(file: str, name: str, **defines: int | str) -> Kernel:
    """The function `name` of `file`, compiled once for each set of `defines`."""
    replacement = _state.replacement
    if replacement and replacement.file != file:
        replacement = None
    return _kernel(file, name, tuple(defines.items()), replacement)


@lru_cache(maxsize=512)
def _kernel(
    file: str,
    name: str,
    defines: tuple[tuple[str, int | str], ...],
    replacement: Replacement | None,
) -> Kernel:
    with guarded():
        return Kernel(device(), file, name, dict(defines), replacement)


@contextmanager
def replacing(replacement: Replacement) -> Iterator[None]:
    """Jobs that this thread prepares and runs inside the block use the user's text."""
    _state.replacement = replacement
    try:
        yield
    finally:
        _state.replacement = None


@contextmanager
def recording() -> Iterator[list[Launch]]:
    """The launches that this thread makes inside the block."""
    outer = _state.launches
    launches = _state.launches = []
    try:
        yield launches
    finally:
        _state.launches = outer
        if outer is not None:
            outer.extend(launches)


def synchronize() -> None:
    cupy().cuda.get_current_stream().synchronize()


def release_memory() -> None:
    """Give back the memory that no array holds."""
    if probed() and available():
        cupy().get_default_memory_pool().free_all_blocks()
        cupy().get_default_pinned_memory_pool().free_all_blocks()


def capture(work: Callable[[], None]) -> Any:
    """A CUDA graph of what `work` queues. Its `launch()` replays that on the current stream."""
    with cupy().cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture(cupy().cuda.runtime.streamCaptureModeRelaxed)
        try:
            work()
        finally:
            graph = stream.end_capture()
    return graph


def event_seconds(work: Callable[[], None], hold_seconds: float = 0.0) -> float:
    """The device's time for what `work` queues, which starts after a wait of `hold_seconds`."""
    cp = cupy()
    start, end = cp.cuda.Event(), cp.cuda.Event()
    if hold_seconds:
        cycles = int(hold_seconds * device().clock_hz)
        kernel("hold.cu", "hold").launch(1, 1, cycles, cp.empty(1, "int32"))
    start.record()
    work()
    end.record()
    end.synchronize()
    return float(cp.cuda.get_elapsed_time(start, end)) / 1e3
