"""Streams and events: copies and Python functions that run in order, on libuma's threads."""

import contextlib
import threading
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any, Self

from uma import _native, errors
from uma._attachment import Attachment, attached
from uma._buffers import address, copy_pair, integer, require_array, target
from uma._waiting import interruptibly

_thread = threading.local()


def _destroy(attachment: Attachment, destroy: Callable[[int], None], handle: int) -> None:
    if attachment.session.is_ours():
        with contextlib.suppress(errors.Error):
            destroy(handle)


class Event:
    """A point in a stream's work. `Stream.record` makes one."""

    def __init__(self, stream: "_Queue") -> None:
        self._handle = _native.event_create()
        weakref.finalize(
            self, _destroy, stream.attachment, _native.event_destroy, self._handle
        ).atexit = False
        self._raised = stream.raised
        _native.event_record(self._handle, stream.handle)

    def query(self) -> bool:
        """Whether the work before it has ended, well or not."""
        return _native.event_is_done(self._handle)

    def synchronize(self) -> None:
        """Waits for the work before it, and raises that work's failure."""
        try:
            interruptibly(lambda: _native.event_synchronize(self._handle))
        except errors.OperatingSystemError:
            if self._raised:
                raise self._raised[0] from None
            raise

    def seconds_since(self, earlier: "Event") -> float:
        """The time between two events that have both happened."""
        return _native.event_elapsed(earlier._handle, self._handle)


class _Queue:
    """libuma's stream, and what its work needs. It outlives a `Stream` that is dropped early."""

    def __init__(self) -> None:
        self.attachment = attached()
        self.handle = _native.stream_create()
        self.raised: list[BaseException] = []
        self._held: deque[tuple[Event, object]] = deque()
        self._lock = threading.RLock()

    def hold(self, objects: object) -> None:
        """Keeps them until the work so far has ended."""
        self._held.append((Event(self), objects))
        self.let_go()

    def let_go(self) -> bool:
        """Drops what finished work needed, and tells whether all has finished."""
        with self._lock:
            while self._held and self._held[0][0].query():
                self._held.popleft()
            return not self._held

    def close(self) -> None:
        # Destroying waits for the stream's functions, and the collector may run in one of them.
        if getattr(_thread, "is_in_kernel", False):
            threading.Thread(target=self.close, name="uma-stream").start()
            return
        _destroy(self.attachment, _native.stream_destroy, self.handle)
        self._held.clear()


class Stream:
    """Work that runs in order while the caller goes on. It keeps its arrays alive.

    The first failure skips the rest, until `synchronize` raises it. A `with` block synchronizes at
    its end.
    """

    def __init__(self) -> None:
        self._queue = _Queue()
        weakref.finalize(self, self._queue.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *rest: object) -> None:
        if kind is None:
            self.synchronize()

    def copy(self, dst: Any, src: Any) -> None:
        """`uma.copy`, in stream order. Both arrays must be contiguous."""
        if hasattr(src, "__dlpack__") and not require_array(src).flags.c_contiguous:
            # It would be gathered now, before earlier work has written it.
            raise errors.InvalidArgumentError("src is not contiguous")
        to, values = copy_pair(dst, src)
        try:
            _native.copy_async(address(to), address(values), to.nbytes, self._queue.handle)
        finally:
            self._queue.hold((to, values))

    def memset(self, dst: Any, byte: int = 0) -> None:
        """Sets every byte of a contiguous array."""
        to, value = target(dst, "dst"), integer(byte, "byte", 8, signed=False)
        try:
            _native.memset_async(address(to), value, to.nbytes, self._queue.handle)
        finally:
            self._queue.hold(to)

    def launch(self, kernel: Callable[..., object], *args: object, blocks: int = 1) -> None:
        """Calls `kernel(block, *args)` for each block, in any order and a few at a time.

        The kernel's start acquires, and its end releases.
        """
        count, raised = integer(blocks, "blocks", 31, signed=False), self._queue.raised

        def run(block: int) -> bool:
            _thread.is_in_kernel = True
            try:
                kernel(block, *args)
            except BaseException as error:
                raised.append(error)
                return False
            return True

        try:
            _native.launch(self._queue.handle, run, count)
        finally:
            self._queue.hold(run)

    def record(self) -> Event:
        """An event for the work so far."""
        return Event(self._queue)

    def wait(self, event: Event) -> None:
        """Later work waits for the event, which may be another stream's."""
        _native.stream_wait_event(self._queue.handle, event._handle)
        self._queue.hold(None)

    def query(self) -> bool:
        """Whether all work has ended, well or not."""
        return self._queue.let_go()

    def synchronize(self) -> None:
        """Waits for all work and raises its failure, after which the stream can be used again."""
        queue = self._queue
        # An interrupted wait goes on, and so must not be the call that takes the failure.
        with contextlib.suppress(errors.Error):
            last = self.record()
            interruptibly(lambda: _native.event_synchronize(last._handle))
        try:
            _native.stream_synchronize(queue.handle)
        except errors.Error:
            if not queue.raised:
                raise
            raised, queue.raised = queue.raised, []
            raise raised[0] from None
        finally:
            queue.let_go()
