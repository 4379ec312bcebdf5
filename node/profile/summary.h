// A Meter's counters as a report has them.
#pragma once

#include "net/messages/status.h"
#include "node/core/meter.h"
#include "node/core/service.h"

namespace uma::node {

std::vector<messages::PortTraffic> summarize_ports(const Context& context);
std::map<std::string, messages::OperationCount> summarize_operations(const Meter& meter);
std::map<std::string, messages::Latency> summarize_latency(const Meter& meter);
messages::Traffic summarize_traffic(const Meter& meter);
std::vector<messages::AllocationUse> summarize_allocations(const Ledger& ledger, size_t limit);
// The spans from number `first` on.
std::vector<messages::Span> summarize_spans(const Meter& meter, uint64_t first);

}  // namespace uma::node
