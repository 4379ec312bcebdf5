// What a tool may learn about the cache.
#pragma once

#include "base/bytes.h"
#include "protocol/fabric/address.h"

namespace uma::lib {

// It is called with the cache locked and all signals blocked, often in a signal handler. It may
// read the bytes that it is given and use the port, but no other fabric memory.
class CacheObserver {
 public:
  virtual ~CacheObserver() = default;
  // If true, a fault fetches its own page alone, so each fill stands for an access.
  virtual bool forbids_read_ahead() const { return false; }
  // The block now lies at `address`, for an access to `touched`.
  virtual void on_fill(VirtualAddress /*address*/, size_t /*bytes*/, VirtualAddress /*touched*/) {}
  // The bytes of `now` that differ from `before` are about to go home.
  virtual void on_write_back(VirtualAddress /*address*/, Bytes /*now*/, Bytes /*before*/) {}
  // The block, which is clean and can still be read, is about to leave the cache.
  virtual void on_drop(VirtualAddress /*address*/, size_t /*bytes*/) {}
};

}  // namespace uma::lib
