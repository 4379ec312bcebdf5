// Faults on the connections that this daemon dials, in both directions.
//
// They belong to the process, and so outlast a daemon's starting over: a node that is cut off stays
// cut off under its new epoch.
#pragma once

#include "net/chaos/order.h"
#include "net/media/medium.h"

namespace uma::chaos {

// The same medium, whose dialled connections suffer the faults of that link: a plane, or
// kControlWire.
std::shared_ptr<media::Medium> with_link_faults(Loop& loop, int link,
                                                std::shared_ptr<media::Medium> medium);

// Starts a link fault. Throws a Failure if too many are active.
void start_link_fault(const Order& order, TimePoint now);
void end_link_faults();

}  // namespace uma::chaos
