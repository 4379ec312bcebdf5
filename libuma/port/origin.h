// What a record is made of, besides its kind: who sends it, and the parts of its body.
#pragma once

#include <initializer_list>

#include "protocol/program/records.h"

namespace uma::lib {

using program::RecordKind;
using Parts = std::initializer_list<Bytes>;

struct Origin {
  program::QueueId queue = 0;
  unsigned gpu = 0;  // among the node's
};

// What follows `bytes` in a record, to pad them to 8.
inline Bytes padding_for(size_t bytes) {
  static constexpr std::byte kZeros[8]{};
  return {kZeros, round_up(bytes, 8) - bytes};
}

}  // namespace uma::lib
