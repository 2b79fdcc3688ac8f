"""Worker processes, and the private socket between each of them and the supervisor."""

import contextlib
import ctypes
import gc
import os
import pickle
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, NoReturn

from edgebss.daemon.messages import Done, Failed
from edgebss.errors import EdgebssError, InputError

MAX_MESSAGE_BYTES = 200_000
START_S = 30.0
PR_SET_PDEATHSIG = 1
SUPERVISOR_SIGNALS = {signal.SIGINT, signal.SIGHUP}  # A terminal sends these to the workers too.


class Link:
    """Whole messages, each with an optional file descriptor. `receive` raises EOFError once the other end is gone."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self.descriptor: int | None = None  # What came with the last message.

    def send(self, message: object, descriptor: int | None = None) -> None:
        if descriptor is None:
            self.socket.send(pickle.dumps(message))
        else:
            socket.send_fds(self.socket, [pickle.dumps(message)], [descriptor])

    def receive(self, timeout_s: float | None = None) -> Any:
        """None if nothing came in time."""
        if not select.select([self.socket], [], [], timeout_s)[0]:
            return None
        try:
            data, descriptors, _, _ = socket.recv_fds(self.socket, MAX_MESSAGE_BYTES, 1)
        except ConnectionError:
            raise EOFError from None
        if not data:
            raise EOFError
        self.descriptor = descriptors[0] if descriptors else None
        return pickle.loads(data)


class Worker:
    """The supervisor's hold on one process. Nothing here waits for it without a limit.

    Make it on the main thread: the kernel ends a worker when the thread that made it ends.
    """

    def __init__(self, module: str, descriptors: tuple[int, ...] = (), *, stdin: bool = False) -> None:
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        passed = (theirs.fileno(), *descriptors)
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        environment.pop("NOTIFY_SOCKET", None)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, SUPERVISOR_SIGNALS)
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"edgebss.daemon.{module}", *map(str, passed)],
                stdin=None if stdin else subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=passed,
                env=environment,
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            theirs.close()
        ours.setblocking(False)
        self._link = Link(ours)
        self.gone = False
        self.unanswered = 0
        self.started_at = time.monotonic()
        self.heard_at: float | None = None

    def send(self, message: object, descriptor: int | None = None) -> None:
        try:
            self._link.send(message, descriptor)
        except BlockingIOError:
            self.gone = True
        except OSError:
            pass  # Its last words may still be waiting; `receive` will find the end after them.

    def request(self, message: object, descriptor: int | None = None) -> None:
        """Sends what will be answered by Done or Failed."""
        self.unanswered += 1
        self.send(message, descriptor)

    def receive(self, timeout_s: float = 0) -> Any:
        try:
            message = None if self.gone else self._link.receive(timeout_s)
        except EOFError:
            self.gone = True
            return None
        if message is not None:
            self.heard_at = time.monotonic()
            self.unanswered -= isinstance(message, Done | Failed)
        return message

    def wait_for_answers(self, timeout_s: float) -> None:
        """Raises what a Failed tells. A worker that does not answer counts as gone."""
        deadline = time.monotonic() + timeout_s
        while self.unanswered > 0:
            message = self.receive(max(0.0, deadline - time.monotonic()))
            if isinstance(message, Failed):
                raise error_from(message)
            if message is None:
                self.gone = True
                raise EdgebssError("the analysis does not answer")

    def is_silent(self, limit_s: float) -> bool:
        """A worker gets longer for its first word, since a small board takes seconds to import numpy."""
        if self.heard_at is None:
            return time.monotonic() - self.started_at > START_S
        return time.monotonic() - self.heard_at > limit_s

    def kill(self, grace_s: float = 0) -> None:
        """Within `grace_s` it may close its device first, which a JACK server would otherwise wait for."""
        self.gone = True
        self._link.socket.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(grace_s)
        self.process.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):  # A stuck driver can hold even a killed process.
            self.process.wait(1)


def error_from(failed: Failed) -> EdgebssError:
    return (InputError if failed.is_input_error else EdgebssError)(failed.reason)


def failure(error: Exception) -> Failed:
    known = isinstance(error, EdgebssError)
    return Failed(str(error) if known else f"{type(error).__name__}: {error}", isinstance(error, InputError))


def serve(work: Callable[..., None]) -> NoReturn:
    """A worker's `main`: calls `work` with its link and its descriptors."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    own, *descriptors = map(int, sys.argv[1:])
    link = Link(socket.socket(fileno=own))
    gc.freeze()
    try:
        work(link, *descriptors)
    except (EOFError, ConnectionError):
        pass
    except Exception as error:
        with contextlib.suppress(OSError):
            link.send(failure(error))
    os._exit(0)  # Another thread may be stuck in a read.


class Heartbeat:
    """Watches a count that should keep rising."""

    def __init__(self) -> None:
        self.count = 0
        self._moved_at = time.monotonic()

    def still_s(self, count: int) -> float:
        if count != self.count:
            self.count, self._moved_at = count, time.monotonic()
        return time.monotonic() - self._moved_at
