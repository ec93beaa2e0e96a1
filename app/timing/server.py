"""The measuring process: it answers calls on stdin, and ends when stdin does."""

import gc
import io
import os
import queue
import sys
import threading
import time
import traceback
from typing import IO, NoReturn

from app import __version__
from app.core.errors import SHOWN_ERRORS, explain
from app.timing import wire
from app.timing.station import Station
from app.timing.wire import Call, Reply
from gpu import compiler, runtime

IDLE_SECONDS = 2.0  # after which the GPU's memory is given back
FORGET_SECONDS = 60.0  # and the host's


class _Cancelled(BaseException):
    pass


class Server:
    """The main thread measures. One other listens, and one watches for a hang."""

    def __init__(self, source: io.BufferedReader, sink: IO[bytes]) -> None:
        self._source, self._sink = source, sink
        self._calls: queue.SimpleQueue[Call] = queue.SimpleQueue()
        self._cancelled = threading.Event()
        self._sending = threading.Lock()
        self._call: Call | None = None
        self._receiving = False
        self._progressed = time.monotonic()
        self._station = Station(self._checkpoint)

    def serve(self) -> NoReturn:
        self._sink.write(b"\n" + wire.GREETING + __version__.encode() + b"\n")
        self._sink.flush()
        threading.Thread(target=self._listen, daemon=True).start()
        threading.Thread(target=self._watch, daemon=True).start()
        while True:
            call = self._next_call()
            self._progressed, self._call = time.monotonic(), call
            reply = self._answer(call)
            self._call = None
            self._send(reply)

    def _next_call(self) -> Call:
        for seconds, tidy in ((IDLE_SECONDS, _release), (FORGET_SECONDS, self._station.forget)):
            try:
                return self._calls.get(timeout=seconds)
            except queue.Empty:
                tidy()
        return self._calls.get()

    def _answer(self, call: Call) -> Reply:
        had_gpu = call.verb != "machine" and runtime.available()
        try:
            with runtime.guarded():
                reply = self._station.answer(call)
        except _Cancelled:
            reply = Reply()
        except Exception as error:
            if not isinstance(error, SHOWN_ERRORS):
                traceback.print_exc()
            reply = Reply(error=explain(error))
        return reply.but(spoiled=True) if had_gpu and not runtime.available() else reply

    def _checkpoint(self) -> None:
        self._progressed = time.monotonic()
        if self._cancelled.is_set():
            raise _Cancelled

    def _listen(self) -> NoReturn:
        try:
            while self._source.peek(1):
                self._receiving = True  # much data on a slow link must not pass for a lost one
                call = wire.read(self._source, Call)
                self._receiving = False
                if call and call.verb != "cancel":
                    self._cancelled.clear()
                    self._calls.put(call)
                else:
                    self._cancelled.set()
        finally:
            os._exit(0)  # the main thread may be waiting for a kernel that never ends

    def _watch(self) -> NoReturn:
        while True:
            time.sleep(wire.PULSE_SECONDS)
            if _compiling():
                self._progressed = time.monotonic()
            if call := self._call:
                hung = time.monotonic() - self._progressed > call.patience_s
                self._send(Reply(done=hung, hung=hung))
                if hung:
                    os._exit(1)
            elif self._receiving:
                self._send(Reply(done=False))

    def _send(self, reply: Reply) -> None:
        try:
            with self._sending:
                wire.write(self._sink, reply)
        except OSError:
            os._exit(0)


def _compiling() -> bool:
    """Whether the main thread is in NVRTC, which is slow on some machines, and no hang."""
    frame = sys._current_frames()[threading.main_thread().ident or 0]
    return frame.f_code is compiler.compile_source.__code__


def _release() -> None:
    gc.collect()
    runtime.release_memory()


def serve() -> NoReturn:
    """Take stdin and stdout for the calls, so that no library or kernel can print into them."""
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    Server(source, sink).serve()
