// Makes a function that throws into one of NCCL's calls.
#pragma once

#include <algorithm>
#include <span>
#include <type_traits>

#include "compat/nccl/group.h"

namespace uma::nccl {

struct Entry {
  const char* name;
  void* function;
};

template <size_t kSize>
struct Name {
  constexpr Name(const char (&name)[kSize]) { std::copy_n(name, kSize, text); }
  char text[kSize]{};
};

// A function that returns nothing has succeeded.
template <Name kName, auto kFunction, class... Arguments>
ncclResult_t enter(Arguments... arguments) noexcept {
  ncclResult_t result = ncclSuccess;
  const std::optional<Error> error = attempt([&] {
    if constexpr (std::is_void_v<decltype(kFunction(arguments...))>) {
      kFunction(arguments...);
    } else {
      result = kFunction(arguments...);
    }
  });
  if (!error) return result;
  report(kName.text, *error);
  spoil_group(*error);
  return error->result;
}

// Takes the argument types from nccl.h.
template <Name kName, auto kFunction, class... Arguments>
Entry make_entry(ncclResult_t (* /*declared*/)(Arguments...)) {
  return {kName.text, reinterpret_cast<void*>(&enter<kName, kFunction, Arguments...>)};
}

#define UMA_NCCL_ENTRY(name, function) make_entry<#name, function>(decltype(&(name)){})

// exports.cc exports every name that these list.
std::span<const Entry> communicator_entries();
std::span<const Entry> operation_entries();
std::span<const Entry> memory_entries();
std::span<const Entry> library_entries();

}  // namespace uma::nccl
