"""What is on the fabric."""

from dataclasses import dataclass

import numpy as np

from uma import _native
from uma._attachment import attached
from uma._buffers import address, integer


@dataclass(frozen=True)
class Device:
    number: int
    node: int
    index: int
    """Among its node's GPUs."""
    clique: int
    capacity: int
    native: bool
    """This process maps its memory, and sends no packet."""


def device() -> int:
    """The number of this rank's GPU."""
    attached()
    return _native.device()


def devices() -> list[Device]:
    """Every GPU, in the same order in every process."""
    attached()
    return [Device(n, *_native.device_query(n)) for n in range(_native.device_count())]


def can_access_peer(device: int, peer: int) -> bool:
    """Whether the two have a route."""
    attached()
    return bool(_native.can_access_peer(integer(device, "device"), integer(peer, "peer")))


def host_device(node: int | None = None) -> int:
    """The device number of a node's host memory, by default this rank's node's."""
    if node is None:
        node = _native.device_query(device())[0]
    return _native.host_device(integer(node, "node", 16, signed=False))


def pools() -> list[int]:
    """The device numbers of the memory pools that are up and within reach."""
    attached()
    found = np.empty(0, np.intc)
    while (count := _native.pool_list(address(found), len(found))) > len(found):
        found = np.empty(count, np.intc)
    return [int(pool) for pool in found[:count]]


@dataclass(frozen=True)
class Usage:
    """In bytes."""

    capacity: int
    used: int
    quota: int
    """The most that one channel may hold; 0 if there is no limit."""
    available: int
    """To this process's channel."""


def usage(device: int) -> Usage:
    """How full a GPU, a node's host memory or a pool is."""
    attached()
    return Usage(*_native.memory_query(integer(device, "device")))
