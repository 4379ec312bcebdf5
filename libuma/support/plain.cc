#include "libuma/support/plain.h"

#include "base/arch/emulator/emulate.h"

namespace uma::lib {

// These cannot be looked up on first use: dlsym may call an allocator that calls them.
constinit std::atomic<MoveFunction> next_memmove{arch::bare_move};
constinit std::atomic<FillFunction> next_memset{arch::bare_fill};

}  // namespace uma::lib
