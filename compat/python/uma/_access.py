"""Explicit access: copies, atomics, waits and fences. A failure is an exception, never a signal."""

import math
import time
from typing import Any, Literal, SupportsIndex, TypeAlias, overload

import numpy as np

from uma import _native, errors
from uma._attachment import attached, keeping_attached
from uma._buffers import (
    Array,
    Tensor,
    address,
    choice,
    copy_pair,
    integer,
    require_array,
)
from uma._waiting import interruptibly

Index: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...]
Comparison: TypeAlias = Literal["==", "!=", "<", "<=", ">", ">="]

_COMPARISONS = {"==": 0, "!=": 1, "<": 2, "<=": 3, ">": 4, ">=": 5}
_SIGNAL_OPS = {"set": 0, "add": 1}
_WORDS: "dict[np.dtype[Any], _native.Word]" = {
    np.dtype(f"{kind}{size}"): getattr(_native, f"{kind}{8 * size}")
    for kind in "iu"
    for size in (1, 2, 4, 8)
}
# A wait starts on the caller's thread. It goes on in slices that are long enough for
# `uma status --waits` to see them, and that end an interrupted wait in time.
_BRIEF_SECONDS = 0.02
_SLICE_SECONDS = 5


def copy(dst: Any, src: Any) -> None:
    """Copies between arrays of one shape and dtype, anywhere. Done on return, whatever the mode."""
    attached()
    to, values = copy_pair(dst, src)
    _native.copy(address(to), address(values), to.nbytes)


def put(dst: Any, src: Any) -> None:
    """A posted copy: `src` may be reused at once, and the next quiet or release completes it."""
    attached()
    to, values = copy_pair(dst, src)
    _native.put(address(to), address(values), to.nbytes)


def put_signal(
    dst: Any,
    src: Any,
    signal: Tensor,
    index: Index,
    value: SupportsIndex,
    op: Literal["set", "add"] = "set",
) -> None:
    """A put, then an update of the uint64 `signal[index]` that nobody sees before the data."""
    attached()
    to, values = copy_pair(dst, src)
    signal = require_array(signal)
    word = _element(signal, index, writing=True)
    if signal.dtype != np.uint64:
        raise errors.InvalidArgumentError(f"signal is {signal.dtype}, and must be uint64")
    update = _operand(signal, value), choice(_SIGNAL_OPS, op, "op")
    _native.put_signal(address(to), address(values), to.nbytes, word, *update)


def fence() -> None:
    """Earlier posted writes land before later writes to the same GPU. It does not wait."""
    attached()
    _native.fence()


def quiet() -> None:
    """Waits until all posted writes have landed, and raises the first that failed."""
    attached()
    _native.quiet()


def release() -> None:
    """Completes posted writes and writes cached ones back."""
    attached()
    _native.fence_release()


def acquire() -> None:
    """Drops stale cached copies, so that later reads see what others have released."""
    attached()
    _native.fence_acquire()


def _element(array: Array, index: Index, *, writing: bool) -> int:
    """The address of `array[index]`, found without reading it."""
    attached()
    first = address(array)
    if writing and not array.flags.writeable:
        raise errors.AccessDeniedError("the array is read-only")
    indices = [integer(i, "index", 64) for i in (index if isinstance(index, tuple) else (index,))]
    if len(indices) != array.ndim or not all(
        -length <= i < length for i, length in zip(indices, array.shape, strict=True)
    ):
        raise errors.OutOfBoundsError(f"{index} is no element of an array of shape {array.shape}")
    steps = zip(indices, array.shape, array.strides, strict=True)
    offset: int = sum(i % length * stride for i, length, stride in steps)
    return first + offset


def _word(array: Array) -> "_native.Word":
    if array.dtype not in _WORDS:
        raise errors.InvalidArgumentError(f"this call is for integers, not for {array.dtype}")
    return _WORDS[array.dtype]


def _operand(array: Array, value: SupportsIndex) -> int:
    return integer(value, "the value", 8 * array.itemsize, array.dtype.kind == "i")


def _update(name: str, array: Tensor, index: Index, *values: SupportsIndex) -> Any:
    """Makes the call of that name for the array's dtype."""
    array = require_array(array)
    call, word = getattr(_word(array), name), _element(array, index, writing=True)
    return call(word, *(_operand(array, value) for value in values))


@overload
def fetch_add(array: Tensor, index: Index, value: SupportsIndex) -> int: ...
@overload
def fetch_add(array: Tensor, index: Index, value: float) -> float: ...
def fetch_add(array: Tensor, index: Index, value: Any) -> float:
    """Adds to `array[index]` at its home, and returns the old value. For floats too.

    Like all atomics it is relaxed: it orders no other access.
    """
    array = require_array(array)
    word = _element(array, index, writing=True)
    if array.dtype == np.float32:
        return _native.fetch_add_f32(word, float(np.float32(value)))
    if array.dtype == np.float64:
        return _native.fetch_add_f64(word, float(value))
    return _word(array).fetch_add(word, _operand(array, value))


def fetch_and(array: Tensor, index: Index, value: SupportsIndex) -> int:
    """An atomic `array[index] &= value` that returns the old value."""
    return int(_update("fetch_and", array, index, value))


def fetch_or(array: Tensor, index: Index, value: SupportsIndex) -> int:
    """An atomic `array[index] |= value` that returns the old value."""
    return int(_update("fetch_or", array, index, value))


def fetch_xor(array: Tensor, index: Index, value: SupportsIndex) -> int:
    """An atomic `array[index] ^= value` that returns the old value."""
    return int(_update("fetch_xor", array, index, value))


def fetch_min(array: Tensor, index: Index, value: SupportsIndex) -> int:
    """Atomically lowers `array[index]` to `value`, and returns the old value."""
    return int(_update("fetch_min", array, index, value))


def fetch_max(array: Tensor, index: Index, value: SupportsIndex) -> int:
    """Atomically raises `array[index]` to `value`, and returns the old value."""
    return int(_update("fetch_max", array, index, value))


def swap(array: Tensor, index: Index, value: SupportsIndex) -> int:
    """An atomic `array[index] = value` that returns the old value."""
    return int(_update("swap", array, index, value))


def compare_swap(
    array: Tensor, index: Index, expected: SupportsIndex, desired: SupportsIndex
) -> int:
    """Stores `desired` if `array[index]` is `expected`, and returns the old value."""
    return int(_update("compare_swap", array, index, expected, desired))


def store_release(array: Tensor, index: Index, value: SupportsIndex) -> None:
    """A release, then a store at the home."""
    _update("store_release", array, index, value)


def load_acquire(array: Tensor, index: Index) -> int:
    """A load at the home, then an acquire."""
    array = require_array(array)
    return _word(array).load_acquire(_element(array, index, writing=False))


def wait(
    array: Tensor,
    index: Index,
    comparison: Comparison,
    value: SupportsIndex,
    *,
    timeout: float | None = None,
) -> int:
    """Waits until `array[index]` compares so with `value`, acquires, and returns what it saw."""
    array = require_array(array)
    # An interrupted attempt outlives this call, so it holds the array and not just an address.
    word, offset = _word(array), _element(array, index, writing=False) - address(array)
    wanted = choice(_COMPARISONS, comparison, "comparison"), _operand(array, value)
    if timeout is not None and not timeout >= 0:
        raise errors.InvalidArgumentError(f"timeout is {timeout}, and must be 0 or more seconds")
    deadline = math.inf if timeout is None else time.monotonic() + timeout

    def attempt(seconds: float) -> int | None:
        seconds = max(min(seconds, deadline - time.monotonic()), 0)
        try:
            return word.wait(address(array) + offset, *wanted, int(seconds * 1e9))
        except errors.TimeoutError:
            return None

    seen = attempt(_BRIEF_SECONDS)
    while seen is None and time.monotonic() < deadline:
        seen = interruptibly(keeping_attached(lambda: attempt(_SLICE_SECONDS)))
    if seen is not None:
        return seen
    last = np.empty((), array.dtype)
    _native.copy(address(last), address(array) + offset, last.nbytes)
    raise errors.TimeoutError(
        f"after {timeout:g} s, element {index} is {last}, and not {comparison} {value}"
    )
