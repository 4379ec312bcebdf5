"""Keeps Ctrl-C working while a call waits for other ranks.

Python runs signal handlers on the main thread and between bytecodes, and a collective cannot be
withdrawn. So the main thread hands such calls to a helper, and waits where it can be interrupted.
An interrupted call goes on, with its buffers alive, and the rank stays in step with its team.
"""

import os
import threading
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

T = TypeVar("T")

# A signal that another thread takes does not wake this one.
POLL_SECONDS = 0.1


class _Call(Generic[T]):
    result: T

    def __init__(self, function: Callable[[], T]) -> None:
        self.function: Callable[[], T] | None = function
        self.failure: list[BaseException] = []
        self.pending = threading.Lock()
        self.pending.acquire()

    def run(self) -> None:
        try:
            if self.function is not None:
                self.result = self.function()
        except BaseException as error:
            self.failure.append(error)
        self.function = None

    def wait(self) -> T:
        while not self.pending.acquire(timeout=POLL_SECONDS):
            pass
        return self.outcome()

    def outcome(self) -> T:
        if self.failure:
            raise self.failure.pop()
        return self.result


def _serve(calls: "SimpleQueue[_Call[object] | None]") -> None:
    while (call := calls.get()) is not None:
        call.run()
        # The caller must get the last references, so that its arrays die when it drops them.
        finished, call = call.pending, None
        finished.release()


_idle_helpers: "list[SimpleQueue[_Call[object] | None]]" = []
os.register_at_fork(after_in_child=_idle_helpers.clear)


def interruptibly(function: Callable[[], T]) -> T:
    """Returns `function()`, or raises what a signal handler raises meanwhile."""
    if threading.current_thread() is not threading.main_thread():
        return function()
    if _idle_helpers:
        helper = _idle_helpers.pop()
    else:
        helper = SimpleQueue()
        try:
            threading.Thread(target=_serve, args=(helper,), name="uma-waits", daemon=True).start()
        except RuntimeError:  # the interpreter is shutting down
            return function()
    call = _Call(function)
    try:
        helper.put(call)  # type: ignore[arg-type]
        return call.wait()
    finally:
        if call.function is None:
            _idle_helpers.append(helper)
        else:
            helper.put(None)


class Turns:
    """Runs calls one at a time, in the order in which they were made, interrupted ones included."""

    def __init__(self) -> None:
        self._queue: deque[_Call[Any]] = deque()
        self._running = threading.Lock()

    def _run_up_to(self, call: _Call[T]) -> None:
        # Threads get a lock in any order, so the one that has it runs the earlier calls too.
        with self._running:
            while call.function is not None:
                self._queue.popleft().run()

    def take(self, function: Callable[[], T]) -> T:
        """Returns `function()` as `interruptibly` does, after all earlier calls."""
        self._queue.append(call := _Call(function))
        interruptibly(lambda: self._run_up_to(call))
        return call.outcome()

    def take_without_waiting(self, function: Callable[[], None]) -> None:
        """The same, unless earlier calls are unfinished: then it follows them in the background."""
        if not self._queue and not self._running.locked():
            return self.take(function)
        self._queue.append(call := _Call(function))
        threading.Thread(target=self._run_up_to, args=[call], name="uma-waits", daemon=True).start()
