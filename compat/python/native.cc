// uma._native: libuma's C calls, with addresses as integers and statuses as exceptions.
// Whatever checks arguments or keeps memory alive is in Python. uma/_native.pyi has the signatures.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <pthread.h>
#include <uma/counters.h>
#include <uma/interop.h>
#include <uma/interpose.h>
#include <uma/managed.h>
#include <uma/pools.h>
#include <uma/uma.h>
#include <unistd.h>

#include <atomic>
#include <type_traits>

namespace nb = nanobind;

namespace {

// It rises only under the GIL.
std::atomic<int> calls_in_flight{0};

// Once the interpreter is ending, it stops a daemon thread here with pthread_exit. Unwinding
// through nanobind would abort the process, so the thread sleeps instead.
void take_gil(PyThreadState* thread) {
  try {
    PyEval_RestoreThread(thread);
  } catch (...) {
    for (;;) pause();
  }
}

void raise_failure(uma_status status) {
  if (status == UMA_OK) return;
  // A sentence may be cut in the middle of a character.
  const nb::bytes sentence(uma_last_error());
  const nb::object error =
      nb::module_::import_("uma.errors").attr("_from_status")(static_cast<int>(status), sentence);
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

// Runs a call without the GIL, and raises its failure.
template <class Call>
void run(Call call) {
  ++calls_in_flight;
  PyThreadState* thread = PyEval_SaveThread();
  const uma_status status = call();
  --calls_in_flight;
  take_gil(thread);
  raise_failure(status);
}

// No thread may be in libuma meanwhile, so this keeps the GIL. The calls that it waits for are
// short: those that wait for other ranks keep the attachment, and so never meet this.
void finalize() {
  while (calls_in_flight != 0) usleep(100);
  raise_failure(uma_finalize());
}

// Runs Python code for libuma, and tells whether it returned True. Only the code can keep an
// exception, since libuma has no place for one.
template <class Call>
bool call_back(Call call) {
  const nb::gil_scoped_acquire gil;
  try {
    return call().is(nb::handle(Py_True));
  } catch (const nb::python_error&) {
    return false;
  }
}

// How Python passes an argument of type T.
template <class T>
using Passed = std::conditional_t<std::is_pointer_v<T>, uintptr_t,
                                  std::conditional_t<std::is_enum_v<T>, int, T>>;

template <class T>
T convert(Passed<T> value) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(value);
  } else {
    return static_cast<T>(value);
  }
}

template <class... Args>
auto bind(uma_status (*call)(Args...)) {
  return [call](Passed<Args>... args) { run([&] { return call(convert<Args>(args)...); }); };
}

// For a call whose last argument points at its result, which Python gets as the return value.
template <class Result, class... Args>
auto returning(uma_status (*call)(std::type_identity_t<Args>..., Result*)) {
  return [call](Passed<Args>... args) {
    Result result{};
    run([&] { return call(convert<Args>(args)..., &result); });
    if constexpr (std::is_pointer_v<Result>) {
      return reinterpret_cast<uintptr_t>(result);
    } else {
      return result;
    }
  };
}

template <class T>
using Update = uma_status (*)(T*, T, T*);

template <class T>
void define_update(nb::module_& word, const char* name, Update<T> call) {
  word.def(name, returning<T, T*, T>(call));
}

// NOLINTBEGIN(bugprone-macro-parentheses): `T` is a type.
#define UMA_DEFINE_WORD(name, T)                                                         \
  {                                                                                      \
    nb::module_ word = module.def_submodule(#name);                                      \
    define_update(word, "fetch_add", uma_fetch_add_##name);                              \
    define_update(word, "fetch_and", uma_fetch_and_##name);                              \
    define_update(word, "fetch_or", uma_fetch_or_##name);                                \
    define_update(word, "fetch_xor", uma_fetch_xor_##name);                              \
    define_update(word, "fetch_min", uma_fetch_min_##name);                              \
    define_update(word, "fetch_max", uma_fetch_max_##name);                              \
    define_update(word, "swap", uma_swap_##name);                                        \
    word.def("compare_swap", returning<T, T*, T, T>(uma_compare_swap_##name));           \
    word.def("store_release", bind(uma_store_release_##name));                           \
    word.def("load_acquire", returning<T, const T*>(uma_load_acquire_##name));           \
    word.def("wait", returning<T, const T*, uma_compare, T, uint64_t>(uma_wait_##name)); \
  }
// NOLINTEND(bugprone-macro-parentheses)

void define_fabric(nb::module_& module) {
  module.def("init", bind(uma_init));
  module.def("finalize", finalize);
  module.def("interpose", bind(uma_interpose));
  module.def("status_name", [](int status) { return uma_status_name(uma_status(status)); });
  module.def("device", uma_device);
  module.def("device_count", uma_device_count);
  module.def("device_query", [](int device) {
    uma_device_info info{sizeof info};
    run([&] { return uma_device_query(device, &info); });
    return nb::make_tuple(info.node, info.index, info.clique, info.capacity, info.native != 0);
  });
  module.def("can_access_peer", returning<int, int, int>(uma_can_access_peer));
  module.def("counters_query", [] {
    uma_counters now{sizeof now};
    run([&] { return uma_counters_query(&now); });
    return nb::make_tuple(now.packets_sent, now.bytes_sent, now.packets_received,
                          now.bytes_received, now.traps, now.cache_fills, now.cache_fill_bytes);
  });
}

void define_memory(nb::module_& module) {
  module.def("alloc", returning<void*, int, size_t, unsigned>(uma_alloc));
  module.def("alloc_all", bind(uma_alloc_all));
  module.def("free", bind(uma_free));
  module.def("set_name", bind(uma_set_name));
  module.def("export", bind(uma_export));
  module.def("import_", returning<void*, const uma_handle*, unsigned>(uma_import));
  module.def("pointer_query", [](uintptr_t address) {
    uma_pointer_info info{sizeof info};
    run([&] { return uma_pointer_query(convert<const void*>(address), &info); });
    return nb::make_tuple(reinterpret_cast<uintptr_t>(info.base), info.bytes, info.flags,
                          info.device, info.node, info.fabric_address, info.native != 0);
  });
}

void define_pools(nb::module_& module) {
  module.def("host_device", [](int node) { return UMA_HOST_DEVICE(node); });
  module.def("pool_list", returning<int, int*, int>(uma_pool_list));
  module.def("memory_query", [](int device) {
    uma_memory_info info{sizeof info};
    run([&] { return uma_memory_query(device, &info); });
    return nb::make_tuple(info.capacity, info.used, info.quota, info.available);
  });
  module.def("alloc_interleaved",
             returning<void*, const int*, int, size_t, size_t, unsigned>(uma_alloc_interleaved));
}

void define_managed(nb::module_& module) {
  module.def("advise", bind(uma_advise));
  module.def("prefetch", bind(uma_prefetch));
  module.def("page_query", [](uintptr_t address) {
    uma_page_info info{sizeof info};
    run([&] { return uma_page_query(convert<const void*>(address), &info); });
    return nb::make_tuple(static_cast<int>(info.tier), info.device, info.node, info.copies,
                          info.pinned != 0);
  });
  module.def("pool_drain", bind(uma_pool_drain));
  module.def("pool_resume", bind(uma_pool_resume));
}

void define_access(nb::module_& module) {
  module.def("copy", bind(uma_copy));
  module.def("put", bind(uma_put));
  module.def("put_signal", bind(uma_put_signal));
  module.def("fence", bind(uma_fence));
  module.def("quiet", bind(uma_quiet));
  module.def("fence_release", bind(uma_fence_release));
  module.def("fence_acquire", bind(uma_fence_acquire));
  UMA_FOR_EACH_INTEGER(UMA_DEFINE_WORD)
  define_update(module, "fetch_add_f32", uma_fetch_add_f32);
  define_update(module, "fetch_add_f64", uma_fetch_add_f64);
}

int exchange_in_python(void* all, const void* own, size_t bytes_each, void* function) {
  const auto call = [&] {
    return nb::handle(static_cast<PyObject*>(function))(reinterpret_cast<uintptr_t>(all),
                                                        nb::bytes(own, bytes_each));
  };
  return call_back(call) ? 0 : 1;
}

void define_teams(nb::module_& module) {
  module.def("team_rank", uma_team_rank);
  module.def("team_size", uma_team_size);
  module.def("team_translate", uma_team_translate);
  module.def("team_create", [](int rank, int size, nb::handle exchange) {
    uma_team team = UMA_NO_TEAM;
    run([&] { return uma_team_create(rank, size, exchange_in_python, exchange.ptr(), &team); });
    return team;
  });
  module.def("team_check", bind(uma_team_check));
  module.def("team_abort", bind(uma_team_abort));
  module.def("team_split", returning<uma_team, uma_team, int, int>(uma_team_split));
  module.def("team_shrink", returning<uma_team, uma_team>(uma_team_shrink));
  module.def("team_destroy", bind(uma_team_destroy));
  module.def("barrier", bind(uma_barrier));
  module.def("broadcast", bind(uma_broadcast));
  module.def("allgather", bind(uma_allgather));
  module.def("alltoall", bind(uma_alltoall));
  module.def("alltoallv", bind(uma_alltoallv));
  module.def("allreduce", bind(uma_allreduce));
  module.def("reduce", bind(uma_reduce));
  module.def("reduce_scatter", bind(uma_reduce_scatter));
}

void define_multicast(nb::module_& module) {
  module.def("multicast_create", returning<uma_multicast, int, size_t>(uma_multicast_create));
  module.def("multicast_export", bind(uma_multicast_export));
  module.def("multicast_import",
             returning<uma_multicast, const uma_multicast_handle*>(uma_multicast_import));
  module.def("multicast_add_device", bind(uma_multicast_add_device));
  module.def("multicast_bind", bind(uma_multicast_bind));
  module.def("multicast_map", returning<void*, uma_multicast>(uma_multicast_map));
  module.def("multicast_release", bind(uma_multicast_release));
  module.def("multimem_store", bind(uma_multimem_store));
  module.def("multimem_reduce", bind(uma_multimem_reduce));
  module.def("multimem_load_reduce", bind(uma_multimem_load_reduce));
}

uma_status run_block_in_python(const uma_block* block, const void* argument) {
  const nb::handle function = *static_cast<PyObject* const*>(argument);
  return call_back([&] { return function(block->number); }) ? UMA_OK : UMA_ERROR_SYSTEM;
}

void define_streams(nb::module_& module) {
  module.def("stream_create", returning<uma_stream>(uma_stream_create));
  module.def("stream_destroy", bind(uma_stream_destroy));
  module.def("stream_synchronize", bind(uma_stream_synchronize));
  module.def("stream_wait_event", bind(uma_stream_wait_event));
  module.def("copy_async", bind(uma_copy_async));
  module.def("memset_async", bind(uma_memset_async));
  // The caller keeps `function` alive until it has run.
  module.def("launch", [](uintptr_t stream, nb::handle function, unsigned blocks) {
    const void* argument = function.ptr();
    run([&] {
      return uma_launch(convert<uma_stream>(stream), run_block_in_python, {blocks, 1, 1},
                        static_cast<const void*>(&argument), sizeof argument);
    });
  });
  module.def("event_create", returning<uma_event>(uma_event_create));
  module.def("event_destroy", bind(uma_event_destroy));
  module.def("event_record", bind(uma_event_record));
  module.def("event_synchronize", bind(uma_event_synchronize));
  module.def("event_is_done", [](uintptr_t event) {
    return uma_event_query(convert<uma_event>(event)) != UMA_ERROR_NOT_READY;
  });
  module.def("event_elapsed", returning<double, uma_event, uma_event>(uma_event_elapsed));
}

// DLPack's DLManagedTensorVersioned. The older DLManagedTensor starts with its tensor.
struct VersionedTensor {
  uint32_t major, minor;
  void* manager;
  void (*deleter)(VersionedTensor*);
  uint64_t flags;
  nb::dlpack::dltensor tensor;
};

// It leaves the capsule unconsumed, which then keeps the memory for as long as it lives.
nb::tuple describe_dlpack(const nb::capsule& capsule) {
  const bool versioned = PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0;
  const auto* managed = static_cast<const VersionedTensor*>(capsule.data());
  if (versioned ? managed->major != 1 : PyCapsule_IsValid(capsule.ptr(), "dltensor") == 0) {
    throw nb::buffer_error("its capsule is not one of DLPack 0 or 1");
  }
  const nb::dlpack::dltensor& tensor =
      versioned ? managed->tensor : *static_cast<const nb::dlpack::dltensor*>(capsule.data());
  nb::list shape;
  nb::list strides;
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    shape.append(tensor.shape[axis]);
    if (tensor.strides != nullptr) strides.append(tensor.strides[axis]);
  }
  return nb::make_tuple(tensor.device.device_type,
                        reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset,
                        nb::make_tuple(tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes),
                        shape, strides, versioned ? nb::cast(managed->flags) : nb::none());
}

}  // namespace

NB_MODULE(_native, module) {
  define_fabric(module);
  define_memory(module);
  define_pools(module);
  define_managed(module);
  define_access(module);
  define_teams(module);
  define_multicast(module);
  define_streams(module);
  module.def("describe_dlpack", describe_dlpack);
  pthread_atfork(nullptr, nullptr, [] { calls_in_flight = 0; });
  // An attachment that outlasts the interpreter may be a daemon thread's, which is still in one of
  // NumPy's loops. So its memory stays mapped.
  Py_AtExit([] { uma_fence_release(); });
}
