"""The fabric memory through which the ranks of a group send each other notices and data.

Each rank has a doorbell, a ring of notices from each rank, and a few bays in which data lands. Only
one thread may use a mailbox, but any may `ring` it.
"""

import contextlib
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from uma import _native, errors
from uma._arrays import alloc, export, import_
from uma._buffers import Array, address
from uma.torch._meeting import Seat
from uma.torch._presence import Presence, find_absence

Notice: TypeAlias = tuple[int, int, int, int]

BAYS = 4
BAY_BYTES = 512 << 10
_RING = 32
_SET, _ADD = 0, 1
_NOT_EQUAL = 1


class Mailbox:
    def __init__(self, seat: Seat) -> None:
        """A collective."""
        self._seat = seat
        self._layout = np.dtype(
            [
                ("bays", "u1", (BAYS, BAY_BYTES)),
                ("doorbell", "u8", (1,)),
                ("written", "u8", (seat.size,)),
                ("read", "u8", (seat.size,)),
                ("rings", "i8", (seat.size, _RING, 4)),
            ]
        )
        self._own = alloc((), self._layout, mode="direct")
        _native.set_name(address(self._own), address(np.frombuffer(b"torch mailbox\0", "u1")))
        self._doorbell = address(self._own["doorbell"])
        self._presence = Presence()
        keys = np.frombuffer(export(self._own).key + self._presence.key, "u1")
        self._keys = np.empty((seat.size, 2, len(keys) // 2), "u1")
        _native.allgather(seat.team, address(self._keys), address(keys), len(keys))
        self._peers = {seat.rank: self._own}
        self._sent = [0] * seat.size
        self._allowed = [_RING] * seat.size

    def _of(self, peer: int) -> Array:
        if peer not in self._peers:
            memory = import_(self._keys[peer, 0].tobytes())
            self._peers[peer] = np.ndarray((), self._layout, memory)
        return self._peers[peer]

    def leave(self) -> None:
        """Gives up all memory, so that the others find this rank absent. Nothing may follow."""
        del self._presence, self._own
        self._peers.clear()

    def find_absence(self, peer: int) -> errors.Error | None:
        return find_absence(peer, self._keys[peer, 1].tobytes())

    def ring(self) -> None:
        with contextlib.suppress(errors.Error):  # then the thread that waits gets one too
            _native.u64.fetch_add(self._doorbell, 1)

    def rings(self) -> int:
        """How often it has been rung."""
        return _native.u64.load_acquire(self._doorbell)

    def wait(self, rings: int, seconds: float) -> None:
        with contextlib.suppress(errors.TimeoutError):
            _native.u64.wait(self._doorbell, _NOT_EQUAL, rings, int(seconds * 1e9))

    def has_room(self, peer: int) -> bool:
        if self._sent[peer] == self._allowed[peer]:
            read = address(self._of(peer)["read"][self._seat.rank :])
            self._allowed[peer] = _native.u64.load_acquire(read) + _RING
        return self._sent[peer] < self._allowed[peer]

    def deliver(self, peer: int, bay: int, source: int, size: int) -> None:
        _native.copy(address(self._of(peer)["bays"][bay]), source, size)

    def collect(self, bay: int, destination: int, size: int) -> None:
        _native.copy(destination, address(self._own["bays"][bay]), size)

    def post(self, peer: int, notice: Notice) -> None:
        """It needs room, and has arrived on return."""
        box, rank, words = self._of(peer), self._seat.rank, np.array(notice, "i8")
        slot = address(box["rings"][rank, self._sent[peer] % _RING])
        self._sent[peer] += 1
        written = address(box["written"][rank:])
        _native.put_signal(slot, address(words), words.nbytes, written, self._sent[peer], _SET)
        _native.fence()
        _native.put_signal(slot, address(words), 0, address(box["doorbell"]), 1, _ADD)
        _native.quiet()

    def notices(self) -> Iterator[tuple[int, Notice]]:
        """Those that are new, each with its sender, whose order they keep."""
        written, read = self._own["written"], self._own["read"]
        for peer in np.flatnonzero(written != read).tolist():
            first, end = int(read[peer]), _native.u64.load_acquire(address(written[peer:]))
            fresh = self._own["rings"][peer, np.arange(first, end) % _RING].tolist()
            _native.u64.swap(address(read[peer:]), end)
            yield from ((peer, tuple(notice)) for notice in fresh)
