"""The collectives that only move bytes. Each checks its arguments now, and returns its job."""

import math

import numpy as np
import torch

from uma import _native
from uma._buffers import address
from uma.torch._meeting import Seat
from uma.torch._tensors import fill, overlap, plain, require_dense, require_like
from uma.torch._worker import Job


def require_parts(seat: Seat, parts: list[torch.Tensor], own: torch.Tensor) -> None:
    """There is one for each rank, all have the dtype of `own`, and this rank's has its size."""
    if len(parts) != seat.size:
        raise ValueError(f"uma: the list has {len(parts)} tensors, and the group {seat.size} ranks")
    require_dense([own, *parts])
    for rank, part in enumerate(parts):
        elements = (own if rank == seat.rank else part).numel()
        require_like(part, f"tensor {rank} of the list", own.dtype, elements)


def broadcast(seat: Seat, tensor: torch.Tensor, root: int) -> Job:
    require_dense((tensor,))

    def run() -> None:
        values = plain(tensor)
        _native.broadcast(seat.team, values.data_ptr(), values.data_ptr(), values.nbytes, root)
        if seat.rank != root:
            fill(tensor, values)

    return run


def all_gather_single(seat: Seat, output: torch.Tensor, own: torch.Tensor) -> Job:
    require_dense((output, own))
    require_like(output, "the output", own.dtype, seat.size * own.numel())

    def run() -> None:
        result, values = plain(output), plain(own)
        is_in_place = values.data_ptr() == result.data_ptr() + seat.rank * values.nbytes
        if not is_in_place and overlap(result, values):
            values = values.detach().clone()
        _native.allgather(seat.team, result.data_ptr(), values.data_ptr(), values.nbytes)
        fill(output, result)

    return run


def all_gather(seat: Seat, outputs: list[torch.Tensor], own: torch.Tensor) -> Job:
    """The outputs may differ in size."""
    require_parts(seat, outputs, own)
    if any(output.numel() != own.numel() for output in outputs):
        return all_to_all(seat, outputs, [own] * seat.size)

    def run() -> None:
        joined = own.new_empty((seat.size, own.numel()))
        all_gather_single(seat, joined, own)()
        for output, row in zip(outputs, joined, strict=True):
            fill(output, row)

    return run


def _exchange(
    seat: Seat, result: torch.Tensor, coming: list[int], values: torch.Tensor, going: list[int]
) -> None:
    """An all-to-all between two plain tensors that lie apart, with so many bytes for each rank."""
    sizes = np.array([coming, going], np.uintp)
    offsets = sizes.cumsum(axis=1) - sizes
    into = result.data_ptr(), address(sizes[0]), address(offsets[0])
    _native.alltoallv(seat.team, *into, values.data_ptr(), address(sizes[1]), address(offsets[1]))


def all_to_all(seat: Seat, outputs: list[torch.Tensor], inputs: list[torch.Tensor]) -> Job:
    if len(inputs) != seat.size:
        raise ValueError(f"uma: there are {len(inputs)} inputs, and {seat.size} ranks")
    require_parts(seat, outputs, inputs[seat.rank])
    require_parts(seat, inputs, outputs[seat.rank])

    def run() -> None:
        values = torch.cat([plain(part).detach().reshape(-1) for part in inputs])
        lengths = [part.numel() for part in outputs]
        result = values.new_empty(sum(lengths))
        coming, going = ([part.nbytes for part in parts] for parts in (outputs, inputs))
        _exchange(seat, result, coming, values, going)
        for output, part in zip(outputs, result.split(lengths), strict=True):
            fill(output, part)

    return run


def _split_bytes(seat: Seat, tensor: torch.Tensor, name: str, rows: list[int]) -> list[int]:
    length = len(tensor) if tensor.dim() > 0 else 1
    rows = rows or [length // seat.size] * seat.size
    if len(rows) != seat.size or sum(rows) != length or min(rows) < 0:
        raise ValueError(f"uma: the {name}'s {length} rows are not {rows} for {seat.size} ranks")
    return [count * math.prod(tensor.shape[1:]) * tensor.element_size() for count in rows]


def all_to_all_single(
    seat: Seat, output: torch.Tensor, own: torch.Tensor, rows_in: list[int], rows_out: list[int]
) -> Job:
    require_dense((output, own))
    require_like(output, "the output", own.dtype, output.numel())
    coming = _split_bytes(seat, output, "output", rows_in)
    going = _split_bytes(seat, own, "input", rows_out)

    def run() -> None:
        result, values = plain(output), plain(own)
        if overlap(result, values):
            values = values.detach().clone()
        # A rank cannot know that the others' splits are even too, so there is no shorter way.
        _exchange(seat, result, coming, values, going)
        fill(output, result)

    return run


def _only(seat: Seat, root: int, tensor: torch.Tensor) -> list[torch.Tensor]:
    """Parts for an all-to-all that are empty but for the root's."""
    nothing = tensor.new_empty(0)
    return [tensor if rank == root else nothing for rank in range(seat.size)]


def gather(seat: Seat, outputs: list[torch.Tensor], own: torch.Tensor, root: int) -> Job:
    parts = outputs if seat.rank == root else [own.new_empty(0)] * seat.size
    return all_to_all(seat, parts, _only(seat, root, own))


def scatter(seat: Seat, output: torch.Tensor, inputs: list[torch.Tensor], root: int) -> Job:
    parts = inputs if seat.rank == root else [output.new_empty(0)] * seat.size
    return all_to_all(seat, _only(seat, root, output), parts)
