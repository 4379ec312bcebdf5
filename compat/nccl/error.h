// How a call of the built-in NCCL fails, and the sentence that it leaves.
#pragma once

#include <nccl.h>
#include <uma/status.h>

#include <functional>
#include <optional>
#include <string>

namespace uma::nccl {

// Thrown inside the library only.
struct Error {
  ncclResult_t result;
  std::string sentence;
};

// Each throws unless its argument is a success.
void check(uma_status status);
void check(cudaError_t error);
void check_rank(const char* name, int rank, int ranks);
void require_pointer(const auto* pointer, const char* name) {
  if (pointer == nullptr) throw Error{ncclInvalidArgument, std::string(name) + " is null"};
}

// What `body` throws, as an Error.
std::optional<Error> attempt(const std::function<void()>& body);

// Keeps the sentence for ncclGetLastError, and prints it under NCCL_DEBUG or UMA_LOG.
void report(const std::string& context, const Error& error);
std::string last_reported();

}  // namespace uma::nccl
