"""One measuring process, here or through ssh, as the lab sees it."""

import os
import queue
import re
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import app
from app.core.data import Data
from app.core.errors import UserError
from app.timing import ssh, wire
from app.timing.request import Remote
from app.timing.wire import Call, Reply

# Without -P, an app.py in the user's folder would be imported in place of this package.
LOCAL_COMMAND = [sys.executable, "-P", "-m", "app", "serve"]
START_SECONDS = 180.0  # a cluster's queue may take a while
SILENCE_SECONDS = 45.0  # a process that sends no pulse for this long is lost
# For a cancelled call to stop. It may be compiling, which a restart would only do again.
GRACE_SECONDS = 30.0
KERNEL_GRACE_SECONDS = 1.5  # a user's kernel may never stop
POLL_SECONDS = 0.02


class Cancelled(Exception):
    pass


class Lost(UserError):
    """The process crashed, hung or was cut off in the middle of a call."""

    def __init__(self, message: str, hung: bool = False) -> None:
        super().__init__(message)
        self.hung = hung


class Dropped(Lost):
    """The process cannot be started or reached, so there is no use in going on."""


class Link:
    def __init__(self, remote: Remote | None) -> None:
        self._remote = remote
        command = ssh.command(remote) if remote else LOCAL_COMMAND
        paths = [str(Path(app.__file__).parents[1]), os.environ.get("PYTHONPATH")]
        local = {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
        # A file, not a pipe: it never fills, and a shared ssh connection may keep it open.
        self._printed = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._printed,
                env=os.environ | (ssh.ENVIRONMENT if remote else local),
                start_new_session=True,  # no terminal to prompt on, and no share in Ctrl+C
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except FileNotFoundError:
            self._printed.close()
            raise UserError(ssh.NOT_INSTALLED) from None
        self._heard: queue.SimpleQueue[Reply | str | None] = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, name="timing-reader", daemon=True)
        self._reader.start()
        self._writer = ThreadPoolExecutor(1, "timing-writer")  # a stalled link must not block us
        self._closing = threading.Lock()
        self._inputs: dict[str, Data] | None = None
        self._greeted = False
        self._unanswered: Call | None = None
        self._cancelled_at: float | None = None

    @property
    def pid(self) -> int:
        return self._process.pid

    def ready(self, cancel: threading.Event) -> bool:
        """Whether it can take a call, once any cancelled one has stopped."""
        if self._unanswered and self._cancelled_at is not None:
            grace = KERNEL_GRACE_SECONDS if self._unanswered.kernel else GRACE_SECONDS
            try:
                if self._reply(cancel, self._cancelled_at + grace).spoiled:
                    return False
            except Lost:
                return False
        return self._process.poll() is None

    def ask(self, call: Call, cancel: threading.Event) -> Reply:
        """Raises `Lost` or `Cancelled`."""
        self._greet(cancel)
        self._printed.truncate(0)
        if call.setup:
            inputs, sent = call.setup.inputs, self._inputs
            if sent is not None and _identities(inputs) == _identities(sent):
                call = call.but(setup=call.setup.but(inputs={}), same_inputs=True)
            self._inputs = inputs
        self._unanswered, self._cancelled_at = call, None
        self._send(call)
        try:
            return self._reply(cancel, float("inf"))
        except Cancelled:
            self._cancelled_at = time.monotonic()
            self._send(Call(verb="cancel"))
            raise

    def printed(self, limit: int = 4000) -> str:
        """The start of what the process has printed during the last call."""
        with self._closing:
            if self._printed.closed:
                return ""
            self._printed.seek(0)
            return self._printed.read(limit).decode(errors="replace").strip()

    def close(self) -> None:
        """A process on another machine ends too, as its stdin does."""
        with self._closing:
            self._process.kill()
            self._process.wait()
            self._writer.shutdown(cancel_futures=True)
            with suppress(OSError):
                assert self._process.stdin
                self._process.stdin.close()
            self._reader.join(1)
            self._printed.close()

    def _send(self, call: Call) -> None:
        assert self._process.stdin
        with suppress(RuntimeError):  # it was closed by another thread, as the reader will tell
            self._writer.submit(wire.write, self._process.stdin, call)

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as stream, suppress(ValueError, OSError):
            greetings = (line for line in stream if line.startswith(wire.GREETING))
            if greeting := next(greetings, None):
                self._heard.put(greeting.removeprefix(wire.GREETING).decode().strip())
                while reply := wire.read(stream, Reply):
                    self._heard.put(reply)
        self._heard.put(None)

    def _listen(self, cancel: threading.Event, deadline: float) -> Reply | str | None:
        while not cancel.is_set():
            with suppress(queue.Empty):
                return self._heard.get(timeout=POLL_SECONDS)
            if time.monotonic() > deadline:
                raise TimeoutError
        raise Cancelled

    def _greet(self, cancel: threading.Event) -> None:
        if self._greeted:
            return
        where = self._remote.host if self._remote else "this machine"
        try:
            version = self._listen(cancel, time.monotonic() + START_SECONDS)
        except TimeoutError:
            raise Dropped(
                f"Kernelscope did not start on {where} within {START_SECONDS:.0f} s. "
                f"{self._last_words()}".strip()
            ) from None
        if version is None:
            if self._remote:
                raise Dropped(ssh.failure(self._remote, self._status(), self.printed()))
            raise Dropped(f"The measuring process did not start. {self._last_words()}".strip())
        if version != app.__version__:
            raise Dropped(
                f"{where} has Kernelscope {version}, and this is {app.__version__}. "
                "Install the same version on both."
            )
        self._greeted = True

    def _reply(self, cancel: threading.Event, deadline: float) -> Reply:
        while True:
            try:
                reply = self._listen(cancel, min(deadline, time.monotonic() + SILENCE_SECONDS))
            except TimeoutError:
                how = f"gave no sign of life for {SILENCE_SECONDS:.0f} s"
                raise self._loss(how, hung=True) from None
            if not isinstance(reply, Reply):
                raise self._loss(f"ended with status {self._status()}")
            if reply.hung and self._unanswered:
                seconds = self._unanswered.patience_s
                raise Lost(f"It made no progress for {seconds:.0f} s, and was stopped.", hung=True)
            if reply.done:
                self._unanswered = None
                return reply

    def _loss(self, how: str, hung: bool = False) -> Lost:
        if self._remote and self._status() in (None, ssh.OWN_FAILURE):
            return Dropped(
                f"The link to {self._remote.host} was lost. Check the network and that machine, "
                "then measure again.",
                hung,
            )
        return Lost(f"The measuring process {how}. {self._last_words()}".strip(), hung)

    def _status(self) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(1)
        return None

    def _last_words(self) -> str:
        return re.split(r"[\r\n]+", self.printed(2**16))[-1][:300]


def _identities(inputs: dict[str, Data]) -> dict[str, int]:
    return {slot: id(data) for slot, data in inputs.items()}
