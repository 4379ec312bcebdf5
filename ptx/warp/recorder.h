// Where the events of a checked kernel go. Each thread that runs warps has its own.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "protocol/check/event.h"

namespace uma::ptx {

// Global addresses whose places in the recording follow one another.
struct Placement {
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t place = 0;  // of `begin`
  uint64_t group = 0;  // of multicast memory
  check::Space space = check::Space::kFabric;
};

class Recorder {
 public:
  virtual ~Recorder() = default;

  // Empty if kernels may not use the address. It holds until Memory::version() changes.
  virtual std::optional<Placement> locate(uint64_t address) = 0;
  // The same number for the same line, from every recorder of the process.
  virtual uint64_t label(std::string_view function, std::string_view file, uint32_t line) = 0;
  // They lack the stream and its GPU.
  virtual void append(std::span<check::Event> events) = 0;
};

}  // namespace uma::ptx
