#include "ptx/link/namespace.h"

#include <algorithm>
#include <unordered_set>

namespace uma::ptx {
namespace {

Definition find_in(const Module& module, std::string_view name) {
  const Function* function = module.find_function(name);
  return {&module, function, function == nullptr ? module.find_variable(name) : nullptr};
}

// A name that is not there counts as external.
Linkage linkage_of(const Definition& definition) {
  if (definition.function != nullptr)
    return definition.function->body.data() != nullptr ? definition.function->linkage
                                                       : Linkage::kExternal;
  return definition.variable != nullptr ? definition.variable->linkage : Linkage::kExternal;
}

}  // namespace

void Namespace::add(std::shared_ptr<const Module> module) {
  if (std::ranges::find(modules_, module) == modules_.end()) modules_.push_back(std::move(module));
}

// Of several weak definitions the first wins, so that a variable has one place and a function one
// address.
Definition Namespace::resolve(const Module& module, std::string_view name) const {
  const Definition own = find_in(module, name);
  const Linkage linkage = linkage_of(own);
  if (linkage == Linkage::kInternal || linkage == Linkage::kVisible ||
      (own.function == nullptr && own.variable == nullptr)) {
    return own;
  }
  for (const Linkage wanted : {Linkage::kVisible, Linkage::kWeak}) {
    for (const std::shared_ptr<const Module>& other : modules_) {
      const Definition found = find_in(*other, name);
      if (linkage_of(found) == wanted && (found.function == nullptr) == (own.function == nullptr))
        return found;
    }
  }
  return own;
}

const Mentions& Namespace::mentions_of(const Definition& function) {
  if (!mentions_.contains(function.function))
    mentions_.emplace(function.function, find_mentions(*function.module, *function.function));
  return mentions_.at(function.function);
}

std::vector<const Variable*> Namespace::shared_variables_of(const Definition& kernel) {
  std::vector<const Variable*> shared;
  std::vector<Definition> pending{kernel};
  std::unordered_set<const void*> seen{kernel.function};
  const auto reach = [&](const Module& module, std::string_view name) {
    const Definition found = resolve(module, name);
    const void* key =
        found.function != nullptr ? static_cast<const void*>(found.function) : found.variable;
    if (key != nullptr && seen.insert(key).second) pending.push_back(found);
  };
  while (!pending.empty()) {
    const Definition next = pending.back();
    pending.pop_back();
    if (next.variable != nullptr) {
      if (next.variable->space == Space::kShared) shared.push_back(next.variable);
      for (const Variable::Reference& reference : next.variable->references)
        reach(*next.module, reference.symbol);
      continue;
    }
    const Mentions& mentions = mentions_of(next);
    for (const Variable& variable : mentions.shared) shared.push_back(&variable);
    for (const std::string_view name : mentions.names) reach(*next.module, name);
    // The host may have read a function's address from any variable, and passed it on.
    if (!mentions.calls_pointers || !seen.insert(next.module).second) continue;
    for (const auto& [name, variable] : next.module->variables) {
      if (!variable.references.empty()) reach(*next.module, name);
    }
  }
  return shared;
}

}  // namespace uma::ptx
