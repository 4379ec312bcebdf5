"""Makes a team of a process group's ranks, which meet in PyTorch's store."""

import ctypes
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from itertools import count
from typing import NamedTuple

import torch.distributed as dist

from uma import _native
from uma._attachment import attached, finalize, is_attached

_POLL_SECONDS = 0.005


class Seat(NamedTuple):
    """This rank in libuma's team."""

    team: int
    rank: int
    size: int


def _name_meeting(store: dist.Store, rank: int, size: int, timeout: timedelta) -> str:
    """Agrees on a new name. The store may still have the keys of a job before a restart."""
    own = secrets.token_hex(8)
    if rank != 0:
        store.set(f"caller/{rank}", own)
        store.wait([f"answer/{own}"], timeout)
        name: str = store.get(f"answer/{own}").decode()
        store.set(f"{name}/here/{rank}", "")
        return name
    deadline = time.monotonic() + timeout.total_seconds()
    missing = list(range(1, size))
    while missing := [peer for peer in missing if not store.check([f"{own}/here/{peer}"])]:
        if time.monotonic() > deadline:
            raise dist.DistStoreError(f"uma: after {timeout}, ranks {missing} have not joined")
        for peer in missing:
            if store.check([f"caller/{peer}"]):
                store.set(f"answer/{store.get(f'caller/{peer}').decode()}", own)
        time.sleep(_POLL_SECONDS)
    return own


@contextmanager
def _variables(**values: object) -> Iterator[None]:
    added = {name: str(value) for name, value in values.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


def _attach(name: str, rank: int, size: int) -> None:
    """With no launcher, as under torch.multiprocessing, all ranks would be on the first GPU."""
    if is_attached():
        return
    attached()
    if size == 1 or _native.team_size(0) > 1 or "UMA_RANK" in os.environ:
        return
    finalize()
    place = dist.get_rank() if dist.is_initialized() else rank
    with _variables(UMA_JOB=f"torch/{name}", UMA_RANK=rank, UMA_SIZE=size, UMA_LOCAL_RANK=place):
        attached()


def meet(store: dist.Store, rank: int, size: int, timeout: timedelta) -> Seat:
    """Attaches to the fabric if need be, and forms the team."""
    name = _name_meeting(store, rank, size, timeout)
    _attach(name, rank, size)
    steps = count()
    raised: list[BaseException] = []

    def exchange(everyones: int, own: bytes) -> bool:
        step = next(steps)
        keys = [f"{name}/{step}/{peer}" for peer in range(size)]
        try:
            store.set(keys[rank], own)
            store.wait(keys, timeout)
            blocks = b"".join(store.multi_get(keys))
            if len(blocks) != size * len(own):
                raise dist.DistBackendError("uma: the ranks run different releases of UMA")
        except BaseException as error:
            raised.append(error)
            return False
        ctypes.memmove(everyones, blocks, len(blocks))
        return True

    try:
        return Seat(_native.team_create(rank, size, exchange), rank, size)
    finally:
        if raised:
            raise raised.pop() from None
