"""UMA, an emulator of scale-up memory fabrics: every GPU's memory as NumPy arrays.

`Fabric` starts a fabric and runs functions on its ranks. `alloc` and `alloc_all` make arrays,
`world` is the team of all ranks, and `uma.errors` has an exception for each status.
"""

from uma import _loading as _loading
from uma import errors
from uma._access import (
    acquire,
    compare_swap,
    copy,
    fence,
    fetch_add,
    fetch_and,
    fetch_max,
    fetch_min,
    fetch_or,
    fetch_xor,
    load_acquire,
    put,
    put_signal,
    quiet,
    release,
    store_release,
    swap,
    wait,
)
from uma._arrays import (
    Handle,
    Location,
    Mode,
    alloc,
    alloc_all,
    alloc_interleaved,
    array,
    export,
    import_,
    locate,
)
from uma._attachment import finalize, init
from uma._counters import Counters, counters, set_name
from uma._devices import Device, Usage, can_access_peer, device, devices, host_device, pools, usage
from uma._dlpack import bfloat16, float8_e4m3fn, float8_e5m2
from uma._fabric import Fabric
from uma._managed import Residence, advise, drain_pool, prefetch, residence, resume_pool
from uma._multicast import alloc_multicast, multimem_load_reduce, multimem_reduce, multimem_store
from uma._streams import Event, Stream
from uma._teams import Team, world
from uma.errors import Error

__all__ = [
    "Counters",
    "Device",
    "Error",
    "Event",
    "Fabric",
    "Handle",
    "Location",
    "Mode",
    "Residence",
    "Stream",
    "Team",
    "Usage",
    "acquire",
    "advise",
    "alloc",
    "alloc_all",
    "alloc_interleaved",
    "alloc_multicast",
    "array",
    "bfloat16",
    "can_access_peer",
    "compare_swap",
    "copy",
    "counters",
    "device",
    "devices",
    "drain_pool",
    "errors",
    "export",
    "fence",
    "fetch_add",
    "fetch_and",
    "fetch_max",
    "fetch_min",
    "fetch_or",
    "fetch_xor",
    "finalize",
    "float8_e4m3fn",
    "float8_e5m2",
    "host_device",
    "import_",
    "init",
    "load_acquire",
    "locate",
    "multimem_load_reduce",
    "multimem_reduce",
    "multimem_store",
    "pools",
    "prefetch",
    "put",
    "put_signal",
    "quiet",
    "release",
    "residence",
    "resume_pool",
    "set_name",
    "store_release",
    "swap",
    "usage",
    "wait",
    "world",
]
