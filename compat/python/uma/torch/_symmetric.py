"""Tensors in fabric memory, and every rank's as a tensor, as in PyTorch's symmetric memory."""

import contextlib
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
import torch.distributed as dist

import uma
from uma import errors
from uma._arrays import Mode
from uma._buffers import Array, address, require_array
from uma.torch._group import ProcessGroup
from uma.torch._presence import Presence, find_absence
from uma.torch._work import backend_error

CHANNELS = 64
_CHECK_SECONDS = 1


def as_tensor(array: Array) -> torch.Tensor:
    """A tensor on an array's memory, which it keeps. It takes bfloat16 and fp8 too."""
    array = require_array(array)
    if array.dtype.name.startswith(("bfloat", "float8")):
        bits = torch.from_numpy(array.view(f"i{array.itemsize}"))
        return bits.view(getattr(torch, array.dtype.name))
    return torch.from_numpy(array)


def empty(
    *size: Any, dtype: torch.dtype | None = None, device: int | None = None, mode: Mode = "cached"
) -> torch.Tensor:
    """A tensor of zeros on a device of the fabric, by default this rank's GPU."""
    shape = torch.Size(size[0] if len(size) == 1 and isinstance(size[0], Sequence) else size)
    dtype = dtype or torch.get_default_dtype()
    memory = uma.alloc((*shape, dtype.itemsize), "u1", device=device, mode=mode)
    return _view(memory.reshape(-1), shape, dtype, 0)


def _view(memory: Array, sizes: Sequence[int], dtype: torch.dtype, offset: int) -> torch.Tensor:
    first, count = offset * dtype.itemsize, math.prod(sizes) * dtype.itemsize
    if first < 0 or first + count > len(memory):
        raise errors.OutOfBoundsError(
            f"{list(sizes)} of {dtype} from element {offset} on do not fit {len(memory)} bytes"
        )
    storage = torch.from_numpy(memory[first : first + count]).untyped_storage()
    return torch.empty(0, dtype=dtype).set_(storage, 0, tuple(sizes))


def _together(group: dist.ProcessGroup, step: Callable[[], object]) -> list[Any]:
    """Every rank's result of the step. It fails at all ranks if it does at one."""
    try:
        own = step()
    except Exception as error:
        own = error
    everyones: list[Any] = [None] * group.size()
    dist.all_gather_object(everyones, own, group)
    for rank, outcome in enumerate(everyones):
        if isinstance(outcome, Exception):
            outcome.add_note(f"Raised on rank {rank} of the group.")
            raise outcome
    return everyones


class SymmetricMemory:
    """One tensor of each rank of a group. The barrier and the signals release and acquire."""

    def __init__(self, tensor: torch.Tensor, group: dist.ProcessGroup) -> None:
        """A collective, which `rendezvous` makes."""
        self._group = group
        self.rank: int = group.rank()
        self.world_size: int = group.size()
        self._awaited: Counter[tuple[int, int]] = Counter()

        def export() -> tuple[uma.Handle, uma.Handle, bytes]:
            if not tensor.is_contiguous() or tensor.numel() == 0:
                raise errors.InvalidArgumentError("the tensor is empty, or not contiguous")
            self._presence = Presence()
            self._pads = [uma.alloc((CHANNELS, self.world_size), np.uint64, mode="direct")]
            memory = tensor.detach().view(-1).view(torch.uint8)
            return uma.export(memory), uma.export(self._pads[0]), self._presence.key

        buffers, pads, self._keys = zip(*_together(group, export), strict=True)

        def import_all() -> None:
            self._buffers = [uma.import_(handle) for handle in buffers]
            self._pads = [uma.import_(handle) for handle in pads]

        # Nobody drops its own before all have their references.
        _together(group, import_all)

    def _peer(self, rank: int, channel: int = 0) -> int:
        if not 0 <= rank < self.world_size:
            raise errors.InvalidArgumentError(f"there is no rank {rank} of {self.world_size}")
        if not 0 <= channel < CHANNELS:
            raise errors.InvalidArgumentError(f"there is no channel {channel} of {CHANNELS}")
        return rank

    @property
    def buffer_size(self) -> int:
        return len(self._buffers[self.rank])

    @property
    def buffer_ptrs(self) -> list[int]:
        return [address(buffer) for buffer in self._buffers]

    def get_buffer(
        self, rank: int, sizes: Sequence[int], dtype: torch.dtype, storage_offset: int = 0
    ) -> torch.Tensor:
        """That rank's memory as a tensor, which keeps it."""
        return _view(self._buffers[self._peer(rank)], sizes, dtype, storage_offset)

    get_remote_tensor = get_buffer

    def barrier(self, channel: int = 0, timeout_ms: int = 0) -> None:
        """What any rank wrote before it, all see after. It takes its turn among the collectives."""
        uma.release()
        options = dist.BarrierOptions()
        if timeout_ms:
            options.timeout = timedelta(milliseconds=timeout_ms)
        self._group.barrier(options).wait()
        uma.acquire()

    def put_signal(self, dst_rank: int, channel: int = 0, timeout_ms: int = 0) -> None:
        """Whoever has waited for it sees this rank's earlier writes. It waits for no rank."""
        pad = self._pads[self._peer(dst_rank, channel)]
        uma.release()
        uma.fetch_add(pad, (channel, self.rank), 1)

    def wait_signal(self, src_rank: int, channel: int = 0, timeout_ms: int = 0) -> None:
        """Takes one signal from that rank."""
        word = channel, self._peer(src_rank, channel)
        deadline = time.monotonic() + (timeout_ms / 1000 or math.inf)
        failure: BaseException | str | None = None
        while True:
            # After a failure it looks once more, since the rank may have signalled and left.
            seconds = 0 if failure else min(max(deadline - time.monotonic(), 0), _CHECK_SECONDS)
            with contextlib.suppress(errors.TimeoutError):
                uma.wait(self._pads[self.rank], word, ">", self._awaited[word], timeout=seconds)
                self._awaited[word] += 1
                return
            if failure:
                raise backend_error(f"the wait for a signal from rank {src_rank}", failure)
            is_late = time.monotonic() >= deadline
            late = f"it timed out after {timeout_ms} ms" if is_late else None
            failure = self._find_failure(src_rank) or late

    def _find_failure(self, peer: int) -> BaseException | str | None:
        is_ours = isinstance(self._group, ProcessGroup)
        of_group = self._group.find_failure(peer) if is_ours else None
        return of_group or find_absence(peer, self._keys[peer])


# By storage, and then by address, size and group.
_shared: WeakKeyDictionary[object, dict[object, SymmetricMemory]] = WeakKeyDictionary()


def rendezvous(tensor: torch.Tensor, group: dist.ProcessGroup | None = None) -> SymmetricMemory:
    """Collective: shares a contiguous tensor in fabric memory with the ranks of a group.

    While the tensor's memory lives, later calls return the same object, and are not collective.
    """
    group = group or dist.group.WORLD
    if tensor.layout is not torch.strided or not tensor.is_contiguous():
        return SymmetricMemory(tensor, group)  # which fails at all ranks
    known = _shared.setdefault(tensor.untyped_storage(), {})
    if (key := (tensor.data_ptr(), tensor.nbytes, group)) not in known:
        known[key] = SymmetricMemory(tensor, group)
    return known[key]
