"""PyTorch on the fabric. Importing this registers the back end "uma" of torch.distributed.

`empty` makes a tensor in fabric memory, and `rendezvous` gives every rank's as a tensor.
"""

import torch.distributed as dist

from uma.torch._group import ProcessGroup
from uma.torch._symmetric import SymmetricMemory, as_tensor, empty, rendezvous

__all__ = ["ProcessGroup", "SymmetricMemory", "as_tensor", "empty", "rendezvous"]

dist.Backend.register_backend("uma", ProcessGroup, devices=["cpu"])
