#include "compat/shmem/src/call.h"

#include <uma/fabric.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "compat/shmem/src/runtime.h"
#include "compat/shmem/src/settings.h"

namespace uma::shmem {
namespace {

[[gnu::format(printf, 2, 0)]] void print(const char* name, const char* format, va_list arguments) {
  char sentence[768];
  std::vsnprintf(sentence, sizeof sentence, format, arguments);
  const Runtime* job = Runtime::current();
  if (const int pe = job != nullptr ? job->own : uma_rank(); pe >= 0) {
    std::fprintf(stderr, "uma: PE %d: %s: %s\n", pe, name, sentence);
  } else {
    std::fprintf(stderr, "uma: %s: %s\n", name, sentence);
  }
}

}  // namespace

void Call::say(const char* format, ...) const {
  va_list arguments;
  va_start(arguments, format);
  print(name, format, arguments);
  va_end(arguments);
}

void Call::fail(const char* format, ...) const {
  // Once the job is ending, calls fail because other PEs have gone, and that is no news.
  follow_if_job_is_ending();
  va_list arguments;
  va_start(arguments, format);
  print(name, format, arguments);
  va_end(arguments);
  if (is_debugging()) std::abort();
  end_job(EXIT_FAILURE, Handlers::kSkip);
}

}  // namespace uma::shmem
