#include "libuma/support/error.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>

namespace uma::lib {
namespace {

// Static TLS, which a signal handler may touch, is scarce in a library that is loaded late.
constexpr size_t kErrorBytes = 416;
constexpr size_t kLeadBytes = 32;

// Room for the rank and device, and then the sentence.
[[gnu::tls_model(
    "initial-exec")]] constinit thread_local char last_error[kLeadBytes + kErrorBytes]{};

// It goes by way of a copy, since the parts are often made from the last sentence.
void record(const char* sentence, const char* cause) {
  char copy[kErrorBytes];
  if (snprintf(copy, sizeof copy, "%s%s%s", sentence, *cause != '\0' ? ": " : "", cause) < 0)
    return;
  snprintf(last_error + kLeadBytes, kErrorBytes, "%s", copy);
}

}  // namespace

uma_status fail(uma_status status, const char* format, ...) {
  char sentence[kErrorBytes];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(sentence, sizeof sentence, format, arguments);
  va_end(arguments);
  record(sentence, "");
  return status;
}

uma_status fail_while(uma_status status, const char* format, ...) {
  char action[128];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(action, sizeof action, format, arguments);
  va_end(arguments);
  record(action, last_sentence());
  return status;
}

const char* last_sentence() { return last_error + kLeadBytes; }

const char* last_sentence_of(int rank, int device) {
  if (*last_sentence() == '\0') return last_sentence();
  char lead[kLeadBytes];
  const size_t bytes = std::clamp<size_t>(
      snprintf(lead, sizeof lead, "rank %d (device %d): ", rank, device), 0, sizeof lead - 1);
  char* start = last_error + kLeadBytes - bytes;
  std::copy_n(lead, bytes, start);
  return start;
}

}  // namespace uma::lib

const char* uma_status_name(uma_status status) {
#define UMA_NAME(name) \
  case name:           \
    return #name;
  switch (status) {
    UMA_NAME(UMA_OK)
    UMA_NAME(UMA_ERROR_INVALID_ARGUMENT)
    UMA_NAME(UMA_ERROR_NOT_INITIALIZED)
    UMA_NAME(UMA_ERROR_NO_FABRIC)
    UMA_NAME(UMA_ERROR_UNSUPPORTED)
    UMA_NAME(UMA_ERROR_OUT_OF_MEMORY)
    UMA_NAME(UMA_ERROR_UNKNOWN_DEVICE)
    UMA_NAME(UMA_ERROR_NOT_OWNED)
    UMA_NAME(UMA_ERROR_INVALID_HANDLE)
    UMA_NAME(UMA_ERROR_STALE_HANDLE)
    UMA_NAME(UMA_ERROR_WRONG_CLUSTER)
    UMA_NAME(UMA_ERROR_ACCESS_DENIED)
    UMA_NAME(UMA_ERROR_OUT_OF_BOUNDS)
    UMA_NAME(UMA_ERROR_NOT_MAPPED)
    UMA_NAME(UMA_ERROR_MISALIGNED)
    UMA_NAME(UMA_ERROR_NODE_LOST)
    UMA_NAME(UMA_ERROR_TIMEOUT)
    UMA_NAME(UMA_ERROR_NOT_READY)
    UMA_NAME(UMA_ERROR_LIMIT)
    UMA_NAME(UMA_ERROR_MISMATCH)
    UMA_NAME(UMA_ERROR_RANK_LOST)
    UMA_NAME(UMA_ERROR_NO_ROUTE)
    UMA_NAME(UMA_ERROR_NO_MANAGER)
    UMA_NAME(UMA_ERROR_SWITCH_LOST)
    UMA_NAME(UMA_ERROR_PROTOCOL)
    UMA_NAME(UMA_ERROR_POISONED)
    UMA_NAME(UMA_ERROR_SYSTEM)
  }
#undef UMA_NAME
  return "an unknown status";
}
