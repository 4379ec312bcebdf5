"""One rank of `uma bench torch`: times all_reduce on the fabric and on gloo, in turns.

Its arguments are the rounds, the seconds of a sample, and the sizes in bytes. For each size it
prints "result", the seconds of a call on each back end, and the number of wrong elements.
"""

import os
import statistics
import sys
import time

import torch
import torch.distributed as dist

import uma
import uma.torch


def _start() -> dict[str, dist.ProcessGroup]:
    rank, size = uma.world.rank, uma.world.size
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    torch.set_num_threads(1)
    store = dist.TCPStore("127.0.0.1", 0, is_master=True) if rank == 0 else None
    port = int(uma.world.broadcast(store.port if store is not None else 0))
    store = store or dist.TCPStore("127.0.0.1", port)
    dist.init_process_group("uma", store=store, rank=rank, world_size=size)
    return {"uma": dist.group.WORLD, "gloo": dist.new_group(backend="gloo")}


def _seconds_each(group: dist.ProcessGroup, tensor: torch.Tensor, calls: int) -> float:
    """At the slowest rank."""
    uma.world.barrier()
    start = time.perf_counter()
    for _ in range(calls):
        dist.all_reduce(tensor, group=group)
    return float(uma.world.allreduce((time.perf_counter() - start) / calls, "max"))


def _count_wrong(group: dist.ProcessGroup, elements: int) -> int:
    pattern, size = torch.arange(elements).remainder(251).float(), group.size()
    tensor = pattern + group.rank()
    dist.all_reduce(tensor, group=group)
    return int(uma.world.allreduce((tensor != pattern * size + size * (size - 1) // 2).sum()))


def main(rounds: int, seconds: float, sizes: list[int]) -> None:
    groups = _start()
    for size in sizes:
        tensor = torch.zeros(size // 4)
        wrong = _count_wrong(groups["uma"], len(tensor))
        calls = dict.fromkeys(groups, 1)
        samples: dict[str, list[float]] = {name: [] for name in groups}
        for _ in range(rounds + 2):
            for name, group in groups.items():
                samples[name].append(_seconds_each(group, tensor, calls[name]))
                calls[name] = max(1, round(seconds / samples[name][-1]))
        # The first two warm up, and find the number of calls.
        print("result", *(statistics.median(times[2:]) for times in samples.values()), wrong)
    dist.destroy_process_group()


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]), [int(word) for word in sys.argv[3:]])
