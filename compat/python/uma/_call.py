"""Packs a function and its arguments for another process, so that tracebacks there read well."""

import io
import linecache
import marshal
import os
import pickle
import sys
from collections.abc import Callable, Sequence
from functools import partial
from types import CodeType
from typing import Any

import cloudpickle


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Keeps the file names of code, which cloudpickle drops, and the lines of notebook cells."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.sources: dict[str, list[str]] = {}

    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, CodeType):
            return super().reducer_override(value)
        if not os.path.exists(value.co_filename):
            self.sources[value.co_filename] = linecache.getlines(value.co_filename)
        return marshal.loads, (marshal.dumps(value),)


def pack(function: Callable[..., Any], args: Sequence[object]) -> bytes:
    module = sys.modules.get(getattr(function, "__module__", ""))
    name = getattr(module, "__name__", "")
    # A copy of a test module keeps the assertions that pytest rewrote, and needs no import. pytest
    # rewrites this package too, since it has a plug-in.
    is_test = hasattr(module, "@pytest_ar") and not name.startswith("uma.")
    copied = is_test and name not in cloudpickle.list_registry_pickle_by_value()
    if copied:
        cloudpickle.register_pickle_by_value(module)
    pickler = _Pickler(call := io.BytesIO())
    try:
        pickler.dump(partial(function, *args))
    except Exception as error:
        error.add_note("spawn copies the function, all that it refers to and its arguments.")
        raise
    finally:
        if copied:
            cloudpickle.unregister_pickle_by_value(module)
    return pickle.dumps((sys.path, pickler.sources, call.getvalue()))


def unpack(packed: bytes) -> Callable[[], object]:
    sys.path[:], sources, call = pickle.loads(packed)
    for name, lines in sources.items():
        linecache.cache[name] = (sum(map(len, lines)), None, lines, name)
    function: Callable[[], object] = pickle.loads(call)
    return function
