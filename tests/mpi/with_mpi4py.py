"""An mpi4py program that knows nothing of UMA: buffers, objects and a shared window."""

import importlib
from array import array

# It has no type stubs where the checkers run.
MPI = importlib.import_module("mpi4py.MPI")

world = MPI.COMM_WORLD
rank, size = world.Get_rank(), world.Get_size()

total = array("d", [rank + 1.0] * 3)
world.Allreduce(MPI.IN_PLACE, total)
assert list(total) == [size * (size + 1) / 2] * 3
assert world.bcast({"from": rank}, root=1) == {"from": 1}

shared = world.Split_type(MPI.COMM_TYPE_SHARED)
window = MPI.Win.Allocate_shared(8, 8, comm=shared)
parts = [memoryview(window.Shared_query(each)[0]).cast("q") for each in range(size)]
parts[(rank + 1) % size][0] = 100 + rank
window.Fence()
assert [part[0] for part in parts] == [100 + (each - 1) % size for each in range(size)]

received = array("q", [0])
world.Sendrecv(parts[rank], dest=(rank + 1) % size, recvbuf=received)
assert received[0] == 100 + (rank - 2) % size
window.Free()
