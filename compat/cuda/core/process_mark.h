// A word by which another process on this machine can tell whether this one has ended.
#pragma once

#include <cstdint>

namespace uma::cuda::api {

uint64_t own_process_mark();
// False if that cannot be told, as for a process in another PID namespace.
bool has_process_ended(uint64_t mark);

}  // namespace uma::cuda::api
