// The calls that give the library's version, and its errors in words.
#include "compat/nccl/entry.h"

namespace uma::nccl {
namespace {

void get_version(int* version) {
  require_pointer(version, "the version");
  *version = NCCL_VERSION_CODE;
}

const char* error_string(ncclResult_t result) noexcept {
  constexpr const char* kStrings[ncclNumResults] = {
      "no error",
      "a CUDA call failed (NCCL_DEBUG=WARN says more)",
      "a system call or the fabric failed (NCCL_DEBUG=WARN says more)",
      "internal error (NCCL_DEBUG=WARN says more)",
      "invalid argument (NCCL_DEBUG=WARN says more)",
      "invalid usage (NCCL_DEBUG=WARN says more)",
      "another rank or its node is gone (NCCL_DEBUG=WARN says more)",
      "the operation is in progress"};
  return static_cast<unsigned>(result) < ncclNumResults ? kStrings[result] : "unknown result";
}

const char* last_error_sentence(ncclComm_t comm) noexcept {
  thread_local std::string sentence;
  std::optional<Error> failure;
  attempt([&] { failure = Communicator::find(comm)->failure(); });
  sentence = failure ? failure->sentence : last_reported();
  return sentence.c_str();
}

}  // namespace

std::span<const Entry> library_entries() {
  static const Entry entries[] = {
      UMA_NCCL_ENTRY(ncclGetVersion, get_version),
      {"ncclGetErrorString", reinterpret_cast<void*>(error_string)},
      {"ncclGetLastError", reinterpret_cast<void*>(last_error_sentence)}};
  return entries;
}

}  // namespace uma::nccl
