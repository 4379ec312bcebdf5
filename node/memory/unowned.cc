#include "node/memory/unowned.h"

#include <fmt/core.h>

namespace uma::node {
namespace {

// The clause must fit in uma_last_error().
constexpr size_t kMaxNamed = 4;

}  // namespace

std::string Unowned::clause() const {
  std::string list;
  size_t named = 0;
  for (const auto& [rank, node, pid] : importers) {
    if (named == kMaxNamed) break;
    list += fmt::format("{}rank {} (node {}, pid {})", named++ == 0 ? "" : ", ", rank, node, pid);
  }
  if (named < importers.size()) list += fmt::format(" and {} more", importers.size() - named);
  if (has_strangers) list += named == 0 ? "another channel" : ", and by another channel";
  return fmt::format("{} bytes have been freed by their owner, and are still imported by {}", bytes,
                     list);
}

}  // namespace uma::node
