"""Turns the arguments of calls into arrays, addresses and C numbers, or says what is wrong."""

import operator
from collections.abc import Mapping
from typing import Any, Protocol, SupportsIndex, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from uma import errors
from uma._dlpack import view_tensor

T = TypeVar("T")
Array: TypeAlias = NDArray[Any]


class Tensor(Protocol):
    """An array, or another library's tensor that speaks DLPack."""

    def __dlpack__(self) -> Any: ...


def require_array(value: object) -> Array:
    """The memory of an array or a DLPack tensor, with no copy."""
    if isinstance(value, np.ndarray):
        return value
    if not hasattr(value, "__dlpack__"):
        raise errors.InvalidArgumentError(f"this call takes an array, not a {type(value).__name__}")
    return view_tensor(value)


def address(array: Tensor) -> int:
    return require_array(array).ctypes.data


def require_plain(dtype: np.dtype[Any]) -> None:
    if dtype.hasobject:
        raise errors.InvalidArgumentError(
            f"dtype {dtype} holds pointers to Python objects, which mean nothing to other ranks"
        )


def _view(value: Any) -> Array | None:
    """The memory of an array, a DLPack tensor or a buffer, with no copy."""
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, np.generic):
        return None
    if hasattr(value, "__dlpack__"):
        return view_tensor(value)
    try:
        return np.asarray(memoryview(value))
    except TypeError:
        return None


def source(value: Any, dtype: np.dtype[Any] | None = None) -> Array:
    """`value` in contiguous memory. Only Python's own numbers are converted to `dtype`."""
    view = _view(value)
    array = np.asarray(value, dtype, order="C") if view is None else np.asarray(view, order="C")
    require_plain(array.dtype)
    return array


def copy_pair(dst: Any, src: Any) -> tuple[Array, Array]:
    """The two sides of a copy."""
    to = target(dst, "dst")
    values = source(src, to.dtype)
    require_form(values, "src", to.shape, to.dtype)
    return to, values


def target(value: Any, name: str) -> Array:
    """`value` itself, to be written to."""
    array = _view(value)
    if array is None:
        raise errors.InvalidArgumentError(f"{name} is a {type(value).__name__}, not an array")
    if not array.flags.writeable:
        raise errors.AccessDeniedError(f"{name} is read-only")
    if not array.flags.c_contiguous:
        raise errors.InvalidArgumentError(f"{name} is not contiguous")
    require_plain(array.dtype)
    return array


def require_form(array: Array, name: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    if array.shape != shape or array.dtype != dtype:
        raise errors.InvalidArgumentError(
            f"{name} is {array.dtype} of shape {array.shape}, and must be {dtype} of shape {shape}"
        )


def choice(table: Mapping[str, T], key: str, name: str) -> T:
    if key not in table:
        raise errors.InvalidArgumentError(
            f"{name} is {key!r}, and can be {', '.join(map(repr, table))}"
        )
    return table[key]


def integer(value: SupportsIndex, name: str, bits: int = 32, signed: bool = True) -> int:
    number = operator.index(value)
    lowest = -(1 << bits - 1) if signed else 0
    if not lowest <= number < lowest + (1 << bits):
        kind = "int" if signed else "uint"
        raise errors.InvalidArgumentError(f"{name} is {number}, which does not fit {kind}{bits}")
    return number
