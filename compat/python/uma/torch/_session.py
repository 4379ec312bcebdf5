"""A process group's hold on the fabric, from its first meeting to its end."""

import atexit
import contextlib
import os
import sys
import threading
from datetime import timedelta

import torch.distributed as dist

from uma import _native, errors
from uma._attachment import attached
from uma.torch._callbacks import Callbacks
from uma.torch._meeting import meet
from uma.torch._messages import Messages
from uma.torch._worker import Worker

_open: "list[Session]" = []
os.register_at_fork(after_in_child=_open.clear)


class Session:
    def __init__(self, store: dist.Store, rank: int, size: int, timeout: timedelta) -> None:
        self.seat = meet(store, rank, size, timeout)
        self._attachment = attached()
        try:
            self.messages = Messages(self.seat, self.abort)
        except BaseException:
            _native.team_destroy(self.seat.team)
            raise
        self.worker = Worker(self.abort)
        self.callbacks = Callbacks()
        self._aborting = threading.Lock()
        self._closing = threading.Lock()
        _open.append(self)

    def abort(self, why: BaseException | str) -> None:
        """Fails all work, here and at the other ranks. Any thread may call it."""
        with self._aborting:
            if self.worker.refusal is None:
                self.worker.refusal = why
                self.messages.refuse(why)
                with contextlib.suppress(errors.Error):
                    _native.team_abort(self.seat.team)

    def close(self) -> None:
        """Finishes the collectives that were started, unless the program is failing."""
        # A second caller waits for the first, unless it is a callback, for which the first waits.
        if self in _open and self._closing.acquire(blocking=not self.callbacks.is_caller()):
            try:
                if self in _open:
                    self._end()
            finally:
                self._closing.release()

    def _end(self) -> None:
        why = "the process group was destroyed"
        is_failing = sys.exc_info()[0] is not None or hasattr(sys, "last_value")
        if is_failing and not self.worker.is_idle():
            self.abort(why)
        self.worker.close()
        self.messages.refuse(why)
        self.messages.join()
        self.callbacks.close()
        with self._aborting:
            self.worker.refusal = self.worker.refusal or why  # no abort may follow
        with contextlib.suppress(errors.Error):
            _native.team_destroy(self.seat.team)
        _open.remove(self)
        del self._attachment


@atexit.register
def _close_all() -> None:
    """A thread that is in PyTorch when the interpreter ends would abort the process."""
    for session in _open[::-1]:
        session.close()
