"""Runs a group's collectives in order, on a thread of its own, and notices one that is overdue."""

import math
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import TypeAlias

from uma.torch._work import Work

Job: TypeAlias = Callable[[], None]

_WATCH_SECONDS = 0.25


class Worker:
    def __init__(self, abort: Callable[[str], None]) -> None:
        """`abort` must make the call in progress return."""
        self.refusal: str | None = None
        """Once set, why all work fails."""
        self._abort = abort
        self._jobs: SimpleQueue[tuple[Work, Job, float] | None] = SimpleQueue()
        self._running = "", math.inf, 0.0
        self._unfinished: list[None] = []  # a count that needs no lock
        self._is_open = True
        self._has_ended = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="uma-collectives", daemon=True)
        self._watcher = threading.Thread(target=self._watch, name="uma-timeouts", daemon=True)
        self._thread.start()
        self._watcher.start()

    def submit(self, work: Work, job: Job, seconds: float) -> None:
        """The job may take that long, from when its turn comes."""
        if not self._is_open:
            return work.finish(self.refusal or "the process group was destroyed")
        self._unfinished.append(None)
        self._jobs.put((work, job, seconds))
        # A future's callback may start a collective and wait for it, as PowerSGD's does.
        if threading.get_ident() == self._thread.ident:
            while not work.is_completed() and self._run_next():
                pass

    def is_idle(self) -> bool:
        return not self._unfinished

    def close(self) -> None:
        """Waits for the jobs that it has."""
        self._is_open = False
        self._jobs.put(None)
        if threading.get_ident() != self._thread.ident:
            self._thread.join()
            self._watcher.join()

    def _run_next(self) -> bool:
        entry = self._jobs.get()
        if entry is None:
            self._jobs.put(None)
            return False
        work, job, seconds = entry
        failure: Exception | str | None = self.refusal
        self._running = work.name, seconds, time.monotonic()
        try:
            if failure is None:
                job()
        except Exception as error:
            failure = self.refusal or error
        self._running = "", math.inf, 0.0
        self._unfinished.pop()
        work.finish(failure)
        return True

    def _serve(self) -> None:
        while self._run_next():
            pass
        self._has_ended.set()

    def _watch(self) -> None:
        while not self._has_ended.wait(_WATCH_SECONDS):
            name, seconds, start = self._running
            if time.monotonic() - start > seconds:
                self._abort(f"{name} timed out after {seconds:g} s, which ended the process group")
