// Tells managed memory from other paged memory. Safe in a signal handler.
#pragma once

namespace uma::lib::managed {

bool is_managed(const void* pointer);

}  // namespace uma::lib::managed
