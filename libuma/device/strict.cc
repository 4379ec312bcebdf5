#include "libuma/device/strict.h"

#include <uma/memory.h>

#include <cstdlib>
#include <string_view>

#include "libuma/device/private_addresses.h"

namespace uma::lib {

bool Strict::is_asked_for() {
  const char* value = std::getenv("UMA_STRICT");
  return value != nullptr && *value != 0 && std::string_view(value) != "0";
}

Strict::Strict(Process& process) : process_(process), on_(is_asked_for()) {}

unsigned Strict::allocation_flags(unsigned flags) const {
  return on_ ? flags | UMA_PRIVATE : flags;
}

void Strict::allocated(VirtualAddress base) {
  if (!on_) return;
  const std::lock_guard lock(mutex_);
  views_[base] = {.base = base, .holds = 1};
  pointers_.insert({{base, Hold::kReference}, base});
}

VirtualAddress Strict::relocate(const program::Extent& whole, VirtualAddress pointer, Hold hold) {
  // Unified memory has one address by definition, and so has a range that a team has joined.
  if (!on_ || (whole.flags & UMA_MODE_MASK) == UMA_MANAGED || whole.joined()) return pointer;
  const std::lock_guard lock(mutex_);
  auto& addresses = process_.feature<PrivateAddresses>();
  const auto known = views_.find(whole.base);
  const View view =
      known != views_.end() ? known->second : View{addresses.begin_mirror(whole.base, whole.bytes)};
  // A new view has no key yet, and another key brings more rights.
  if (view.base != whole.base && view.key != whole.key) {
    const uma_status status = move_to(whole, view.base);
    if (status != UMA_OK && view.holds == 0) addresses.end_mirror(view.base);
    // Closed addresses mean that another thread's import has moved them since this one's answer.
    if (status != UMA_ERROR_ACCESS_DENIED || view.holds == 0) require(status);
  }
  views_[whole.base] = {view.base, whole.key, view.holds + 1};
  const VirtualAddress seen = view.base + (pointer - whole.base);
  pointers_.insert({{seen, hold}, whole.base});
  return seen;
}

VirtualAddress Strict::relocate_peer(VirtualAddress base) {
  Entry entry{};
  if (!on_ || process_.space().find(base, entry) != UMA_OK) return base;
  return relocate(entry.extent, base, Hold::kPeer);
}

// Nothing is closed until all is mirrored, since a closed entry could not be mirrored on a retry.
uma_status Strict::move_to(const program::Extent& whole, VirtualAddress mirror) {
  AddressSpace& space = process_.space();
  std::vector<program::Extent> parts;
  for (VirtualAddress next = whole.base; next < whole.end(); next = parts.back().end()) {
    Entry entry{};
    UMA_TRY(space.find(next, entry));
    UMA_TRY(space.mirror(next, mirror + (next - whole.base)));
    parts.push_back(entry.extent);
  }
  for (const program::Extent& part : parts) UMA_TRY(space.put_private(part, false));
  return UMA_OK;
}

VirtualAddress Strict::shared_address(VirtualAddress pointer) const {
  return on_ ? process_.feature<PrivateAddresses>().original_of(pointer).value_or(pointer)
             : pointer;
}

VirtualAddress Strict::release(VirtualAddress pointer, Hold hold) {
  if (!on_) return pointer;
  const std::lock_guard lock(mutex_);
  const VirtualAddress shared = shared_address(pointer);
  const auto held = pointers_.extract({pointer, hold});
  if (!held.empty() && --views_.at(held.mapped()).holds == 0) {
    views_.erase(held.mapped());
    process_.feature<PrivateAddresses>().end_mirror(pointer);
  }
  return shared;
}

}  // namespace uma::lib
