"""The process's attachment to a fabric, which lasts as long as anything needs it."""

import gc
import os
import threading
import weakref
from collections.abc import Callable

from uma import _native, errors
from uma._daemons import Daemons
from uma._loading import prepare_process
from uma._waiting import interruptibly


class Attachment:
    """uma_init to uma_finalize. Every array and every running call refers to it."""

    _pid: int | None = None

    def __init__(self, daemons: Daemons | None) -> None:
        prepare_process()
        self.daemons = daemons
        self.world_lock = threading.Lock()
        if daemons is not None:
            os.environ["UMA_DIR"] = daemons.folder
        try:
            _native.init()
        finally:
            if daemons is not None:
                del os.environ["UMA_DIR"]
        self._pid = os.getpid()

    # The defaults outlive this module's globals.
    def is_ours(self, getpid: Callable[[], int] = os.getpid) -> bool:
        """False in a forked child, which has no part in it."""
        return self._pid == getpid()

    def __del__(
        self, detach: Callable[[], None] = _native.finalize, failure: type[Exception] = errors.Error
    ) -> None:
        try:
            if self.is_ours():
                detach()
        except failure:
            pass  # finalize() reports failed writes to whoever asks
        finally:
            self.daemons = None


class _State:
    def __init__(self) -> None:
        self.lock = threading.RLock()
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
            attachment = Attachment(daemons)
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
