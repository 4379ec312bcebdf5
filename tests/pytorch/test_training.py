"""The example under one torchrun for each node."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch.distributed as dist

EXAMPLE = Path(__file__).parents[2] / "examples" / "train_transformer.py"
LIMIT = 400


class Launchers:
    """Starts torchruns, which meet at a store of this process and print to one pipe."""

    def __init__(self, fabric, folder):
        self._store = dist.TCPStore("127.0.0.1", 0, is_master=True)
        self._environment = fabric.environment | {
            "OMP_NUM_THREADS": "1",
            "GLOO_SOCKET_IFNAME": "lo",
            "TMPDIR": str(folder),
            # With a shared store, a torchrun that misses the first round waits for ever.
            "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1",
        }
        read_end, self._write_end = os.pipe()
        self.output = os.fdopen(read_end)
        self.processes = []

    def start(self, count, options, arguments, meeting=""):
        command = [
            *(sys.executable, "-m", "torch.distributed.run", "--local-addr=127.0.0.1"),
            *("--rdzv-backend=c10d", f"--rdzv-endpoint=127.0.0.1:{self._store.port}"),
            *(f"--rdzv-conf=is_host=0{meeting}", *options.split(), EXAMPLE, *arguments),
        ]
        for _ in range(count):
            self.processes.append(
                subprocess.Popen(
                    command, env=self._environment, stdout=self._write_end, stderr=subprocess.STDOUT
                )
            )
        os.close(self._write_end)

    def read_until(self, pattern):
        for line in self.output:
            print(line, end="")
            if found := re.search(pattern, line):
                return found
        pytest.fail(f"the ranks ended without printing {pattern}")

    def kill(self, process):
        """With its ranks, as a host's death would."""
        process.send_signal(signal.SIGSTOP)
        ranks = children_of(process.pid)
        process.kill()
        for pid in ranks:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        process.wait()


def children_of(parent):
    children = []
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):
            if f"\nPPid:\t{parent}\n" in status.read_text(errors="replace"):
                children.append(int(status.parent.name))
    return children


@pytest.fixture
def launchers(uma_fabric, tmp_path):
    def give_up(*_):
        pytest.fail(f"the job has run for {LIMIT} s")

    started = Launchers(uma_fabric, tmp_path)
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(LIMIT)
    yield started
    signal.alarm(0)
    for process in started.processes:
        if process.poll() is None:
            started.kill(process)
    started.output.close()


@pytest.mark.uma_fabric(nodes=2, gpus_per_node=2)
def test_ddp_and_fsdp_match_gloo(launchers):
    launchers.start(2, "--nnodes=2", ["--compare", "--steps=8"])
    assert launchers.read_until("on GPUs (.*)")[1] == "[0, 2]"
    for how in ("ddp", "fsdp"):
        first, last = (launchers.read_until(f"{how} on uma, step {n}: loss (.*)") for n in (0, 7))
        assert float(last[1]) < float(first[1])
        # The model has over 100 kB of gradients.
        assert int(launchers.read_until(f"{how}: .* sent ([0-9]+) bytes")[1]) > 8 * 50_000
        assert launchers.read_until(f"{how}: the losses (.*) gloo's")[1] == "match"
    print(launchers.output.read())
    assert [process.wait() for process in launchers.processes] == [0, 0]


def launcher_of_rank(launchers, rank):
    for process in launchers.processes:
        for pid in children_of(process.pid):
            if f"\0RANK={rank}\0".encode() in b"\0" + Path(f"/proc/{pid}/environ").read_bytes():
                return process
    pytest.fail(f"no torchrun has rank {rank}")


@pytest.mark.uma_fabric(nodes=3)
def test_elastic_training_goes_on_without_a_node(uma_fabric, launchers, tmp_path):
    launchers.start(
        3,
        "--nnodes=2:3 --max-restarts=9",
        ["--parallel=ddp", "--steps=1000000", f"--checkpoint={tmp_path}/saved"],
        ",last_call_timeout=2,keep_alive_interval=2",
    )
    launchers.read_until(re.escape("on GPUs [0, 1, 2]"))
    reached = [int(launchers.read_until("step ([0-9]+): loss")[1]) for _ in range(3)][-1]
    doomed = launcher_of_rank(launchers, 1)
    doomed.send_signal(signal.SIGSTOP)
    uma_fabric.command("chaos", "kill", "node-1")
    launchers.kill(doomed)
    launchers.read_until("DistBackendError: uma: .* failed")
    launchers.read_until(re.escape("on GPUs [0, 2]"))
    resumed = int(launchers.read_until("resuming at step ([0-9]+)")[1])
    assert resumed >= reached
    # An untrained model's loss is about log(16), which is 2.77.
    assert float(launchers.read_until(f"step {resumed + 30}: loss (.*)")[1]) < 2
