"""What is on the fabric."""

from dataclasses import dataclass

from uma import _native
from uma._attachment import attached
from uma._buffers import integer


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
