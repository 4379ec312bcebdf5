// The part of Builder that takes an instruction's modifiers.
#include <fmt/core.h>

#include <algorithm>

#include "ptx/emit/builder.h"

namespace uma::ptx {

bool Builder::take(std::string_view modifier) {
  const auto found = std::ranges::find(modifiers_, modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

int Builder::take_one_of(std::initializer_list<std::string_view> modifiers) {
  for (int index = 0; index < std::ssize(modifiers); ++index) {
    if (take(modifiers.begin()[index])) return index;
  }
  return -1;
}

int Builder::choose(std::initializer_list<std::string_view> modifiers) {
  const int index = take_one_of(modifiers);
  if (index < 0) fail_unimplemented();
  return index;
}

void Builder::take_all_starting_with(std::string_view prefix) {
  std::erase_if(modifiers_, [&](std::string_view each) { return each.starts_with(prefix); });
}

Type Builder::take_type() {
  for (auto modifier = modifiers_.begin(); modifier != modifiers_.end(); ++modifier) {
    if (const std::optional<Type> type = find_type(*modifier)) {
      modifiers_.erase(modifier);
      return *type;
    }
  }
  fail_unimplemented();
}

Space Builder::take_space() {
  constexpr std::pair<std::string_view, Space> kSpaces[] = {{"global", Space::kGlobal},
                                                            {"shared", Space::kShared},
                                                            {"param", Space::kParameter},
                                                            {"local", Space::kLocal},
                                                            {"const", Space::kConstant}};
  for (auto modifier = modifiers_.begin(); modifier != modifiers_.end(); ++modifier) {
    for (const auto& [name, space] : kSpaces) {
      if (modifier->substr(0, modifier->find(':')) != name) continue;
      modifiers_.erase(modifier);
      return space;
    }
  }
  return Space::kGeneric;
}

void Builder::fail_unimplemented() const {
  std::string name(statement_->name);
  for (const std::string_view modifier : statement_->modifiers) (name += '.') += modifier;
  fail(fmt::format("the instruction {} is not implemented", quoted(name)));
}

}  // namespace uma::ptx
