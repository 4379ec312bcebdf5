"""The handle of an operation that another thread carries out."""

import math
import threading
import time
from collections.abc import Callable
from datetime import timedelta

import torch
import torch.distributed as dist

from uma._waiting import POLL_SECONDS
from uma.torch._callbacks import Callbacks

# Orders the end of any work with the making of its future.
_futures = threading.Lock()


def backend_error(what: str, cause: BaseException | str) -> Exception:
    """A RuntimeError, which is what PyTorch's users catch. UMA's own error is its cause."""
    error: Exception = dist.DistBackendError(f"uma: {what} failed: {cause}")
    if isinstance(cause, BaseException):
        error.__cause__ = cause
    return error


class Work(dist.Work):
    source = -1
    """The rank that a receive's message came from."""
    patience = math.inf
    """The seconds of `wait` after which it calls `give_up`, which must end the work."""
    give_up: Callable[[], None]

    _is_done = False
    _failure: Exception | None = None
    _gate: torch.futures.Future | None = None

    def __init__(self, name: str, tensors: list[torch.Tensor], callbacks: Callbacks) -> None:
        super().__init__()
        self.name = name
        self._callbacks = callbacks
        self._tensors = tensors
        self._pending = threading.Lock()
        self._pending.acquire()

    def finish(self, cause: BaseException | str | None = None) -> None:
        """Ends it, once."""
        if cause is not None:
            self._failure = backend_error(self.name, cause)
        with _futures:
            self._is_done = True
        self._pending.release()
        if self._gate is not None:
            self._callbacks.complete(self._gate)

    def join(self) -> None:
        """Waits for its end, good or bad."""
        with self._pending:
            pass

    def wait(self, timeout: timedelta | None = None) -> bool:
        """A `timeout` ends only this wait. Zero is none, as in PyTorch."""
        start, limit = time.monotonic(), timeout.total_seconds() if timeout else math.inf
        while not self._is_done:
            waited = time.monotonic() - start
            if waited >= limit:
                raise dist.DistBackendError(f"uma: the wait for {self.name} timed out: {timeout}")
            if waited >= self.patience:
                self.give_up()
            if self._pending.acquire(timeout=min(POLL_SECONDS, limit - waited)):
                self._pending.release()
        self.result()
        return True

    def result(self) -> list[torch.Tensor]:
        if self._failure is not None:
            raise self._failure
        return self._tensors

    def get_future(self) -> torch.futures.Future:
        gate = torch.futures.Future()
        with _futures:
            if self._gate is None and not self._is_done:
                self._gate = gate
        if self._gate is None:
            gate.set_result(None)
        # C++, and so DDP, would take set_exception's error for a value. It knows a callback's.
        return (self._gate or gate).then(lambda _: self.result())

    def is_completed(self) -> bool:
        return self._is_done

    def is_success(self) -> bool:
        return self._failure is None

    def exception(self) -> Exception | None:
        return self._failure

    def source_rank(self) -> int:
        return self.source

    _source_rank = source_rank


class Batch(dist.Work):
    """The operations of a coalescing block, as one."""

    def __init__(self, works: list[Work]) -> None:
        super().__init__()
        self._works = works

    def wait(self, timeout: timedelta | None = None) -> bool:
        return all(work.wait(timeout) for work in self._works)

    def is_completed(self) -> bool:
        return all(work.is_completed() for work in self._works)

    def get_future(self) -> torch.futures.Future:
        futures = torch.futures.collect_all([work.get_future() for work in self._works])
        return futures.then(lambda _: [each for work in self._works for each in work.result()])
