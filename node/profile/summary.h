// A Meter's counters as JSON. docs/seeing.md describes the keys.
#pragma once

#include "node/core/meter.h"
#include "node/core/service.h"

namespace uma::node {

control::Json summarize_ports(const Context& context);
control::Json summarize_operations(const Meter& meter);
control::Json summarize_latency(const Meter& meter);
control::Json summarize_traffic(const Meter& meter);
control::Json summarize_allocations(const Ledger& ledger, size_t limit);
// The spans from number `first` on, as rows of
// [start in ns since 1970, ns, activity, local port, remote port, bytes].
control::Json summarize_spans(const Meter& meter, uint64_t first);

}  // namespace uma::node
