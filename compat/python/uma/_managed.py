"""Steering and watching managed memory. An array stands for every block that it spans."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from uma import _native
from uma._attachment import attached
from uma._buffers import Array, Tensor, address, choice, integer, require_array

Advice: TypeAlias = Literal["read_mostly", "preferred_location", "accessed_by"]

# The number after each takes it back.
_ADVICE = {"read_mostly": 1, "preferred_location": 3, "accessed_by": 5}
_TIERS = ("none", "hbm", "host", "pool", "spill", "lost")


def _span(array: Array) -> tuple[int, int]:
    """The lowest address of an array that is not empty, and the bytes up to its highest."""
    steps = zip(array.shape, array.strides, strict=True)
    reaches = [(length - 1) * stride for length, stride in steps]
    lowest = address(array) + sum(reach for reach in reaches if reach < 0)
    return lowest, sum(map(abs, reaches)) + array.itemsize


def _device(device: int | None) -> int:
    attached()
    return _native.device() if device is None else integer(device, "device")


def advise(
    array: Tensor, advice: Advice, device: int | None = None, *, unset: bool = False
) -> None:
    """As cuMemAdvise, for every process. The device is this rank's own unless one is given."""
    arguments = choice(_ADVICE, advice, "advice") + bool(unset), _device(device)
    if (array := require_array(array)).size:
        _native.advise(*_span(array), *arguments)


def prefetch(array: Tensor, device: int | None = None) -> None:
    """Moves the array to a GPU, host memory or a pool: by default to this rank's GPU."""
    destination = _device(device)
    if (array := require_array(array)).size:
        _native.prefetch(*_span(array), destination)


@dataclass(frozen=True)
class Residence:
    """The copy of a block that is nearest to this rank."""

    tier: str
    """One of none (before the first touch), hbm, host, pool, spill and lost."""
    device: int | None
    node: int | None
    copies: int
    pinned: bool
    """It was thrashing, and others now access it remotely for a while."""


def residence(array: Tensor) -> Residence:
    """Where the block of the array's first element lives now. Asking does not move it."""
    attached()
    tier, device, node, copies, pinned = _native.page_query(address(array))
    return Residence(
        _TIERS[tier], device if device >= 0 else None, node if node >= 0 else None, copies, pinned
    )


def drain_pool(pool: int) -> None:
    """Moves all managed memory off a pool, and keeps it off until `resume_pool`."""
    attached()
    _native.pool_drain(integer(pool, "pool"))


def resume_pool(pool: int) -> None:
    """Opens a drained pool to managed memory again."""
    attached()
    _native.pool_resume(integer(pool, "pool"))
