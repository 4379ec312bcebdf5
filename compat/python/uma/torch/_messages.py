"""Sends and receives, matched by rank and tag, and carried by a thread of their own.

A sender offers its message. Once a receive matches, the receiver grants a bay for each piece in
turn, and the sender fills it. So no message is buffered, whatever its size.
"""

import threading
import time
from collections import defaultdict, deque
from dataclasses import dataclass
from itertools import count

import torch

from uma import _native, errors
from uma.torch._mailbox import BAY_BYTES, BAYS, Mailbox, Notice
from uma.torch._meeting import Seat
from uma.torch._tensors import fill, plain
from uma.torch._work import Work
from uma.torch._worker import Abort

ANY_RANK = -1

# The first word of a notice, and the rest.
_OFFER = 0  # the send's number, its tag, its bytes
_GRANT = 1  # the send's number, a bay, the piece's offset
_FILLED = 2  # the same
_REFUSAL = 3  # the send's number, the receive's bytes

_CHECK_SECONDS = 0.25
_RETRY_SECONDS = 0.002
# A killed sender's last piece may still be on its way. This is twice the default peer timeout.
_REST_SECONDS = 10


@dataclass(eq=False)
class _Transfer:
    work: Work
    tensor: torch.Tensor
    values: torch.Tensor
    """The tensor's, in plain memory."""
    peer: int
    tag: int
    is_send: bool
    number: int = 0
    """The sender's for it."""
    size: int = 0
    granted: int = 0
    moved: int = 0

    def piece(self, offset: int) -> tuple[int, int]:
        return self.values.data_ptr() + offset, min(BAY_BYTES, self.size - offset)


class Messages:
    def __init__(self, seat: Seat, abort: Abort) -> None:
        """A collective. `abort` must `refuse`, and tell the other ranks."""
        self._seat = seat
        self._abort = abort
        self._mailbox = Mailbox(seat)
        self._changed = threading.Condition()
        self._new: list[_Transfer] = []
        self._refusal: BaseException | str | None = None
        self._thread: threading.Thread | None = None

        # Only that thread uses the rest.
        self._numbers = count()
        self._open: set[_Transfer] = set()
        self._sends: dict[int, _Transfer] = {}
        self._offers: list[tuple[int, Notice]] = []
        self._unmatched: list[_Transfer] = []
        self._wanting_bays: deque[_Transfer] = deque()
        self._bays: list[_Transfer | None] = [None] * BAYS
        self._usable_from = [0.0] * BAYS
        self._outbox: defaultdict[int, deque[Notice]] = defaultdict(deque)

    def start(self, work: Work, tensor: torch.Tensor, peer: int, tag: int, is_send: bool) -> None:
        transfer = _Transfer(work, tensor, plain(tensor), peer, tag, is_send)
        with self._changed:
            if self._refusal is not None:
                return work.finish(self._refusal)
            if self._thread is None:
                self._thread = threading.Thread(target=self._serve, name="uma-sends", daemon=True)
                self._thread.start()
            self._new.append(transfer)
            self._mailbox.ring()
            self._changed.notify()

    def refuse(self, why: BaseException | str) -> None:
        """Fails all transfers, now and later."""
        with self._changed:
            if self._refusal is not None:
                return
            self._refusal = why
            if self._thread is None:
                return self._mailbox.leave()
            self._mailbox.ring()
            self._changed.notify()

    def join(self) -> None:
        """After `refuse`."""
        if self._thread is not None:
            self._thread.join()

    def find_absence(self, peer: int) -> errors.Error | None:
        """Why that rank takes no more messages, if so."""
        return self._mailbox.find_absence(peer)

    def _serve(self) -> None:
        try:
            self._carry()
        except Exception as error:
            self._abort(error)
        self._mailbox.leave()
        for transfer in [*self._open, *self._new]:
            transfer.work.finish(self._refusal)

    def _carry(self) -> None:
        checked = time.monotonic()
        while True:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._new or self._open or self._outbox or self._refusal
                )
                if self._refusal is not None:
                    return
                rings = self._mailbox.rings()
                new, self._new = deque(self._new), []
            self._open.update(new)
            while new:
                self._admit(new.popleft())
            self._read()
            if time.monotonic() - checked > _CHECK_SECONDS:
                self._check_peers()
                checked = time.monotonic()
            self._grant()
            for peer in list(self._outbox):
                self._write(peer)
            if self._open or self._outbox:
                self._mailbox.wait(rings, _RETRY_SECONDS if self._outbox else _CHECK_SECONDS)

    def _finish(self, transfer: _Transfer, cause: BaseException | str | None = None) -> None:
        self._open.remove(transfer)
        if transfer.is_send:
            del self._sends[transfer.number]
        transfer.work.finish(cause)

    def _admit(self, transfer: _Transfer) -> None:
        if transfer.is_send:
            transfer.number, transfer.size = next(self._numbers), transfer.values.nbytes
            self._sends[transfer.number] = transfer
            self._outbox[transfer.peer].append(
                (_OFFER, transfer.number, transfer.tag, transfer.size)
            )
            return
        for index, (peer, offer) in enumerate(self._offers):
            if self._match(transfer, peer, offer):
                del self._offers[index]
                return
        self._unmatched.append(transfer)

    def _match(self, receive: _Transfer, peer: int, offer: Notice) -> bool:
        _, number, tag, size = offer
        if receive.tag != tag or receive.peer not in (peer, ANY_RANK):
            return False
        receive.peer, receive.number, receive.size = peer, number, size
        receive.work.source = peer
        if size <= (room := receive.values.nbytes):
            self._wanting_bays.append(receive)
        else:
            self._outbox[peer].append((_REFUSAL, number, room, 0))
            self._finish(receive, f"rank {peer} sends {size} bytes, and the tensor has {room}")
        return True

    def _read(self) -> None:
        for peer, notice in self._mailbox.notices():
            kind, number, detail, offset = notice
            if kind == _OFFER:
                self._take_offer(peer, notice)
            elif kind == _FILLED:
                self._empty_bay(peer, detail, offset)
            elif (send := self._sends.get(number)) is None:
                continue  # it has failed
            elif kind == _GRANT:
                self._outbox[peer].append((_FILLED, number, detail, offset))
            else:
                self._finish(send, f"it has {send.size} bytes, and rank {peer}'s tensor {detail}")

    def _take_offer(self, peer: int, offer: Notice) -> None:
        for receive in self._unmatched:
            if self._match(receive, peer, offer):
                return self._unmatched.remove(receive)
        self._offers.append((peer, offer))

    def _grant(self) -> None:
        for bay in range(BAYS):
            if not self._wanting_bays:
                return
            if self._bays[bay] is not None or time.monotonic() < self._usable_from[bay]:
                continue
            receive = self._wanting_bays[0]
            self._bays[bay] = receive
            self._outbox[receive.peer].append((_GRANT, receive.number, bay, receive.granted))
            receive.granted += BAY_BYTES
            if receive.granted >= receive.size:
                self._wanting_bays.popleft()

    def _empty_bay(self, peer: int, bay: int, offset: int) -> None:
        receive = self._bays[bay]
        if receive is None or receive.peer != peer:
            return  # it has failed
        self._bays[bay] = None
        self._mailbox.collect(bay, *receive.piece(offset))
        receive.moved += BAY_BYTES
        if receive.moved < receive.size:
            return
        try:
            fill(receive.tensor, receive.values)
        except RuntimeError as error:
            return self._finish(receive, error)
        self._finish(receive)

    def _write(self, peer: int) -> None:
        waiting = self._outbox[peer]
        try:
            while waiting and self._mailbox.has_room(peer):
                kind, number, bay, offset = notice = waiting.popleft()
                if kind != _FILLED:
                    self._mailbox.post(peer, notice)
                    continue
                send = self._sends[number]
                self._mailbox.deliver(peer, bay, *send.piece(offset))
                self._mailbox.post(peer, notice)
                send.moved += BAY_BYTES
                if send.moved >= send.size:
                    self._finish(send)
        except (errors.StaleHandleError, errors.NodeLostError):
            if (why := self._mailbox.find_absence(peer)) is None:
                raise  # the tensor's own memory is gone, and the peer would wait for it
            return self._lose(peer, why)
        if not waiting:
            del self._outbox[peer]

    def _check_peers(self) -> None:
        """A rank may leave while others still talk, so only the transfers that need it fail."""
        try:
            return _native.team_check(self._seat.team)
        except errors.Error:
            needed = {transfer.peer for transfer in self._open} | set(self._outbox)
        others = set(range(self._seat.size)) - {self._seat.rank}
        asked = others if ANY_RANK in needed else needed & others
        absent = {peer: why for peer in asked if (why := self._mailbox.find_absence(peer))}
        for peer, why in absent.items():
            self._lose(peer, why)
        hopeless = [why for why in absent.values() if isinstance(why, errors.NodeLostError)]
        if hopeless or (absent and len(absent) == len(others)):
            self._lose(ANY_RANK, [*hopeless, *absent.values()][0])

    def _lose(self, peer: int, why: errors.Error) -> None:
        self._read()  # it may have finished a send just before it went
        self._outbox.pop(peer, None)
        self._offers = [offer for offer in self._offers if offer[0] != peer]
        self._unmatched = [receive for receive in self._unmatched if receive.peer != peer]
        self._wanting_bays = deque(each for each in self._wanting_bays if each.peer != peer)
        for bay, receive in enumerate(self._bays):
            if receive is not None and receive.peer == peer:
                self._bays[bay], self._usable_from[bay] = None, time.monotonic() + _REST_SECONDS
        for transfer in [transfer for transfer in self._open if transfer.peer == peer]:
            self._finish(transfer, why)
        # What was just read, or is free now, needs another pass.
        self._mailbox.ring()
