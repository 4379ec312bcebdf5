#include "compat/mpi/layer/call.h"

#include <cstdio>
#include <cstring>

#include "compat/mpi/plugin.h"

namespace uma::mpi {
namespace {

int error_class_of(uma_status status) {
  switch (status) {
    case UMA_ERROR_OUT_OF_MEMORY:
      return MPI_ERR_NO_MEM;
    case UMA_ERROR_ACCESS_DENIED:
    case UMA_ERROR_NOT_MAPPED:
    case UMA_ERROR_OUT_OF_BOUNDS:
      return MPI_ERR_BUFFER;
    case UMA_ERROR_INVALID_ARGUMENT:
      return MPI_ERR_ARG;
    default:
      return MPI_ERR_OTHER;
  }
}

}  // namespace

void check(uma_status status) {
  if (status == UMA_OK) return;
  throw Error{error_class_of(status),
              std::string(uma_status_name(status)) + ": " + uma_last_error()};
}

void check_mpi(int code) {
  if (code == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING] = {};
  int length = 0;
  PMPI_Error_string(code, text, &length);
  throw Error{code, text};
}

// A predefined class has no room for the cause, so that is printed whatever the handler does.
int Call::raise(const Error& error) const {
  std::fprintf(stderr, "uma: %s: %s\n", name_, error.sentence.c_str());
  if (win != MPI_WIN_NULL) {
    PMPI_Win_call_errhandler(win, error.code);
  } else {
    PMPI_Comm_call_errhandler(comm != MPI_COMM_NULL ? comm : MPI_COMM_WORLD, error.code);
  }
  return error.code;
}

}  // namespace uma::mpi

void* uma_mpi_find_1(const char* name) {
  using namespace uma::mpi;
  for (const auto list :
       {life_cycle_entries, communicator_entries, collective_entries, library_collective_entries,
        message_entries, request_entries, window_entries, cuda_support_entries}) {
    for (const Entry& entry : list()) {
      if (std::strcmp(entry.name, name) == 0) return entry.function;
    }
  }
  return nullptr;
}
