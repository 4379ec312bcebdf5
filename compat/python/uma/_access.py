"""Explicit access: copies, atomics, waits and fences. A failure is an exception, never a signal."""

import math
import time
from typing import Any, Literal, SupportsIndex, TypeAlias, overload

import numpy as np

from uma import _native, errors
from uma._attachment import attached, keeping_attached
from uma._buffers import (
    Array,
    address,
    choice,
    integer,
    require_array,
    require_form,
    source,
    target,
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


def _pair(dst: Any, src: Any) -> tuple[Array, Array]:
    attached()
    to = target(dst, "dst")
    values = source(src, to.dtype)
    require_form(values, "src", to.shape, to.dtype)
    return to, values


def copy(dst: Any, src: Any) -> None:
    """Copies between arrays of one shape and dtype, anywhere. Done on return, whatever the mode."""
    to, values = _pair(dst, src)
    _native.copy(address(to), address(values), to.nbytes)


def put(dst: Any, src: Any) -> None:
    """A posted copy: `src` may be reused at once, and the next quiet or release completes it."""
    to, values = _pair(dst, src)
    _native.put(address(to), address(values), to.nbytes)


def put_signal(
    dst: Any,
    src: Any,
    signal: Array,
    index: Index,
    value: SupportsIndex,
    op: Literal["set", "add"] = "set",
) -> None:
    """A put, then an update of the uint64 `signal[index]` that nobody sees before the data."""
    to, values = _pair(dst, src)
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
    if require_array(array).dtype not in _WORDS:
        raise errors.InvalidArgumentError(f"this call is for integers, not for {array.dtype}")
    return _WORDS[array.dtype]


def _operand(array: Array, value: SupportsIndex) -> int:
    return integer(value, "the value", 8 * array.itemsize, array.dtype.kind == "i")


@overload
def fetch_add(array: Array, index: Index, value: SupportsIndex) -> int: ...
@overload
def fetch_add(array: Array, index: Index, value: float) -> float: ...
def fetch_add(array: Array, index: Index, value: Any) -> float:
    """Adds to `array[index]` at its home, and returns the old value. For floats too.

    Like all atomics it is relaxed: it orders no other access.
    """
    word = _element(array, index, writing=True)
    if array.dtype == np.float32:
        return _native.fetch_add_f32(word, float(np.float32(value)))
    if array.dtype == np.float64:
        return _native.fetch_add_f64(word, float(value))
    return _word(array).fetch_add(word, _operand(array, value))


def fetch_and(array: Array, index: Index, value: SupportsIndex) -> int:
    """An atomic `array[index] &= value` that returns the old value."""
    return _word(array).fetch_and(_element(array, index, writing=True), _operand(array, value))


def fetch_or(array: Array, index: Index, value: SupportsIndex) -> int:
    """An atomic `array[index] |= value` that returns the old value."""
    return _word(array).fetch_or(_element(array, index, writing=True), _operand(array, value))


def fetch_xor(array: Array, index: Index, value: SupportsIndex) -> int:
    """An atomic `array[index] ^= value` that returns the old value."""
    return _word(array).fetch_xor(_element(array, index, writing=True), _operand(array, value))


def fetch_min(array: Array, index: Index, value: SupportsIndex) -> int:
    """Atomically lowers `array[index]` to `value`, and returns the old value."""
    return _word(array).fetch_min(_element(array, index, writing=True), _operand(array, value))


def fetch_max(array: Array, index: Index, value: SupportsIndex) -> int:
    """Atomically raises `array[index]` to `value`, and returns the old value."""
    return _word(array).fetch_max(_element(array, index, writing=True), _operand(array, value))


def swap(array: Array, index: Index, value: SupportsIndex) -> int:
    """An atomic `array[index] = value` that returns the old value."""
    return _word(array).swap(_element(array, index, writing=True), _operand(array, value))


def compare_swap(
    array: Array, index: Index, expected: SupportsIndex, desired: SupportsIndex
) -> int:
    """Stores `desired` if `array[index]` is `expected`, and returns the old value."""
    return _word(array).compare_swap(
        _element(array, index, writing=True), _operand(array, expected), _operand(array, desired)
    )


def store_release(array: Array, index: Index, value: SupportsIndex) -> None:
    """A release, then a store at the home."""
    _word(array).store_release(_element(array, index, writing=True), _operand(array, value))


def load_acquire(array: Array, index: Index) -> int:
    """A load at the home, then an acquire."""
    return _word(array).load_acquire(_element(array, index, writing=False))


def wait(
    array: Array,
    index: Index,
    comparison: Comparison,
    value: SupportsIndex,
    *,
    timeout: float | None = None,
) -> int:
    """Waits until `array[index]` compares so with `value`, acquires, and returns what it saw."""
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
