"""Turns tensors of any layout into plain memory, and back."""

from collections.abc import Iterable

import torch


def require_dense(tensors: Iterable[torch.Tensor]) -> None:
    for tensor in tensors:
        if not tensor.is_cpu:
            raise ValueError(f"uma: a tensor is on {tensor.device}, and must be on the CPU")
        if tensor.layout is not torch.strided or tensor.is_quantized or tensor.is_nested:
            raise ValueError("uma: this call takes no sparse, quantized or nested tensor")


def require_like(tensor: torch.Tensor, name: str, dtype: torch.dtype, elements: int) -> None:
    if tensor.dtype != dtype or tensor.numel() != elements:
        raise ValueError(
            f"uma: {name} has {tensor.numel()} elements of {tensor.dtype}, "
            f"and must have {elements} of {dtype}"
        )


def is_plain(tensor: torch.Tensor) -> bool:
    """Whether its elements are the bytes at its address."""
    return tensor.is_contiguous() and not tensor.is_conj() and not tensor.is_neg()


def plain(tensor: torch.Tensor) -> torch.Tensor:
    """The tensor itself if it is plain, or else a copy that is."""
    if is_plain(tensor):
        return tensor
    return tensor.detach().resolve_conj().resolve_neg().contiguous()


def overlap(first: torch.Tensor, second: torch.Tensor) -> bool:
    """For plain tensors."""
    return bool(-second.nbytes < second.data_ptr() - first.data_ptr() < first.nbytes)


def fill(tensor: torch.Tensor, values: torch.Tensor) -> None:
    """Gives it as many `values`, unless they are the tensor. Autograd does not see it."""
    if values is not tensor:
        with torch.inference_mode():
            tensor.data.copy_(values.reshape(tensor.shape))
