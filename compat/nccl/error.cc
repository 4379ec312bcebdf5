#include "compat/nccl/error.h"

#include <strings.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>

namespace uma::nccl {
namespace {

// Streams' threads may outlive the destructors of statics.
struct LastError {
  std::mutex mutex;
  std::string sentence;
};
LastError& last_error = *new LastError;

ncclResult_t result_of(uma_status status) {
  switch (status) {
    case UMA_ERROR_NODE_LOST:
    case UMA_ERROR_RANK_LOST:
    case UMA_ERROR_SWITCH_LOST:
    case UMA_ERROR_TIMEOUT:
      return ncclRemoteError;
    case UMA_ERROR_MISMATCH:
      return ncclInvalidUsage;
    case UMA_ERROR_INVALID_ARGUMENT:
    case UMA_ERROR_NOT_MAPPED:
    case UMA_ERROR_OUT_OF_BOUNDS:
    case UMA_ERROR_ACCESS_DENIED:
      return ncclInvalidArgument;
    case UMA_ERROR_OUT_OF_MEMORY:
    case UMA_ERROR_POISONED:
      return ncclUnhandledCudaError;
    default:
      return ncclSystemError;
  }
}

bool is_set_but_not_to(const char* variable, const char* quiet) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0' && strcasecmp(value, quiet) != 0;
}

}  // namespace

void check(uma_status status) {
  if (status != UMA_OK) throw Error{result_of(status), uma_last_error()};
}

void check(cudaError_t error) {
  if (error != cudaSuccess) throw Error{ncclUnhandledCudaError, cudaGetErrorString(error)};
}

void check_rank(const char* name, int rank, int ranks) {
  if (rank >= 0 && rank < ranks) return;
  throw Error{ncclInvalidArgument, std::string(name) + " is " + std::to_string(rank) +
                                       ", but the ranks are 0 to " + std::to_string(ranks - 1)};
}

std::optional<Error> attempt(const std::function<void()>& body) {
  try {
    body();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  } catch (const std::exception& error) {
    return Error{ncclSystemError, error.what()};
  }
}

void report(const std::string& context, const Error& error) {
  const std::lock_guard lock(last_error.mutex);
  last_error.sentence = context + ": " + error.sentence;
  if (is_set_but_not_to("NCCL_DEBUG", "version") || is_set_but_not_to("UMA_LOG", "off"))
    std::fprintf(stderr, "uma: %s\n", last_error.sentence.c_str());
}

std::string last_reported() {
  const std::lock_guard lock(last_error.mutex);
  return last_error.sentence;
}

}  // namespace uma::nccl
