#include "ptx/emit/scopes.h"

#include <charconv>

namespace uma::ptx {
namespace {

// %r12 may be number 12 of %r<N>, or number 2 of %r1<N>.
std::optional<Symbol> find_in_range(const Scopes::Scope& scope, std::string_view name) {
  for (size_t digits = name.find_last_not_of("0123456789") + 1; digits < name.size(); ++digits) {
    const auto range = scope.ranges.find(name.substr(0, digits));
    uint32_t number = 0;
    if (range == scope.ranges.end() ||
        std::from_chars(name.begin() + digits, name.end(), number).ec != std::errc{} ||
        number >= range->second.second) {
      continue;
    }
    Symbol symbol = range->second.first;
    symbol.value += uint64_t{number} * (symbol.bytes == 16 ? 2 : 1);
    return symbol;
  }
  return std::nullopt;
}

}  // namespace

Scopes::Scope Scopes::close() {
  Scope closed = std::move(scopes_.back());
  scopes_.pop_back();
  return closed;
}

std::optional<Symbol> Scopes::find(std::string_view name) const {
  for (size_t depth = scopes_.size(); depth-- > 0;) {
    const Scope& scope = scopes_[depth];
    if (const auto found = scope.names.find(name); found != scope.names.end()) return found->second;
    if (const std::optional<Symbol> found = find_in_range(scope, name)) return found;
  }
  return std::nullopt;
}

}  // namespace uma::ptx
