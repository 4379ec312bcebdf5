// Runs one request's operations on a home's memory.
#pragma once

#include <uma/status.h>

#include "protocol/semantic/ended_owner.h"
#include "protocol/semantic/operation.h"

namespace uma {

enum class Access { kRead, kWrite };

// A home's memory, behind its grants.
class Memory {
 public:
  virtual ~Memory() = default;
  // Checks the key, channel, rights and bounds, and sets `data` to the first byte.
  virtual uma_status open(ChannelId channel, FabricAddress address, GrantKey key, uint64_t bytes,
                          Access access, std::byte*& data) = 0;
  // For a key that opens nothing any more.
  virtual EndedOwner ended_owner(GrantKey /*key*/) const { return {}; }
};

struct Outcome {
  uma_status status = UMA_OK;  // of the first operation that failed
  FabricAddress failed_address;
  EndedOwner ended_owner;
};

// The operations are untrusted. One that is refused does not stop the rest, since a batch holds
// unrelated writes; one that is malformed does. Results go to `answer` for as long as they fit.
Outcome execute(Memory& memory, ChannelId channel, Bytes operations, MutableBytes answer);

}  // namespace uma
