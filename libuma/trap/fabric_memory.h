// The memory that emulated instructions reach: access.h, as the emulator wants it.
#pragma once

#include "base/arch/emulator/memory.h"
#include "libuma/trap/survey.h"
#include "libuma/window/window.h"

namespace uma::lib {

class FabricMemory final : public arch::Memory {
 public:
  uma_status locate(VirtualAddress address, bool writing, VirtualAddress& end) override {
    Region region{};
    const uma_status status = lib::locate(address, writing, region);
    end = region.end;
    return status;
  }
  uma_status probe(VirtualAddress address, size_t bytes, bool writing, size_t& usable) override {
    const Survey found = survey(address.pointer(), bytes, writing);
    usable = found.usable_bytes;
    return found.status;
  }
  bool is_emulated(VirtualAddress address) override { return touches_window(address.pointer(), 1); }
  // Checking and shaking want an update as the load and the store that it is.
  bool fuses_updates(VirtualAddress address) override {
    const Observer* observer = current_observer();
    return (observer == nullptr || !observer->is_watching()) && takes_atomics(address);
  }

  uma_status load(void* data, VirtualAddress address, size_t bytes, bool to_update) override {
    const FlaggedAccesses flagged(to_update ? check::kUpdate : check::Flag{});
    return lib::load(data, address, bytes);
  }
  uma_status store(VirtualAddress address, const void* data, size_t bytes, bool updates) override {
    const FlaggedAccesses flagged(updates ? check::kUpdate : check::Flag{});
    return lib::store(address, data, bytes);
  }
  uma_status store_masked(VirtualAddress address, const void* data, size_t bytes,
                          uint64_t mask) override {
    return lib::store_masked(address, data, bytes, mask);
  }
  uma_status atomic(VirtualAddress address, AtomicOp op, size_t bytes, const void* operand,
                    const void* expected, void* old) override {
    return lib::atomic(address, op, bytes, operand, expected, old);
  }
  uma_status move(VirtualAddress to, VirtualAddress from, size_t bytes) override {
    return lib::move(to.pointer(), from.pointer(), bytes);
  }
  uma_status fill(VirtualAddress to, unsigned char value, size_t bytes) override {
    return lib::fill(to.pointer(), value, bytes);
  }
};

}  // namespace uma::lib
