// This thread's last failure. Recording and reading it are safe in a signal handler.
#pragma once

#include <uma/status.h>

#include <new>

#include "base/failure.h"

namespace uma::lib {

// Records the sentence for uma_last_error(), and returns `status`.
[[gnu::cold, gnu::format(printf, 2, 3)]] uma_status fail(uma_status status, const char* format,
                                                         ...);

// Puts what was being done, and a colon, before the recorded sentence, and returns `status`.
[[gnu::cold, gnu::format(printf, 2, 3)]] uma_status fail_while(uma_status status,
                                                               const char* format, ...);

const char* last_sentence();
// The recorded sentence, led by "rank 3 (device 5): ".
const char* last_sentence_of(int rank, int device);

// Throws this thread's last failure, unless `status` is UMA_OK.
inline void require(uma_status status) {
  if (status != UMA_OK) throw Failure(status, last_sentence());
}

// Runs `body`, and turns an exception into a status. A cancellation or a jump unwinds through it.
template <class Body>
uma_status guarded(Body&& body) {
  try {
    return body();
  } catch (const Failure& failure) {
    return fail(failure.status(), "%s", failure.what());
  } catch (const std::bad_alloc&) {
    return fail(UMA_ERROR_OUT_OF_MEMORY, "this process is out of memory");
  } catch (const std::exception& error) {
    return fail(UMA_ERROR_SYSTEM, "%s", error.what());
  }
}

}  // namespace uma::lib

// Returns from the calling function unless `call` gives UMA_OK.
#define UMA_TRY(call)                                                               \
  do {                                                                              \
    if (const uma_status uma_tried = (call); uma_tried != UMA_OK) return uma_tried; \
  } while (false)
