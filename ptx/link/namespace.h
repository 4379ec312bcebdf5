// Which definition a name in one of a program's modules stands for.
#pragma once

#include "ptx/syntax/body.h"

namespace uma::ptx {

// One of the two is set, or neither if there is no such name. It may be only a declaration.
struct Definition {
  const Module* module = nullptr;
  const Function* function = nullptr;
  const Variable* variable = nullptr;
};

class Namespace {
 public:
  void add(std::shared_ptr<const Module> module);
  Definition resolve(const Module& module, std::string_view name) const;

  // The shared variables that a kernel may use, through any function that it may call.
  std::vector<const Variable*> shared_variables_of(const Definition& kernel);

 private:
  const Mentions& mentions_of(const Definition& function);

  std::vector<std::shared_ptr<const Module>> modules_;
  std::unordered_map<const Function*, Mentions> mentions_;
};

}  // namespace uma::ptx
