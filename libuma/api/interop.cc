// What libraries need that run beside libuma.
#include <uma/interop.h>

#include "libuma/device/process.h"
#include "libuma/device/progress.h"
#include "libuma/inspect/kernel_tally.h"
#include "libuma/support/arguments.h"
#include "libuma/window/window.h"

using namespace uma::lib;

int uma_is_fabric(const void* ptr) { return touches_window(ptr, 1) ? 1 : 0; }

uma_status uma_add_progress_callback(uma_progress_callback callback, void* argument) {
  return with_process([&](Process&) { return change_progress_callback(callback, argument, true); });
}

uma_status uma_remove_progress_callback(uma_progress_callback callback, void* argument) {
  return with_process(
      [&](Process&) { return change_progress_callback(callback, argument, false); });
}

uma_status uma_count_kernel_traffic(const char* kernel, const char* place, uint64_t bytes_read,
                                    uint64_t bytes_written) {
  return with_process([&](Process& process) {
    require_pointer(kernel, "kernel");
    require_pointer(place, "place");
    process.feature<inspect::KernelCounts>().add(kernel, place, bytes_read, bytes_written);
    return UMA_OK;
  });
}
