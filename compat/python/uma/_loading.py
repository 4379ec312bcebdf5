"""Loads the native module, and has libuma wrap libc in a process that did not preload it."""

import faulthandler
import functools
from importlib.machinery import ExtensionFileLoader
from types import ModuleType

try:
    from uma import _native
except ImportError as error:
    raise ImportError(
        f"cannot load libuma: {error}. UMA's wheel uses this system's libraries. On Debian 12: "
        "sudo apt install libzydis4.0 libisal2 libsodium23 libspdlog1.10 libfmt9 libdw1 libelf1 "
        "libssl3 libprometheus-cpp-core1.0 libprometheus-cpp-pull1.0"
    ) from error


@functools.cache
def prepare_process() -> None:
    """Lets any code of this process, present or imported later, be handed fabric memory."""
    _native.interpose()
    execute = ExtensionFileLoader.exec_module

    # Python has no hook that runs after an import.
    @functools.wraps(execute)
    def execute_and_interpose(self: ExtensionFileLoader, module: ModuleType) -> None:
        try:
            execute(self, module)
        finally:
            _native.interpose()

    ExtensionFileLoader.exec_module = execute_and_interpose  # type: ignore[method-assign]
    # libuma says why an access failed, and this says in which line of Python.
    if not faulthandler.is_enabled():
        faulthandler.enable(file=2, all_threads=False)
