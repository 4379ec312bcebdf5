"""The package inside an interpreter: signals, late imports, exit, and the `uma` command."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import uma

# Leads a script: interrupt(call, *args) presses Ctrl-C once the call is waiting.
INTERRUPT = """
        import os, signal, sys, threading, time, uma
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def press(main=threading.get_ident()):
            while sys._current_frames()[main].f_code.co_qualname != "_Call.wait":
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)
        def interrupt(call, *args):
            try:
                threading.Timer(0.05, press).start()
                call(*args)
            except KeyboardInterrupt:
                print("interrupted")
"""


def eventually(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("trap", ["", "sigsegv"])
def test_later_handlers_and_imports_leave_the_trap_working(run_script, trap):
    script = """
        import faulthandler, signal, sys, uma
        remote = uma.array([1, 2], "u1", device=1, mode="direct")
        faulthandler.disable()
        print(remote[0])
        faulthandler.enable()
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGSEGV, signal.SIGBUS})
        print(remote[1])
        import socket
        sender, receiver = socket.socketpair()
        sender.send(remote)
        print(list(receiver.recv(2)))
    """
    assert run_script(script, UMA_TRAP=trap) == "1\n2\n[1, 2]\n"


def test_arrays_work_until_exit_and_cached_writes_are_not_lost(run_script):
    shared = uma.alloc(3, int, device=1)
    script = f"""
        import atexit
        atexit.register(lambda: shared.__setitem__(1, 2))
        import uma
        shared = uma.import_({uma.export(shared).key!r}).view(int)
        shared[0] = 1
        class Last:
            def __del__(self, array=shared):
                array[2] = 3
        last = Last()
    """
    assert run_script(script) == ""
    uma.acquire()
    assert shared.tolist() == [1, 2, 3]


def test_ctrl_c_interrupts_waits_and_the_team_stays_in_step(start_script):
    job = {"UMA_JOB": "interrupted", "UMA_SIZE": "2"}
    first = f"""{INTERRUPT}
        interrupt(uma.wait, uma.alloc(1, int), 0, "==", 1)
        interrupt(uma.world.allreduce, 1)
        print(uma.world.allreduce(10))
        interrupt(uma.world.barrier)
    """
    second = """
        import time, uma
        print(uma.world.allreduce(2), uma.world.allreduce(20))
        time.sleep(600)
    """
    waiting = start_script(first, UMA_RANK="0", UMA_LOCAL_RANK="0", **job)
    assert [waiting.stdout.readline() for _ in range(2)] == ["interrupted\n"] * 2
    late = start_script(second, UMA_RANK="1", UMA_LOCAL_RANK="1", **job)
    assert late.stdout.readline() == "3 30\n"
    assert waiting.communicate(timeout=120)[0] == "30\ninterrupted\n"
    assert waiting.returncode == 0


def test_interrupted_collectives_keep_their_order_and_their_team_can_be_left(start_script):
    job = {"UMA_JOB": "backlog", "UMA_SIZE": "2"}
    first = f"""{INTERRUPT}
        signal.signal(signal.SIGUSR1, lambda *_: None)
        with uma.world.split(0) as team:
            for value in (1, 2, 3):
                interrupt(team.allreduce, value)
            # A signal sends a thread to the back of a lock's queue.
            for thread in reversed(threading.enumerate()):
                if thread.name == "uma-waits":
                    signal.pthread_kill(thread.ident, signal.SIGUSR1)
                    time.sleep(0.05)
        team.destroy()
        uma.world.barrier()
        uma.world.barrier()
    """
    second = """
        import uma
        team = uma.world.split(0)
        uma.world.barrier()
        print(*(team.allreduce(0) for _ in range(3)))
        try:
            team.barrier()
        except uma.errors.RankLostError:
            uma.world.barrier()
    """
    ranks = [
        start_script(script, UMA_RANK=str(rank), UMA_LOCAL_RANK=str(rank), **job)
        for rank, script in enumerate([first, second])
    ]
    assert [rank.communicate(timeout=120)[0] for rank in ranks] == ["interrupted\n" * 3, "1 2 3\n"]
    assert [rank.returncode for rank in ranks] == [0, 0]


def test_daemon_threads_may_be_anywhere_at_exit(run_script):
    script = """
        import threading, time, uma
        def forever(call, *args):
            while True:
                call(*args)
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.3)
        values = uma.alloc(1 << 20)
        for call in [(uma.usage, 1), (uma.wait, uma.alloc(1, int), 0, "==", 1), (values.sum,)]:
            threading.Thread(target=forever, args=call, daemon=True).start()
        time.sleep(0.1)
        time.slow = Slow()
    """
    assert run_script(script) == ""


def test_an_interrupted_wait_outlasts_finalize(run_script):
    script = f"""{INTERRUPT}
        import numpy
        uma.init()
        word = numpy.zeros(1, int)
        interrupt(uma.wait, word, 0, "==", 1)
        uma.finalize()
        word[0] = 1
        print(uma.wait(word, 0, "==", 1))
    """
    assert run_script(script) == "interrupted\n1\n"


def test_a_forked_child_does_not_keep_the_daemons(start_script):
    script = """
        import os, time, uma
        fabric = uma.Fabric()
        if (child := os.fork()) == 0:
            time.sleep(120)
        else:
            print(child, fabric.environment["UMA_DIR"])
        os._exit(0)
    """
    child, folder = start_script(script).stdout.readline().split()
    try:
        eventually(lambda: not Path(folder).exists())
    finally:
        os.kill(int(child), signal.SIGKILL)


def test_a_failed_tests_arrays_leave_the_next_tests_fixtures_alone(tmp_path):
    (tmp_path / "test_two.py").write_text("""
import pytest, uma
@pytest.fixture
def zeros(uma_fabric):
    return uma.alloc(1)
def test_first(uma_fabric):
    zeros = uma.alloc(1)
    assert zeros[0] == 1
def test_second(zeros):
    assert zeros[0] == 0
""")
    command = [sys.executable, "-m", "pytest", "-q"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert "1 failed, 1 passed" in done.stdout, done.stdout


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_ranks_and_daemons_end_with_their_parent(start_script, ending):
    # Like a notebook's, this function is in a __main__ that has no file.
    script = """
        import os, signal, time, uma
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def sleep():
            print(os.getpid(), os.environ["UMA_DIR"])
            time.sleep(600)
        uma.Fabric().spawn(sleep, ranks=1)
    """
    parent = start_script(script)
    rank, folder = parent.stdout.readline().split()
    parent.send_signal(ending)
    assert parent.wait(120) == -ending
    eventually(lambda: not Path(folder).exists() and not Path("/proc", rank).exists())


def test_it_works_beside_mpi4py(tmp_path):
    (tmp_path / "both.py").write_text("""
import numpy as np, uma
parts = uma.alloc_all(100, mode="direct")
from mpi4py import MPI
comm, rank = MPI.COMM_WORLD, uma.world.rank
assert (comm.rank, comm.size) == (rank, uma.world.size)
own = uma.array(np.arange(50_000) + rank)
other = uma.import_(comm.allgather(uma.export(own))[1 - rank])
assert other[7] == 7 + 1 - rank
parts[1 - rank][:] = rank + 1
uma.world.barrier()
total = np.empty(100)
comm.Allreduce(parts[1 - rank], total)
assert (total == 3).all() and (total == uma.world.allreduce(parts[rank])).all()
print(f"rank {rank} agrees")
""")
    # Without the preload, UCX's and Open MPI's signal handlers come after libuma's.
    python = ["env", "-u", "LD_PRELOAD", sys.executable, tmp_path / "both.py"]
    command = ["uma", "run", "--deadline", "120", "--", "mpirun", "-n", "2", *python]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("agrees")) == (0, 2), done.stderr


def test_the_command_leaves_sigpipe_to_its_programs():
    command = ["uma", "run", "--", "sh", "-c", "kill -PIPE $$"]
    assert subprocess.run(command, timeout=120).returncode == 128 + signal.SIGPIPE


def test_a_missing_system_library_is_named(tmp_path):
    (tmp_path / "libZydis.so.4.0").touch()
    environment = os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}
    command = [sys.executable, "-c", "import uma"]
    said = subprocess.run(command, env=environment, capture_output=True, text=True).stderr
    assert "libZydis.so.4.0" in said
    assert "apt install libzydis4.0" in said


def gpus_under_torchruns(start_script, count, each):
    """By rank, with what `count` torchruns of `each` ranks would put in the environment."""
    job = {"TORCHELASTIC_RUN_ID": f"{count} of {each}", "WORLD_SIZE": str(count * each)}
    job |= {"GROUP_WORLD_SIZE": str(count), "LOCAL_WORLD_SIZE": str(each)}
    ranks = [
        start_script(
            "import uma; uma.world.barrier(); print(uma.device())",
            RANK=str(rank),
            GROUP_RANK=str(rank // each),
            LOCAL_RANK=str(rank % each),
            **job,
        )
        for rank in range(count * each)
    ]
    return [int(process.communicate(timeout=120)[0]) for process in ranks]


@pytest.mark.uma_fabric(nodes=3, gpus_per_node=2)
def test_each_torchrun_gets_a_live_node_of_its_own(uma_fabric, start_script):
    assert gpus_under_torchruns(start_script, 3, 1) == [0, 2, 4]
    assert gpus_under_torchruns(start_script, 4, 1) == [0, 1, 2, 3]
    assert gpus_under_torchruns(start_script, 1, 3) == [0, 1, 2]
    uma_fabric.command("chaos", "kill", "node-0")
    assert gpus_under_torchruns(start_script, 2, 2) == [2, 3, 4, 5]
