// Joins the fabric in MPI_Init, keeps MPI moving while a thread waits there, and leaves it last.
#include "compat/mpi/layer/life_cycle.h"

#include <cstdio>
#include <cstdlib>

#include "compat/mpi/layer/communicator.h"
#include "compat/mpi/layer/window.h"

namespace uma::mpi {
namespace {

// Programs call MPI_Finalize from exit handlers, after destructors would have run.
Layer& state = *new Layer;
MPI_Comm quiet_world = MPI_COMM_NULL;  // no message is ever sent on it
int thread_level = MPI_THREAD_SINGLE;
constinit thread_local bool is_main_thread = false;

std::string variable(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

void read_settings() {
  const std::string scope = variable("UMA_MPI", "on");
  if (scope != "on" && scope != "shared") {
    throw Error{MPI_ERR_ARG, "UMA_MPI is \"" + scope + "\"; it can be on, shared or off"};
  }
  state.shared_spans_fabric = scope == "shared";
  state.prints_summary = variable("UMA_MPI_SUMMARY", "0") != "0";
  state.window_mode = variable("UMA_MPI_WINDOW", "managed");
  if (!mode_named(state.window_mode)) {
    throw Error{MPI_ERR_ARG,
                "UMA_MPI_WINDOW is \"" + state.window_mode + "\"; it can be " + kModeChoices};
  }
}

// The program's own waits come here too, on any of its threads.
void make_progress(void* /*argument*/) {
  const bool may_call = Call::is_open() || thread_level == MPI_THREAD_MULTIPLE ||
                        (thread_level != MPI_THREAD_SERIALIZED && is_main_thread);
  if (may_call) poll_library();
}

int stop(MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*extra*/) {
  // It is a barrier too, so no rank's memory goes while another still reads it.
  finish_summary(state.prints_summary);
  leave_team_of(MPI_COMM_WORLD);
  layer_is_active = false;
  uma_remove_progress_callback(make_progress, nullptr);
  PMPI_Comm_free(&quiet_world);
  PMPI_Comm_free(&state.self);
  PMPI_Comm_free_keyval(&state.team_key);
  PMPI_Comm_free_keyval(&state.alltoall_key);
  PMPI_Win_free_keyval(&state.window_key);
  if (uma_finalize() != UMA_OK) std::fprintf(stderr, "uma: MPI_Finalize: %s\n", uma_last_error());
  return MPI_SUCCESS;
}

void warn_of_lone_ranks() {
  if (uma_rank() != 0 || uma_size() == 1 || Communicator(MPI_COMM_WORLD).size != 1) return;
  std::fprintf(stderr,
               "uma: each of these %d ranks is an MPI job of its own; start them with their MPI's "
               "launcher, as in `uma run --mpi -- mpirun -n %d PROGRAM`\n",
               uma_size(), uma_size());
}

void start() {
  read_settings();
  check(uma_init());
  warn_of_lone_ranks();
  is_main_thread = true;
  check_mpi(PMPI_Query_thread(&thread_level));
  check_mpi(PMPI_Comm_dup(MPI_COMM_WORLD, &quiet_world));
  check_mpi(PMPI_Comm_dup(MPI_COMM_SELF, &state.self));
  check_mpi(PMPI_Comm_set_errhandler(state.self, MPI_ERRORS_RETURN));
  check_mpi(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget_team, &state.team_key, nullptr));
  check_mpi(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN,
                                    &state.alltoall_key, nullptr));
  check_mpi(PMPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, MPI_WIN_NULL_DELETE_FN, &state.window_key,
                                   nullptr));
  // MPI_Finalize deletes these attributes latest first, so libraries that clean up in their own
  // still have the fabric.
  int key = MPI_KEYVAL_INVALID;
  check_mpi(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop, &key, nullptr));
  check_mpi(PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr));
  check_mpi(PMPI_Comm_free_keyval(&key));
  check(uma_add_progress_callback(make_progress, nullptr));
  layer_is_active = true;
}

// A rank that went on without the fabric would take another path than the rest.
int start_or_abort(int code) {
  if (code != MPI_SUCCESS) return code;
  try {
    start();
    return code;
  } catch (const Error& error) {
    std::fprintf(stderr, "uma: MPI_Init: %s\n", error.sentence.c_str());
    return PMPI_Abort(MPI_COMM_WORLD, 1);
  }
}

int init(int* argc, char*** argv) { return start_or_abort(PMPI_Init(argc, argv)); }

int init_thread(int* argc, char*** argv, int required, int* provided) {
  return start_or_abort(PMPI_Init_thread(argc, argv, required, provided));
}

}  // namespace

const Layer& layer() { return state; }

// A probe moves nothing if it finds a message, nor in MPICH if it is on a single rank.
void poll_library() {
  int found = 0;
  PMPI_Iprobe(MPI_ANY_SOURCE, 0, quiet_world, &found, MPI_STATUS_IGNORE);
}

std::span<const Entry> life_cycle_entries() {
  static const Entry entries[] = {{"MPI_Init", reinterpret_cast<void*>(init)},
                                  {"MPI_Init_thread", reinterpret_cast<void*>(init_thread)}};
  return entries;
}

}  // namespace uma::mpi
