// A reference to something callable, which allocates nothing and so suits a signal handler.
#pragma once

#include <concepts>

namespace uma::lib {

template <class Result>
class FunctionRef {
 public:
  template <std::invocable Function>
  FunctionRef(const Function& function)
      : function_(&function),
        call_([](const void* it) -> Result { return (*static_cast<const Function*>(it))(); }) {}

  Result operator()() const { return call_(function_); }

 private:
  const void* function_;
  Result (*call_)(const void*);
};

}  // namespace uma::lib
