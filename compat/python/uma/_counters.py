"""Measuring what the fabric did for this process."""

import operator
from dataclasses import astuple, dataclass

import numpy as np

from uma import _native, errors
from uma._attachment import attached
from uma._buffers import Tensor, address


@dataclass(frozen=True)
class Counters:
    """Packets and bytes are those of this process's node, headers included. The rest is its own.

    Each only rises, so subtract two readings to measure a piece of work.
    """

    packets_sent: int
    bytes_sent: int
    packets_received: int
    bytes_received: int
    traps: int
    """Instructions that were emulated on remote memory."""
    cache_fills: int
    cache_fill_bytes: int

    def __sub__(self, earlier: "Counters") -> "Counters":
        return Counters(*map(operator.sub, astuple(self), astuple(earlier)))


def counters() -> Counters:
    """A reading, which sends no packet. Call `release` first to have all writes counted."""
    attached()
    return Counters(*_native.counters_query())


def set_name(array: Tensor, name: str) -> None:
    """Names the array's allocation in `uma top`, traces and reports."""
    attached()
    if "\0" in name:
        raise errors.InvalidArgumentError("a name cannot have a null character")
    text = np.frombuffer(name.encode() + b"\0", np.uint8)
    _native.set_name(address(array), address(text))
