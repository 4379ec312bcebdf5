// The faults that every daemon can inflict on itself.
//
// Doing it to itself needs no privilege and works in any container, and a fault with a duration
// ends without another word from outside.
#pragma once

#include "net/chaos/order.h"
#include "net/loop/loop.h"

namespace uma::chaos {

// Kills, freezes or restarts this process, or impairs or heals its links. It begins a moment later,
// so that the reply to the order leaves first. Throws a Failure for any other fault.
void inflict_on_self(Loop& loop, const Order& order);

// Makes a restart listen where this process does, in place of a "--listen" with port 0.
void keep_listen_address(const std::string& address);

}  // namespace uma::chaos
