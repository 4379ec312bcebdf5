// `uma run --strict`: all memory is private, and other processes' memory has addresses of its own.
#pragma once

#include <map>

#include "libuma/device/process.h"

namespace uma::lib {

// Unless it is switched on, each call gives its argument back. A failure is thrown.
class Strict : public Feature {
 public:
  // Which call takes a pointer back: uma_free or uma_free_all.
  enum class Hold : uint8_t { kReference, kPeer };

  explicit Strict(Process& process);

  static bool is_asked_for();
  bool is_on() const { return on_; }

  unsigned allocation_flags(unsigned flags) const;
  // The process has made this allocation, which stays where it is.
  void allocated(VirtualAddress base);
  // Where the process sees `pointer`, of an extent that was just installed. The shared addresses
  // are closed, so that a pointer from a peer fails here as it does where there is no import.
  VirtualAddress relocate(const program::Extent& whole, VirtualAddress pointer, Hold hold);
  // The same for another rank's part of uma_alloc_all. One that is gone already stays where it is.
  VirtualAddress relocate_peer(VirtualAddress base);
  // Undoes one of those three calls, if it gave this pointer. Returns its shared address.
  VirtualAddress release(VirtualAddress pointer, Hold hold);
  VirtualAddress shared_address(VirtualAddress pointer) const;

 private:
  // An allocation has one, since two mirrors of cached memory would be two copies.
  struct View {
    VirtualAddress base;
    GrantKey key = GrantKey::kNone;  // that its mirror has
    size_t holds = 0;
  };

  uma_status move_to(const program::Extent& whole, VirtualAddress mirror);

  Process& process_;
  const bool on_;
  std::mutex mutex_;
  std::map<VirtualAddress, View> views_;  // by shared base
  std::multimap<std::pair<VirtualAddress, Hold>, VirtualAddress> pointers_;
};

}  // namespace uma::lib
