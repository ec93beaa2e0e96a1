"""A stream of inputs: one uploads while the last computes and the one before that downloads."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from gpu import runtime

DEPTH = 3
Stage = Callable[[], object]
Stages = tuple[Stage, Stage, Stage]  # upload, compute and download, on buffers of their own


@contextmanager
def flowing(slots: Sequence[Stages]) -> Iterator[Callable[[], None]]:
    """A full pipeline. Each call of what this yields takes one more item through every slot."""
    cuda = runtime.cupy().cuda
    streams = [cuda.Stream(non_blocking=True) for _ in slots]
    computed = cuda.Event(disable_timing=True)

    def turn() -> None:
        for stream, (upload, compute, download) in zip(streams, slots, strict=True):
            with stream:
                download()
                upload()
                # Only the transfers overlap: a kernel may need the whole card, or a shared plan.
                stream.wait_event(computed)
                compute()
                computed.record(stream)

    for upload, compute, _ in slots:
        upload()
        compute()
    runtime.synchronize()
    try:
        turn()
        turn()
        yield turn
    finally:
        for stream in streams:
            stream.synchronize()
