"""Turns the arguments of calls into arrays, addresses and C numbers, or says what is wrong."""

import operator
from collections.abc import Mapping
from typing import Any, SupportsIndex, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from uma import errors

T = TypeVar("T")
Array: TypeAlias = NDArray[Any]


def require_array(value: object) -> Array:
    if not isinstance(value, np.ndarray):
        raise errors.InvalidArgumentError(f"this call takes an array, not a {type(value).__name__}")
    return value


def address(array: Array) -> int:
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
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    if hasattr(value, "__dlpack__"):
        return np.asarray(value)  # NumPy before 2.1 takes every DLPack tensor as read-only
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
