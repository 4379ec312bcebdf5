// Gives a call more names, without repeating its signature.
#pragma once

#include <utility>

#include "compat/cuda/core/call.h"

namespace uma::cuda::api {

template <auto kCall>
struct WithOwnStream;

template <class Result, class... Arguments, Result (*kCall)(Arguments...)>
struct WithOwnStream<kCall> {
  static Result call(Arguments... arguments) {
    const bool before = std::exchange(this_call().has_own_default_stream, true);
    const Result result = kCall(arguments...);
    this_call().has_own_default_stream = before;
    return result;
  }
};

}  // namespace uma::cuda::api

// The dynamic linker runs the resolver, which may be before a sanitizer has started.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared.
#define UMA_ALIAS(name, function)                                                   \
  extern "C" [[gnu::no_sanitize_address,                                            \
               gnu::no_sanitize_thread]] decltype(&function) uma_resolve_##name() { \
    return &function;                                                               \
  }                                                                                 \
  extern "C"                                                                        \
      [[gnu::visibility("default"), gnu::ifunc("uma_resolve_" #name)]] decltype(function) name
#define UMA_WITH_OWN_STREAM(name) UMA_ALIAS(name##_ptsz, uma::cuda::api::WithOwnStream<&name>::call)
// NOLINTEND(bugprone-macro-parentheses)
