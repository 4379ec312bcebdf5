// Tells fabric pointers from ordinary ones, for libraries that are handed both.
#include <uma/interop.h>

#include "libuma/src/trap/window.h"

int uma_is_fabric(const void* ptr) { return uma::lib::touches_window(ptr, 1) ? 1 : 0; }
