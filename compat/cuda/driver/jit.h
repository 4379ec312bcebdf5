// Reading the images that modules, libraries and links are made of, and reporting on that.
#pragma once

#include <functional>

#include "base/clock.h"
#include "compat/cuda/core/module.h"

namespace uma::cuda::api {

// A linked image is its texts, with this comment between them.
inline constexpr std::string_view kNextText = "\n// uma: next module\n";

std::string read_image(const char* path);
// As text_of_image, for bytes from outside the process.
std::string_view text_of_bytes(const std::string& bytes);
Module::Texts parse_image(std::string_view image, const std::string& name);

// What the caller wants to be told. The other options tune a compiler, and there is none.
class JitReport {
 public:
  JitReport(unsigned count, CUjit_option* options, void** values);

  // Logs the body's failure, or the time so far.
  void watch(const std::function<void()>& body) const;

 private:
  void** value_for(int option) const;
  void write(CUjit_option log, const char* words) const;

  std::span<CUjit_option> options_;
  std::span<void*> values_;
  TimePoint start_ = Clock::now();
};

}  // namespace uma::cuda::api
