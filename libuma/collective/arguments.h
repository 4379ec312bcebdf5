// Checks of the arguments that collectives and multicast calls share.
#pragma once

#include <algorithm>
#include <bit>

#include "libuma/support/arguments.h"
#include "protocol/collective/reduction.h"

namespace uma::lib {

inline uma_status check_reduction(const uma_type& type, const uma_op& op,
                                  collective::Reduction& reduction) {
  reduction = {number_of(type), number_of(op)};
  if (reduction.valid()) return UMA_OK;
  return fail(UMA_ERROR_INVALID_ARGUMENT, "operation %d (%s) does not apply to type %d (%s)",
              std::bit_cast<int>(op), collective::op_name(reduction.op), std::bit_cast<int>(type),
              collective::type_name(reduction.type));
}

inline uma_status check_buffer(const char* name, const void* buffer, size_t count, size_t unit) {
  if (count > (size_t{1} << 47) / unit) {
    return fail(UMA_ERROR_INVALID_ARGUMENT, "%s cannot hold %zu times %zu bytes", name, count,
                unit);
  }
  if (buffer == nullptr && count != 0) return fail(UMA_ERROR_INVALID_ARGUMENT, "%s is null", name);
  return UMA_OK;
}

}  // namespace uma::lib
