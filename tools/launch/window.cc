// No one window suits every tool: TSan allows programs only addresses where ASan keeps its shadow.
#include "tools/launch/window.h"

#include "tools/launch/instrumentation.h"

namespace uma::tools {
namespace {

// TSan leaves programs the first 512 GiB, and valgrind keeps a table entry for every 64 KiB.
constexpr WindowSpec kLowWindow{0x8'0000'0000, 16 * kGiB};
// With its private addresses, it ends below the heap of every ASan.
constexpr WindowSpec kWideWindow{0x2000'0000'0000, 32 * kTiB};

Topology with_window(const Job& job, Topology topology, const WindowSpec& usual) {
  if (topology.window.is_given) return topology;
  const Instrumentation tools = find_instrumentation(job);
  topology.window = tools.valgrind || tools.thread_sanitizer ? kLowWindow : usual;
  return topology;
}

}  // namespace

Topology with_window_for(const Job& job, Topology topology) {
  return with_window(job, std::move(topology), {});
}

Topology with_wide_window_for(const Job& job, Topology topology, bool checked) {
  return with_window(job, std::move(topology),
                     {kWideWindow.base, kWideWindow.bytes / (checked ? 4 : 1)});
}

}  // namespace uma::tools
