"""Runs a group's collectives in order, on a thread of its own, and notices one that is overdue."""

import math
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import TypeAlias

from uma import errors
from uma.torch._work import Work

Job: TypeAlias = Callable[[], None]
Abort: TypeAlias = Callable[[BaseException | str], None]

_WATCH_SECONDS = 0.25
# Every rank gets these. After any other error, the others may still wait in that collective, and
# would take this rank's next one for it.
_SHARED_ERRORS = (errors.MismatchError, errors.RankLostError, errors.NodeLostError)


class Worker:
    def __init__(self, abort: Abort) -> None:
        """`abort` must make the call in progress return."""
        self.refusal: BaseException | str | None = None
        """Once set, why all work fails."""
        self._abort = abort
        self._jobs: SimpleQueue[tuple[Work, Job, float] | None] = SimpleQueue()
        self._running = "", math.inf, 0.0
        self._unfinished: list[None] = []  # a count that needs no lock
        self._is_open = True
        self._admitting = threading.RLock()
        self._has_ended = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="uma-collectives", daemon=True)
        self._watcher = threading.Thread(target=self._watch, name="uma-timeouts", daemon=True)
        self._thread.start()
        self._watcher.start()

    def submit(self, work: Work, job: Job, seconds: float) -> None:
        """The job may take that long, from when its turn comes."""
        with self._admitting:
            if not self._is_open:
                return work.finish(self.refusal or "the process group was destroyed")
            self._unfinished.append(None)
            self._jobs.put((work, job, seconds))

    def is_idle(self) -> bool:
        return not self._unfinished

    def close(self) -> None:
        """Waits for the jobs that it has."""
        with self._admitting:
            self._is_open = False
            self._jobs.put(None)
        self._thread.join()
        self._watcher.join()

    def _run(self, work: Work, job: Job, seconds: float) -> None:
        failure = self.refusal
        self._running = work.name, seconds, time.monotonic()
        try:
            if failure is None:
                job()
        except Exception as error:
            failure = self.refusal or error
            if not isinstance(error, _SHARED_ERRORS):
                self._abort(f"an earlier {work.name} ended the process group: {error}")
        self._running = "", math.inf, 0.0
        self._unfinished.pop()
        work.finish(failure)

    def _serve(self) -> None:
        while (entry := self._jobs.get()) is not None:
            self._run(*entry)
            del entry  # it holds tensors
        self._has_ended.set()

    def _watch(self) -> None:
        while not self._has_ended.wait(_WATCH_SECONDS):
            name, seconds, start = self._running
            if time.monotonic() - start > seconds:
                self._abort(f"{name} timed out after {seconds:g} s, which ended the process group")
