// The MPI calls on windows. Those on the library's own windows go on to it.
#include <cstdio>
#include <mutex>
#include <tuple>

#include "compat/mpi/layer/life_cycle.h"
#include "compat/mpi/layer/window.h"

namespace uma::mpi {
namespace {

constexpr const char* kModeKey = "uma_mode";
constexpr const char* kPaddingKey = "alloc_shared_noncontig";

// Spares programs without shared windows the look-up.
constinit std::atomic<int> window_count{0};
// Making a handle is a collective on the layer's one private communicator.
constinit std::mutex handle_mutex;

Window* window_of(MPI_Win win) {
  Window* window = nullptr;
  int found = 0;
  if (window_count.load(std::memory_order_relaxed) == 0 || win == MPI_WIN_NULL) return nullptr;
  PMPI_Win_get_attr(win, layer().window_key, static_cast<void*>(&window), &found);
  return found != 0 ? window : nullptr;
}

std::string value_in(MPI_Info info, const char* key, const std::string& otherwise) {
  char value[MPI_MAX_INFO_VAL + 1] = {};
  int found = 0;
  if (info != MPI_INFO_NULL) check_mpi(PMPI_Info_get(info, key, MPI_MAX_INFO_VAL, value, &found));
  return found != 0 ? value : otherwise;
}

MPI_Win make_handle(Window* window) {
  const std::lock_guard lock(handle_mutex);
  MPI_Win win = MPI_WIN_NULL;
  void* nothing = nullptr;
  check_mpi(PMPI_Win_allocate_shared(0, 1, MPI_INFO_NULL, layer().self,
                                     static_cast<void*>(&nothing), &win));
  check_mpi(PMPI_Win_set_errhandler(win, MPI_ERRORS_ARE_FATAL));
  check_mpi(PMPI_Win_set_attr(win, layer().window_key, window));
  ++window_count;
  return win;
}

struct Allocate {
  int operator()(Call& call, auto library, MPI_Aint bytes, auto unit, MPI_Info info,
                 MPI_Comm handle, void* base, MPI_Win* win) const {
    Communicator comm(call.comm = handle);
    Path path = comm.path() == Path::kOneRank ? Path::kFabric : comm.path();
    if (base == nullptr || win == nullptr) path = Path::kBadArgument;
    if (path == Path::kFabric && comm.join() == Path::kNoRoute) path = Path::kNoRoute;
    count_call(Row::kWindow, path);
    if (path != Path::kFabric) return library(bytes, unit, info, handle, base, win);

    const auto mode = mode_named(value_in(info, kModeKey, layer().window_mode));
    const bool is_padded = value_in(info, kPaddingKey, "false") == "true";
    auto window = std::make_unique<Window>(
        handle,
        Window::Part{bytes, unit, mode ? static_cast<int>(*mode) : -1, is_padded, uma_device()});
    *win = make_handle(window.get());
    *static_cast<void**>(base) = window.release()->part(comm.rank).base;
    return MPI_SUCCESS;
  }
};

struct FreeWindow {
  int operator()(Call& /*call*/, auto library, MPI_Win* win) const {
    Window* window = win != nullptr ? window_of(*win) : nullptr;
    // The program's attribute callbacks run first, and may still use the memory.
    const int code = library(win);
    if (window == nullptr || code != MPI_SUCCESS) return code;
    --window_count;
    // Such a receive may have its buffer in the window.
    settle_freed_requests();
    std::unique_ptr<Window>(window)->free();
    return code;
  }
};

// The library's own windows reach their memory with no stand-in.
void warn_if_fabric(const char* name, const void* base, MPI_Aint bytes) {
  static constinit std::atomic<bool> has_warned{false};
  if (bytes <= 0 || uma_is_fabric(base) == 0 || has_warned.exchange(true)) return;
  std::fprintf(stderr,
               "uma: %s: %p is fabric memory, which the MPI library may fail to reach; use "
               "ordinary memory, or the shared window's own one-sided calls\n",
               name, base);
}

struct Create {
  int operator()(Call& /*call*/, auto library, void* base, MPI_Aint bytes, auto... rest) const {
    warn_if_fabric("MPI_Win_create", base, bytes);
    return library(base, bytes, rest...);
  }
};

struct Attach {
  int operator()(Call& /*call*/, auto library, MPI_Win win, void* base, MPI_Aint bytes) const {
    warn_if_fabric("MPI_Win_attach", base, bytes);
    return library(win, base, bytes);
  }
};

// `kRun` takes the window, and then all the arguments. The handle is `kFromEnd` before the last.
template <auto kRun, size_t kFromEnd = 0>
struct OnWindow {
  int operator()(Call& call, auto library, auto... arguments) const {
    const MPI_Win win = std::get<sizeof...(arguments) - 1 - kFromEnd>(std::tie(arguments...));
    Window* window = window_of(win);
    if (window == nullptr) return library(arguments...);
    call.win = win;
    kRun(*window, arguments...);
    return MPI_SUCCESS;
  }
};

// For the calls that a program repeats while it waits for another rank to write the window. That
// rank may first need one of this one's messages.
template <auto kRun>
constexpr auto polling = [](Window& window, auto... arguments) {
  poll_library();
  kRun(window, arguments...);
};

// The form with a request. The origin's side is complete on return, so the request is too.
template <auto kRun>
constexpr auto with_request = [](Window& window, auto... arguments) {
  const std::tuple all(arguments...);
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    kRun(window, std::get<kIndex>(all)...);
  }(std::make_index_sequence<sizeof...(arguments) - 1>{});
  check_mpi(PMPI_Isend(nullptr, 0, MPI_BYTE, MPI_PROC_NULL, 0, layer().self,
                       std::get<sizeof...(arguments) - 1>(all)));
};

constexpr auto query = [](Window& window, MPI_Win, int rank, MPI_Aint* bytes, auto* unit,
                          void* base) {
  if (rank == MPI_PROC_NULL) {
    for (rank = 0; rank + 1 < window.comm().size && window.part(rank).bytes == 0;) ++rank;
  }
  const Window::Part& part = window.part(rank);
  *bytes = part.bytes;
  *unit = static_cast<std::remove_reference_t<decltype(*unit)>>(part.unit);
  *static_cast<void**>(base) = part.base;
};

struct GetAttribute {
  int operator()(Call& /*call*/, auto library, MPI_Win win, int key, void* value,
                 int* found) const {
    const int code = library(win, key, value, found);
    Window* window = code == MPI_SUCCESS ? window_of(win) : nullptr;
    if (const auto own = window != nullptr ? window->attribute(key) : std::nullopt) {
      *static_cast<void**>(value) = *own;
    }
    return code;
  }
};

void get_group(Window& window, MPI_Win /*win*/, MPI_Group* group) {
  check_mpi(PMPI_Comm_group(window.comm().handle, group));
}

void get_info(Window& window, MPI_Win win, MPI_Info* info) {
  check_mpi(PMPI_Win_get_info(win, info));
  check_mpi(PMPI_Info_set(*info, kModeKey, name_of_mode(window.part(0).mode)));
  check_mpi(PMPI_Info_set(*info, kPaddingKey, window.part(0).is_padded != 0 ? "true" : "false"));
}

constexpr auto fence = [](Window& window, int, MPI_Win) { window.fence(); };
constexpr auto post = [](Window& window, MPI_Group group, int assertions, MPI_Win) {
  window.post(group, assertions);
};
constexpr auto start_access = [](Window& window, MPI_Group group, int assertions, MPI_Win) {
  window.start(group, assertions);
};
constexpr auto complete = [](Window& window, MPI_Win) { window.complete(); };
constexpr auto wait = [](Window& window, MPI_Win) { window.finish_exposure(true); };
constexpr auto test = [](Window& window, MPI_Win, int* done) {
  *done = window.finish_exposure(false) ? 1 : 0;
};
constexpr auto lock = [](Window& window, int type, int rank, int assertions, MPI_Win) {
  window.lock(type, rank, assertions);
};
constexpr auto unlock = [](Window& window, int rank, MPI_Win) { window.unlock(rank); };
constexpr auto lock_all = [](Window& window, int assertions, MPI_Win) {
  window.lock_all(assertions);
};
constexpr auto unlock_all = [](Window& window, MPI_Win) { window.unlock_all(); };
constexpr auto synchronize = [](Window&, auto...) { Window::synchronize(); };
constexpr auto nothing = [](Window&, auto...) {};

void put(Window& window, const void* origin, MPI_Count count, MPI_Datatype type, int rank,
         MPI_Aint place, MPI_Count target_count, MPI_Datatype target_type, MPI_Win /*win*/) {
  window.put({origin, count, type}, {rank, place, target_count, target_type});
}

void get(Window& window, void* origin, MPI_Count count, MPI_Datatype type, int rank, MPI_Aint place,
         MPI_Count target_count, MPI_Datatype target_type, MPI_Win /*win*/) {
  window.get({origin, count, type}, {rank, place, target_count, target_type});
}

void accumulate(Window& window, const void* origin, MPI_Count count, MPI_Datatype type, int rank,
                MPI_Aint place, MPI_Count target_count, MPI_Datatype target_type, MPI_Op op,
                MPI_Win /*win*/) {
  window.accumulate({origin, count, type}, nullptr, {rank, place, target_count, target_type}, op);
}

void get_accumulate(Window& window, const void* origin, MPI_Count count, MPI_Datatype type,
                    void* old, MPI_Count old_count, MPI_Datatype old_type, int rank, MPI_Aint place,
                    MPI_Count target_count, MPI_Datatype target_type, MPI_Op op, MPI_Win /*win*/) {
  const Typed result(old, old_count, old_type);
  window.accumulate({origin, count, op != MPI_NO_OP ? type : MPI_DATATYPE_NULL}, &result,
                    {rank, place, target_count, target_type}, op);
}

void fetch_and_op(Window& window, const void* origin, void* old, MPI_Datatype type, int rank,
                  MPI_Aint place, MPI_Op op, MPI_Win win) {
  get_accumulate(window, origin, 1, type, old, 1, type, rank, place, 1, type, op, win);
}

void compare_and_swap(Window& window, const void* desired, const void* expected, void* old,
                      MPI_Datatype type, int rank, MPI_Aint place, MPI_Win /*win*/) {
  window.compare_and_swap(desired, expected, old, {rank, place, 1, type});
}

}  // namespace

std::span<const Entry> window_entries() {
  static const Entry entries[] = {
      UMA_MPI_COUNTED(Win_allocate_shared, Allocate),
      UMA_MPI_COUNTED(Win_shared_query, OnWindow<query, 4>),
      UMA_MPI_COUNTED(Win_create, Create),
      UMA_MPI_ENTRY(Win_attach, Attach),
      UMA_MPI_ENTRY(Win_free, FreeWindow),
      UMA_MPI_ENTRY(Win_get_attr, GetAttribute),
      UMA_MPI_ENTRY(Win_get_group, OnWindow<get_group, 1>),
      UMA_MPI_ENTRY(Win_get_info, OnWindow<get_info, 1>),
      UMA_MPI_ENTRY(Win_fence, OnWindow<fence>),
      UMA_MPI_ENTRY(Win_post, OnWindow<post>),
      UMA_MPI_ENTRY(Win_start, OnWindow<start_access>),
      UMA_MPI_ENTRY(Win_complete, OnWindow<complete>),
      UMA_MPI_ENTRY(Win_wait, OnWindow<wait>),
      UMA_MPI_ENTRY(Win_test, OnWindow<test, 1>),
      UMA_MPI_ENTRY(Win_lock, OnWindow<lock>),
      UMA_MPI_ENTRY(Win_unlock, OnWindow<polling<unlock>>),
      UMA_MPI_ENTRY(Win_lock_all, OnWindow<lock_all>),
      UMA_MPI_ENTRY(Win_unlock_all, OnWindow<polling<unlock_all>>),
      UMA_MPI_ENTRY(Win_sync, OnWindow<polling<synchronize>>),
      UMA_MPI_ENTRY(Win_flush, OnWindow<polling<synchronize>>),
      UMA_MPI_ENTRY(Win_flush_all, OnWindow<polling<synchronize>>),
      UMA_MPI_ENTRY(Win_flush_local, OnWindow<polling<nothing>>),
      UMA_MPI_ENTRY(Win_flush_local_all, OnWindow<polling<nothing>>),
      UMA_MPI_COUNTED(Put, OnWindow<put>),
      UMA_MPI_COUNTED(Rput, OnWindow<with_request<put>, 1>),
      UMA_MPI_COUNTED(Get, OnWindow<get>),
      UMA_MPI_COUNTED(Rget, OnWindow<polling<with_request<get>>, 1>),
      UMA_MPI_COUNTED(Accumulate, OnWindow<accumulate>),
      UMA_MPI_COUNTED(Raccumulate, OnWindow<with_request<accumulate>, 1>),
      UMA_MPI_COUNTED(Get_accumulate, OnWindow<get_accumulate>),
      UMA_MPI_COUNTED(Rget_accumulate, OnWindow<polling<with_request<get_accumulate>>, 1>),
      UMA_MPI_ENTRY(Fetch_and_op, OnWindow<fetch_and_op>),
      UMA_MPI_ENTRY(Compare_and_swap, OnWindow<compare_and_swap>),
  };
  return entries;
}

}  // namespace uma::mpi
