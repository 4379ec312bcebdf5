#include "compat/cuda/driver/jit.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

namespace uma::cuda::api {

std::string read_image(const char* path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(&given(path), "re"), std::fclose);
  std::string image;
  std::vector<char> part(1 << 16);
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0 &&
         image.size() <= ptx::kMaxModuleBytes)
    image.append(part.data(), std::fread(part.data(), 1, part.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0)
    fail(cudaErrorFileNotFound, "cannot read %s: %s", path, std::strerror(errno));
  return image;
}

// They cannot be a wrapper, which has a pointer in it.
std::string_view text_of_bytes(const std::string& bytes) {
  if (bytes.starts_with(kWrapperMark))
    fail(cudaErrorInvalidKernelImage, "the image is not PTX text");
  return text_of_image(bytes.c_str());
}

Module::Texts parse_image(std::string_view image, const std::string& name) {
  Module::Texts texts;
  for (size_t begin = 0; begin <= image.size();) {
    const size_t end = std::min(image.find(kNextText, begin), image.size());
    texts.push_back(ptx::Module::parse(std::string(image.substr(begin, end - begin)), name));
    begin = end + kNextText.size();
  }
  return texts;
}

JitReport::JitReport(unsigned count, CUjit_option* options, void** values)
    : options_(array_of(options, count)), values_(array_of(values, count)) {
  write(CU_JIT_INFO_LOG_BUFFER, "");
  write(CU_JIT_ERROR_LOG_BUFFER, "");
}

void JitReport::watch(const std::function<void()>& body) const {
  try {
    body();
  } catch (const std::exception& exception) {
    write(CU_JIT_ERROR_LOG_BUFFER, exception.what());
    throw;
  }
  const float milliseconds =
      std::chrono::duration<float, std::milli>(Clock::now() - start_).count();
  if (void** time = value_for(CU_JIT_WALL_TIME))
    std::memcpy(static_cast<void*>(time), &milliseconds, sizeof milliseconds);
}

void** JitReport::value_for(int option) const {
  const auto found = std::ranges::find(options_, option);
  return found != options_.end() ? &values_[found - options_.begin()] : nullptr;
}

// A buffer's size is the next option by number.
void JitReport::write(CUjit_option log, const char* words) const {
  void** buffer = value_for(log);
  void** bytes = value_for(log + 1);
  if (buffer != nullptr && bytes != nullptr && *buffer != nullptr)
    std::snprintf(static_cast<char*>(*buffer), static_cast<unsigned>(address_of(*bytes)), "%s",
                  words);
}

}  // namespace uma::cuda::api
