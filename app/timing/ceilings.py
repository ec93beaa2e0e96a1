"""The best that this machine does at each thing, as far as it can be measured."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from app.core import host
from app.core.implementation import Device, Precision
from app.timing.clock import Sampler, Work, nothing, wall_seconds
from app.timing.findings import Ceilings
from gpu import ceilings as probes
from gpu import runtime, tensor

MEGABYTE = 2**20
BUDGET_SECONDS = 0.02
CPU_MEMORY_BYTES = 256 * MEGABYTE  # more than a processor's caches hold
CPU_CACHE_BYTES = (2**15, 2**17, 2**19)  # read plus written
PRODUCT_SIZE = 512
PIECES_PER_CORE = 12  # of multiply-adds: long enough for waking the threads not to show


def measured(device: Device, checkpoint: Work) -> Ceilings:
    return (_gpu if device == "gpu" else _cpu)(Sampler(BUDGET_SECONDS, checkpoint))


def higher(first: Ceilings, second: Ceilings) -> Ceilings:
    """The better of two readings of each rate."""
    rates = {
        name: max(rate, getattr(second, name) or 0)
        for name, rate in first
        if name.endswith("_per_s") and isinstance(rate, float)
    }
    arithmetic = {
        unit: max(rate, second.operations_per_s[unit])
        for unit, rate in first.operations_per_s.items()
    }
    return first.but(**rates, operations_per_s=arithmetic)


def _cpu(sampler: Sampler) -> Ceilings:
    from app.timing import multiply_adds

    cores = host.cores()

    def rate(amount: float, work: Callable[[int, int], object], count: int) -> float:
        samples = sampler.repeat(lambda: wall_seconds(partial(host.spread, work, count)))
        return amount / float(samples.min())

    host.require_memory(CPU_MEMORY_BYTES, "Measuring the memory's ceiling")
    data = np.ones(CPU_MEMORY_BYTES // 4, np.int32)
    source, target = data.reshape(2, -1)

    def memory(count: int) -> float:
        """Reading, or copying, `count` elements of each half."""
        read = rate(8 * count, lambda a, b: data[a:b].max(), 2 * count)
        return max(read, rate(8 * count, lambda a, b: np.copyto(target[a:b], source[a:b]), count))

    def cached(size: int) -> float:
        """One core's rate for a small copy. Every core has such a cache to itself."""
        copy = partial(np.copyto, target[: size // 8], source[: size // 8])
        samples = sampler.repeat(lambda: wall_seconds(*[copy] * 50))
        return cores * 50 * size / float(samples.min())

    def arithmetic(precision: Precision) -> float:
        """Every core multiplies matrices of its own, so that none waits for another."""
        shape = (cores, 4, PRODUCT_SIZE, PRODUCT_SIZE)
        factor, products = np.ones(shape[2:], precision), np.empty(shape, precision)
        factors = np.broadcast_to(factor, shape)
        with threadpool_limits(1):
            return rate(
                2.0 * PRODUCT_SIZE * products.size,
                lambda a, b: np.matmul(factors[a:b], factor, out=products[a:b]),
                cores,
            )

    # Data of half the size may still find some of itself in a large shared cache.
    bandwidth = max(memory(source.size), memory(source.size // 2))
    multiply_adds.keep_busy(1)  # compiles it
    busy = partial(wall_seconds, partial(multiply_adds.keep_busy, PIECES_PER_CORE * cores))
    peak = PIECES_PER_CORE * cores * multiply_adds.OPERATIONS / float(sampler.repeat(busy).min())
    return Ceilings(
        device="cpu",
        memory_bytes_per_s=bandwidth,
        cache_bytes_per_s=max(bandwidth, *map(cached, CPU_CACHE_BYTES)),
        cache_bytes=CPU_MEMORY_BYTES / 2,
        operations_per_s={
            "float32": max(peak, arithmetic("float32")),
            "float64": arithmetic("float64"),
        },
    )


def _gpu(sampler: Sampler) -> Ceilings:
    card = runtime.device()

    def seconds(probe: probes.Probe, share: float = 0.25) -> float:
        return float(sampler.repeat(lambda: runtime.event_seconds(probe.work, 1e-4), share).min())

    def best(each: Iterable[probes.Probe]) -> float:
        return max(probe.amount / seconds(probe) for probe in each)

    def tensor_cores(precision: Precision) -> float:
        """On the largest matrices that take only some milliseconds."""
        size, rate = 1024, best([probes.tensor_cores(precision, 1024)])
        while size < 8192 and 2 * (2 * size) ** 3 / rate < 0.01:
            size *= 2
            rate = max(rate, best([probes.tensor_cores(precision, size)]))
        return rate

    rates: dict[Precision, float] = {
        "float32": best([probes.arithmetic("float")]),
        "float64": best([probes.arithmetic("double")]),
    }
    float64_tensor = 0.0
    with suppress(ImportError):  # without cuBLAS, the tensor cores have no ceiling to show
        rates["float16"] = tensor_cores("float16")
        if card.capability >= 80:
            rates["tf32"], float64_tensor = tensor_cores("tf32"), tensor_cores("float64")
    memory = best(probes.memory(min(2048 * MEGABYTE, card.memory_bytes // 8)))
    cached = best(probes.memory(card.l2_bytes // 4, passes=64))
    pageable = best(probes.transfers(16 * MEGABYTE))
    with tensor.pinning():
        delay = min(map(seconds, probes.transfers(4)))  # which a larger transfer would dilute
        # A link that other machines share varies by a fifth from one moment to the next.
        each = (probe for size in (8, 32, 128) for probe in probes.transfers(size * MEGABYTE))
        pinned = max(probe.amount / (seconds(probe, share=1.5) - delay) for probe in each)
    calls = sampler.repeat(lambda: wall_seconds(probes.idle, runtime.synchronize))
    launches = sampler.device_seconds(probes.idle, nothing, float(np.median(calls)), True)
    return Ceilings(
        device="gpu",
        memory_bytes_per_s=memory,
        cache_bytes_per_s=max(cached, memory),
        cache_bytes=2 * card.l2_bytes,  # up to here, a repeat finds much of its data still in L2
        operations_per_s=rates,
        float64_tensor_per_s=float64_tensor if float64_tensor > 1.2 * rates["float64"] else None,
        pageable_bytes_per_s=pageable,
        pinned_bytes_per_s=pinned,
        launch_s=float(np.median(launches)),
        call_s=float(np.median(calls)),
        multiprocessors=card.multiprocessors,
    )
