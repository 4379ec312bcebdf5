"""The process's attachment to a fabric, which lasts as long as anything needs it."""

import gc
import os
import threading
import weakref
from collections.abc import Callable
from typing import TypeVar

from uma import _native, errors
from uma._daemons import Daemons
from uma._loading import prepare_process
from uma._waiting import Turns, interruptibly

T = TypeVar("T")

# Longer than detaching takes.
_PATIENCE_SECONDS = 60


class _Session:
    """uma_init to uma_finalize, for all of which it has the lock `seat` and keeps the daemons."""

    _pid: int | None = None

    def __init__(self, daemons: Daemons | None, seat: threading.Lock) -> None:
        # Another thread may have dropped the last array, and be in the last session's __del__.
        if not seat.acquire(timeout=_PATIENCE_SECONDS):
            raise errors.TimeoutError("this process is still leaving an earlier fabric")
        if daemons is not None:
            os.environ["UMA_DIR"] = daemons.folder
        try:
            _native.init()
        except BaseException:
            seat.release()
            raise
        finally:
            if daemons is not None:
                os.environ.pop("UMA_DIR", None)
        self._daemons, self._seat, self._pid = daemons, seat, os.getpid()

    # The defaults outlive this module's globals.
    def is_ours(self, getpid: Callable[[], int] = os.getpid) -> bool:
        """False in a forked child, which has no part in it."""
        return self._pid == getpid()

    def __del__(
        self, detach: Callable[[], None] = _native.finalize, failure: type[Exception] = errors.Error
    ) -> None:
        if not self.is_ours():
            return
        try:
            detach()
        except failure:
            pass  # finalize() reports failed writes to whoever asks
        finally:
            self._seat.release()
            self._daemons = None


class Attachment:
    """What every array and every wait refers to.

    It has no __del__ of its own, during which a weak reference would still lead to it.
    """

    def __init__(self, daemons: Daemons | None, seat: threading.Lock) -> None:
        prepare_process()
        self.daemons = daemons
        self.world_turns = Turns()
        self.session = _Session(daemons, seat)


class _State:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.seat = threading.Lock()
        self.current: Attachment | None = None
        self.latest: Callable[[], Attachment | None] = lambda: None


_state = _State()
os.register_at_fork(after_in_child=lambda: _State.__init__(_state))


def _attach() -> Attachment:
    with _state.lock:
        if _state.current is not None:
            return _state.current
        daemons = None if "UMA_DIR" in os.environ else Daemons.newest()
        if _state.latest() is not None:
            gc.collect()
        attachment = _state.latest()
        if attachment is None:
            attachment = Attachment(daemons, _state.seat)
            _state.latest = weakref.ref(attachment)
        elif attachment.daemons is not daemons:
            del attachment  # a notebook keeps the last traceback, and so this frame
            raise errors.InvalidArgumentError(
                "arrays of an earlier fabric are still alive, and a process is on one fabric at a "
                "time; delete them, in a notebook's Out too, and keep copies made with .copy()"
            )
        _state.current = attachment
        return attachment


def attached() -> Attachment:
    """The current attachment, made now if there is none."""
    return _state.current or interruptibly(_attach)


def is_attached() -> bool:
    return _state.current is not None


def keeping_attached(function: Callable[[], T]) -> Callable[[], T]:
    """`function`, with the current attachment lasting until it has been called, once."""
    kept = [attached()]

    def call() -> T:
        try:
            return function()
        finally:
            kept.clear()  # a notebook keeps the last traceback

    return call


def let_go(daemons: Daemons) -> None:
    """From now on, only arrays keep them running."""
    daemons.retire()
    if _state.current is not None and _state.current.daemons is daemons:
        _state.current = None


def init() -> None:
    """Attaches to a fabric now. Otherwise, the first call that needs one does.

    That is the fabric in UMA_DIR, as under `uma run`; else the newest open `Fabric` of this
    process; else the one that `uma up` started.
    """
    attached()


def finalize() -> None:
    """Completes this process's writes, and detaches as soon as its last array is gone."""
    attachment, _state.current = _state.current, None
    if attachment is not None:
        _native.fence_release()
