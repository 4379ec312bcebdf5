#include "tools/check/analysis/access.h"

#include <boost/container_hash/hash.hpp>
#include <utility>

namespace uma::check {

size_t Sites::Hash::operator()(const Origin& origin) const {
  size_t hash = origin.stack[0] + 31 * origin.stack[1] + 961 * origin.stack[2];
  boost::hash_combine(hash, uint64_t{origin.root} << 32 ^ origin.flags ^ origin.agent << 20);
  return hash;
}

Site& Sites::of(const Origin& origin) {
  Site*& site = index_[origin];
  if (site == nullptr) site = &sites_.emplace_back(Site{origin});
  return *site;
}

std::optional<uint64_t> Access::domain(Scope scope) const {
  const uint64_t kind = uint64_t{static_cast<uint8_t>(scope)} << 62;
  if (scope == Scope::kSystem) return kind;
  if (scope == Scope::kGpu && site->device != 0) return kind | site->device;
  if (!site->is_warp()) return std::nullopt;
  const uint64_t stream = kind | uint64_t{site->root} << 32;
  return scope == Scope::kGpu ? stream : stream | (scope == Scope::kBlock ? group : cluster());
}

Scope distance(const Access& one, const Access& other) {
  for (const Scope scope : {Scope::kBlock, Scope::kCluster, Scope::kGpu}) {
    const auto domain = one.domain(scope);
    if (domain && domain == other.domain(scope)) return scope;
  }
  return Scope::kSystem;
}

Access Access::stripe_at(uint64_t place) const {
  Access part = *this;
  part.address += place - place % tag;
  part.member += place / tag;
  part.bytes = std::exchange(part.tag, 0);
  part.is_striped = false;
  return part;
}

Step Access::step() const { return step(site->writes ? Step::kWrite : Step::kRead); }

Step Access::step(Step::Role role) const {
  const bool in_block = site->actor == Actor::kBlock || site->is_warp();
  return {role,
          site->process,
          address,
          bytes,
          site->stack,
          site->actor,
          site->agent,
          in_block ? group - 1 : 0,
          site->is_warp() ? member - 1U : 0,
          site->flags,
          site->scope,
          site->space};
}

uint32_t tag_of_word(uint64_t place) {
  return static_cast<uint32_t>(place * 0x9E37'79B9'7F4A'7C15 >> 32) | 1;
}

uint32_t tag_of_groups(uint32_t rank_in_cluster, uint32_t warp, bool is_bulk) {
  return ((rank_in_cluster << 9 | warp << 1 | uint32_t{is_bulk}) + 1) << 1;
}

}  // namespace uma::check
