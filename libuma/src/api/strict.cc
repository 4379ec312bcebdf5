#include "libuma/src/api/strict.h"

#include <uma/memory.h>

#include <cstdlib>
#include <string_view>

#include "libuma/src/memory/private_addresses.h"

namespace uma::lib {
namespace {

bool is_asked_for() {
  const char* value = std::getenv("UMA_STRICT");
  return value != nullptr && *value != 0 && std::string_view(value) != "0";
}

}  // namespace

Strict::Strict(Session& session) : session_(session), on_(is_asked_for()) {}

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
  auto view = views_.find(whole.base);
  if (view == views_.end()) {
    const View mirror{session_.feature<PrivateAddresses>().mirror(whole.base, whole.bytes)};
    view = views_.emplace(whole.base, mirror).first;
  }
  // Another key brings more rights.
  if (view->second.base != whole.base && std::exchange(view->second.key, whole.key) != whole.key)
    move_to(whole, view->second);
  ++view->second.holds;
  const VirtualAddress seen = view->second.base + (pointer - whole.base);
  pointers_.insert({{seen, hold}, view->first});
  return seen;
}

VirtualAddress Strict::relocate_peer(VirtualAddress base) {
  Entry entry{};
  if (!on_ || session_.space().find(base, entry) != UMA_OK) return base;
  return relocate(entry.extent, base, Hold::kPeer);
}

void Strict::move_to(const program::Extent& whole, const View& view) {
  Entry entry{};
  for (VirtualAddress next = whole.base;
       next < whole.end() && session_.space().find(next, entry) == UMA_OK;
       next = entry.extent.end()) {
    session_.space().mirror(entry.extent.base, view.base + (entry.extent.base - whole.base));
    session_.space().put_private(entry.extent, false);
  }
}

VirtualAddress Strict::shared_address(VirtualAddress pointer) const {
  return on_ ? session_.feature<PrivateAddresses>().original_of(pointer).value_or(pointer)
             : pointer;
}

VirtualAddress Strict::release(VirtualAddress pointer, Hold hold) {
  if (!on_) return pointer;
  const std::lock_guard lock(mutex_);
  const VirtualAddress shared = shared_address(pointer);
  const auto held = pointers_.extract({pointer, hold});
  if (!held.empty() && --views_.at(held.mapped()).holds == 0) {
    views_.erase(held.mapped());
    session_.feature<PrivateAddresses>().end_mirror(pointer);
  }
  return shared;
}

}  // namespace uma::lib
