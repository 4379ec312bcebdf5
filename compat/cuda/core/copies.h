// Copies and fills of up to three dimensions, and when each waits for its stream.
#pragma once

#include "compat/cuda/core/stream.h"

namespace uma::cuda::api {

struct Shape {
  size_t width;  // in bytes
  size_t height = 1;
  size_t depth = 1;
};

// Where the rows of a shape lie.
struct Rows {
  uint64_t address;
  bool is_said_device = false;  // then it cannot be pageable memory
  size_t pitch = 0;
  size_t slice_pitch = 0;
};

struct Copy {
  Rows to;
  Rows from;
  Shape shape;
};

struct Fill {
  Rows to;
  Shape shape;
  uint32_t value;
  size_t element_bytes = 1;
};

// `width` counts elements.
Fill fill_of(uint64_t to, size_t pitch, uint32_t value, size_t element_bytes, size_t width,
             size_t height);

// Each checks its addresses now, and again when it runs.
WorkPointer make_copy(ContextPointer context, const Copy& copy);
WorkPointer make_fill(ContextPointer context, const Fill& fill);

// A synchronous copy or fill waits only if it has host memory, and an asynchronous copy only for
// pageable memory.
enum class Timing { kSynchronous, kAsynchronous };
void copy_in(CUstream stream, const Copy& copy, Timing timing);
void fill_in(CUstream stream, const Fill& fill, Timing timing);

// A synchronous copy between peers is also ordered with the legacy streams of both.
void copy_between(Context& to, Context& from, const Copy& copy);

// libuma's pointer for these bytes. Fails if they start in CUDA's memory and run out of it.
void* translate(uint64_t address, size_t bytes);

}  // namespace uma::cuda::api
