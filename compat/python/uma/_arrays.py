"""Fabric memory as NumPy arrays.

An array's base holds a reference to its allocation, as do the bases of all its views and DLPack
tensors. Nothing else frees memory, so none of them can outlive it.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from uma import _native, errors
from uma._attachment import Attachment, attached
from uma._buffers import (
    Array,
    Tensor,
    address,
    choice,
    integer,
    require_array,
    require_plain,
    source,
)
from uma._teams import Team, world

Mode: TypeAlias = Literal["direct", "posted", "cached", "managed"]
Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]

_MODES: dict[str, int] = {"direct": 0, "posted": 1, "cached": 2, "managed": 3}
_MODE_MASK = 0xF
_PRIVATE = 0x10
_READ_ONLY = 0x20
_HANDLE_BYTES = 64


class _Reference:
    """One of libuma's references to an allocation."""

    def __init__(self, attachment: Attachment, pointer: int) -> None:
        self._attachment = attachment
        self._pointer = pointer
        self.__array_interface__: dict[str, Any] = {}

    def bytes_at(self, base: int, size: int, read_only: bool = False) -> Array:
        # A library that was opened with ctypes since the last call may be handed this memory.
        _native.interpose()
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (size,),
            "data": (base, read_only),
        }
        return np.asarray(self)

    # The defaults outlive this module's globals.
    def __del__(
        self, free: Callable[[int], None] = _native.free, failure: type[Exception] = errors.Error
    ) -> None:
        try:
            if self._attachment.session.is_ours():
                free(self._pointer)
        except failure:
            return  # the memory went with its node


class _Layout:
    """The checked form of a new array."""

    def __init__(self, shape: Shape, dtype: DTypeLike, mode: Mode, private: bool) -> None:
        lengths = np.atleast_1d(np.asarray(shape, object))
        self.shape = tuple(operator.index(length) for length in lengths)
        if any(length < 0 for length in self.shape):
            raise errors.InvalidArgumentError(f"the shape {self.shape} has a negative length")
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        require_plain(self.dtype)
        self.size = max(math.prod(self.shape) * self.dtype.itemsize, 1)
        if self.size >= 1 << 63:
            raise errors.OutOfMemoryError(f"{self.size} bytes are more than any device has")
        self.flags = choice(_MODES, mode, "mode") | (_PRIVATE if private else 0)

    def adopt(self, attachment: Attachment, pointer: int) -> Array:
        memory = _Reference(attachment, pointer).bytes_at(pointer, self.size)
        return np.ndarray(self.shape, self.dtype, memory)


def alloc(
    shape: Shape,
    dtype: DTypeLike = float,
    *,
    device: int | None = None,
    mode: Mode = "cached",
    private: bool = False,
) -> Array:
    """Zeros on any device, by default this rank's own.

    Others reach private memory only through `export`, even if they know its address.
    """
    layout = _Layout(shape, dtype, mode, private)
    attachment = attached()
    home = _native.device() if device is None else integer(device, "device")
    return layout.adopt(attachment, _native.alloc(home, layout.size, layout.flags))


def array(
    data: ArrayLike | Tensor,
    dtype: DTypeLike | None = None,
    *,
    device: int | None = None,
    mode: Mode = "cached",
    private: bool = False,
) -> Array:
    """A copy of `data` on any device. It has arrived there on return."""
    elements: Any = require_array(data) if hasattr(data, "__dlpack__") else data
    values = source(elements) if dtype is None else np.asarray(elements, dtype, order="C")
    result = alloc(values.shape, values.dtype, device=device, mode=mode, private=private)
    _native.copy(address(result), address(values), values.nbytes)
    return result


def alloc_interleaved(
    shape: Shape,
    dtype: DTypeLike = float,
    *,
    pools: Sequence[int] = (),
    stripe_bytes: int = 2 << 20,
    mode: Mode = "cached",
    private: bool = False,
) -> Array:
    """Zeros in stripes, a multiple of 64 KiB each, over these pools or else over all."""
    layout = _Layout(shape, dtype, mode, private)
    attachment = attached()
    homes = np.array([integer(pool, "a pool") for pool in pools], np.intc)
    stripe = integer(stripe_bytes, "stripe_bytes", 64, signed=False)
    pointer = _native.alloc_interleaved(
        address(homes) if len(homes) else 0, len(homes), stripe, layout.size, layout.flags
    )
    return layout.adopt(attachment, pointer)


def alloc_all(
    shape: Shape,
    dtype: DTypeLike = float,
    *,
    team: Team = world,
    mode: Mode = "cached",
    private: bool = False,
) -> list[Array]:
    """Collective: zeros on each rank's device. Item r is rank r's, and outlives that rank."""
    layout = _Layout(shape, dtype, mode, private)
    attachment = attached()
    pointers = np.zeros(team.size, np.uintp)
    own_rank = team.rank

    def allocate(handle: int) -> list[Array]:
        _native.alloc_all(handle, layout.size, layout.flags, address(pointers))
        own = layout.adopt(attachment, int(pointers[own_rank]))
        try:
            return [
                own if rank == own_rank else layout.adopt(attachment, _import(_export(pointer), 0))
                for rank, pointer in enumerate(pointers.tolist())
            ]
        finally:
            _native.barrier(handle)  # nobody drops its own before all have their references

    return team._collective(allocate)


@dataclass(frozen=True)
class Handle:
    """Names an array to other processes, while someone holds it. Pickle it to send it."""

    key: bytes = field(repr=False)
    """The 64 bytes of C's uma_handle."""
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    strides: tuple[int, ...] | None = None


def _export(pointer: int) -> bytes:
    key = np.zeros(_HANDLE_BYTES, np.uint8)
    _native.export(pointer, address(key))
    return key.tobytes()


def _import(key: bytes, flags: int) -> int:
    if len(key) != _HANDLE_BYTES:
        raise errors.InvalidHandleError(f"a handle has {_HANDLE_BYTES} bytes, not {len(key)}")
    return _native.import_(address(np.frombuffer(key, np.uint8)), flags)


def export(array: Tensor) -> Handle:
    """A handle for an array in fabric memory, or any view of one. It starts with a release."""
    attached()
    array = require_array(array)
    _native.fence_release()
    return Handle(_export(address(array)), array.shape, array.dtype, array.strides)


def import_(handle: Handle | bytes, *, read_only: bool = False) -> Array:
    """The array that a handle names, after an acquire. It holds a reference of its own.

    The bare bytes of a C program's handle give uint8, up to the end of the allocation.
    """
    attachment = attached()
    key = handle.key if isinstance(handle, Handle) else bytes(memoryview(handle))
    pointer = _import(key, _READ_ONLY if read_only else 0)
    reference = _Reference(attachment, pointer)
    base, size, flags, *_ = _native.pointer_query(pointer)
    _native.fence_acquire()
    # A process that may write through another reference still gets a read-only array.
    memory = reference.bytes_at(base, size, read_only or bool(flags & _READ_ONLY))
    if not isinstance(handle, Handle):
        return memory[pointer - base :]
    require_plain(handle.dtype)
    try:
        return np.ndarray(handle.shape, handle.dtype, memory, pointer - base, handle.strides)
    except (TypeError, ValueError) as error:
        raise errors.OutOfBoundsError(
            f"{handle} does not fit its allocation of {size} bytes: {error}"
        ) from None


@dataclass(frozen=True)
class Location:
    """Where an array's first element has its home."""

    device: int
    node: int
    mode: str
    private: bool
    native: bool
    """This process maps it, and sends no packet."""
    fabric_address: int


def locate(array: Tensor) -> Location:
    """Raises NotMappedError for an array in ordinary memory."""
    attached()
    _, _, flags, device, node, fabric_address, native = _native.pointer_query(address(array))
    mode = list(_MODES)[flags & _MODE_MASK]
    return Location(device, node, mode, bool(flags & _PRIVATE), native, fabric_address)
