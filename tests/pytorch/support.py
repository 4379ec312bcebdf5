"""What the checks on ranks share."""

import torch
import torch.distributed as dist


def same(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tolist() == expected.tolist()


def scattered(tensor):
    """A copy with a gap after each element."""
    return torch.zeros((*tensor.shape, 2), dtype=tensor.dtype)[..., 1].copy_(tensor)


def everyones(*shape, dtype=torch.float32, group=None):
    """The same small numbers at every rank, with a row for each."""
    seeded = torch.Generator().manual_seed(sum(shape))
    numbers = torch.randint(0, 3, (dist.get_world_size(group), *shape), generator=seeded)
    return (numbers * (1 + 1j) if dtype.is_complex else numbers).to(dtype)
