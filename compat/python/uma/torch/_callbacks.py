"""Completes a group's futures in order, on a thread that no operation depends on."""

import threading
from queue import SimpleQueue

import torch


class Callbacks:
    """One thread runs them all, so the collectives that they start have one order at every rank."""

    def __init__(self) -> None:
        self._futures: SimpleQueue[torch.futures.Future | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="uma-callbacks", daemon=True)
        self._thread.start()

    def complete(self, future: torch.futures.Future) -> None:
        self._futures.put(future)

    def is_caller(self) -> bool:
        """Whether this is called from one of them."""
        return threading.get_ident() == self._thread.ident

    def close(self) -> None:
        """Waits for those that it has."""
        self._futures.put(None)
        if not self.is_caller():
            self._thread.join()

    def _serve(self) -> None:
        while (future := self._futures.get()) is not None:
            future.set_result(None)
            del future  # its callbacks hold tensors
