// How a struct names its members to the serializer. Each name is a key in the struct's JSON.
#pragma once

#include <optional>

// Inside a struct, after its members.
#define UMA_FIELDS(...)                   \
  template <class Visit>                  \
  void visit_fields(const Visit& visit) { \
    visit(#__VA_ARGS__, __VA_ARGS__);     \
  }

// The same for a struct that adds to the keys of its base.
#define UMA_MORE_FIELDS(Base, ...)        \
  template <class Visit>                  \
  void visit_fields(const Visit& visit) { \
    Base::visit_fields(visit);            \
    visit(#__VA_ARGS__, __VA_ARGS__);     \
  }

// For a struct of a lower layer, in that struct's namespace. It takes all members, in order.
#define UMA_FIELDS_OF(Type, ...)                          \
  template <class Visit>                                  \
  void visit_fields_of(Type& whole, const Visit& visit) { \
    auto& [__VA_ARGS__] = whole;                          \
    visit(#__VA_ARGS__, __VA_ARGS__);                     \
  }

namespace uma::control {

// A member whose keys stand beside its siblings', or are all absent. Its first key says which.
template <class T>
struct Inline : std::optional<T> {
  using std::optional<T>::optional;
};

// The result of a call that has none.
struct Done {};

}  // namespace uma::control
