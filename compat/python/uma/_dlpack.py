"""Views any DLPack tensor as an array. NumPy's own importer refuses bfloat16 and fp8."""

import contextlib
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from uma import _native, errors

bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
float8_e4m3fn: np.dtype[Any] = np.dtype(ml_dtypes.float8_e4m3fn)
float8_e5m2: np.dtype[Any] = np.dtype(ml_dtypes.float8_e5m2)

# The CPU's own memory, and that which CUDA and ROCm have pinned.
_HOST_DEVICES = (1, 3, 11)
_READ_ONLY = 1
_IS_COPY = 2
_FLOAT8 = ("e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")
# By DLPack's type code, bits and lanes.
_DTYPES: dict[tuple[int, int, int], np.dtype[Any]] = {
    **{
        (code, bits, 1): np.dtype(f"{kind}{bits}")
        for code, kind, widths in (
            (0, "int", (8, 16, 32, 64)),
            (1, "uint", (8, 16, 32, 64)),
            (2, "float", (16, 32, 64)),
            (5, "complex", (64, 128)),
        )
        for bits in widths
    },
    (4, 16, 1): bfloat16,
    (6, 8, 1): np.dtype(bool),
    **{(code, 8, 1): np.dtype(f"float8_{name}") for code, name in enumerate(_FLOAT8, 7)},
}


class _Exported:
    """The base of a view. Its capsule keeps the tensor's memory."""

    def __init__(self, capsule: object, interface: dict[str, Any]) -> None:
        self._capsule = capsule
        self.__array_interface__ = interface


def _capsule_of(tensor: Any) -> object:
    if getattr(tensor, "requires_grad", False):
        tensor = tensor.detach()  # PyTorch exports no tensor that records gradients
    try:
        return tensor.__dlpack__(max_version=(1, 0))
    except TypeError:
        return tensor.__dlpack__()


def _is_read_only(tensor: Any, flags: int | None) -> bool:
    if flags is not None:
        return bool(flags & (_READ_ONLY | _IS_COPY))
    # DLPack before 1.0 cannot say that a tensor is immutable, as JAX's are.
    with contextlib.suppress(AttributeError, TypeError, RuntimeError):
        return not tensor.__array__().flags.writeable
    return False


def _view(tensor: Any) -> NDArray[Any]:
    capsule = _capsule_of(tensor)
    device, data, kind, shape, strides, flags = _native.describe_dlpack(capsule)
    if device not in _HOST_DEVICES:
        raise BufferError(f"it is on a device of DLPack's type {device}, not in the CPU's memory")
    if kind not in _DTYPES:
        raise BufferError("NumPy has no dtype for code {}, {} bits and {} lanes".format(*kind))
    dtype = _DTYPES[kind]
    if 0 in shape:
        return np.empty(shape, dtype)
    interface = {
        "version": 3,
        "typestr": f"|V{dtype.itemsize}",
        "shape": tuple(shape),
        "strides": tuple(stride * dtype.itemsize for stride in strides) or None,
        "data": (data, _is_read_only(tensor, flags)),
    }
    return np.asarray(_Exported(capsule, interface)).view(dtype)


def view_tensor(tensor: Any) -> NDArray[Any]:
    """The tensor's memory, or a read-only copy if it will only give that."""
    try:
        return _view(tensor)
    except (BufferError, RuntimeError) as error:
        with contextlib.suppress(AttributeError, TypeError, RuntimeError):
            copy: NDArray[Any] = tensor.__array__().view()
            copy.flags.writeable = False
            return copy
        raise errors.InvalidArgumentError(
            f"this {type(tensor).__name__} cannot be used as an array: {error}"
        ) from None
