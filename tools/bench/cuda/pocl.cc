// OpenCL's calls are found by name and its objects are all void*, so building needs none of it.
#include "tools/bench/cuda/pocl.h"

#include <dlfcn.h>

#include <array>

#include "base/bytes.h"
#include "tools/bench/timing.h"

namespace uma::bench {
namespace {

constexpr const char* kSource = R"(
#define KERNEL(name) kernel void name(global float* y, global const float* x, float factor, \
                                      uint steps, uint count)
KERNEL(copy) {
  const uint i = get_global_id(0);
  if (i < count) y[i] = x[i];
}
KERNEL(loop) {
  const uint i = get_global_id(0);
  uint value = i;
  for (uint step = 0; step < steps; ++step) {
    value = value * 1664525 + 1013904223;
    value ^= value >> 13;
  }
  if (i < count) y[i] = value >> 8;
}
KERNEL(saxpy) {
  const uint i = get_global_id(0);
  if (i < count) y[i] += factor * x[i];
})";

constexpr unsigned kPlatformName = 0x0902;
constexpr uint64_t kCpuDevice = 1 << 1;
constexpr uint64_t kCopyHostPointer = 1 << 5;
constexpr size_t kGroupSize = 256;
constexpr void* kNone = nullptr;

class OpenCl {
 public:
  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    check(name, find<int(Arguments...)>(name)(arguments...));
  }

  template <class... Arguments>
  void* make(const char* name, Arguments... arguments) const {
    int error = 0;
    void* object = find<void*(Arguments..., int*)>(name)(arguments..., &error);
    check(name, error);
    return object;
  }

  void* pocl_device() const {
    std::array<void*, 16> platforms{};
    // It fails if there is no platform at all.
    if (library_ != nullptr)
      find<int(unsigned, void**, void*)>("clGetPlatformIDs")(platforms.size(), platforms.data(),
                                                             kNone);
    for (void* platform : platforms) {
      std::array<char, 256> name{};
      if (platform == nullptr) break;
      call("clGetPlatformInfo", platform, kPlatformName, name.size(), name.data(), kNone);
      if (std::string_view(name.data()) != "Portable Computing Language") continue;
      void* device = nullptr;
      call("clGetDeviceIDs", platform, kCpuDevice, 1U, &device, kNone);
      return device;
    }
    throw std::runtime_error("PoCL is not installed (pocl-opencl-icd)");
  }

 private:
  template <class Function>
  Function* find(const char* name) const {
    void* function = dlsym(library_, name);
    if (function == nullptr) throw std::runtime_error(std::string("OpenCL has no ") + name);
    return reinterpret_cast<Function*>(function);
  }

  static void check(const std::string& name, int error) {
    if (error != 0) throw std::runtime_error(name + " failed with " + std::to_string(error));
  }

  void* library_ = dlopen("libOpenCL.so.1", RTLD_NOW);
};

}  // namespace

double time_in_pocl(ArrayWork& work, double seconds) {
  const OpenCl cl;
  void* device = cl.pocl_device();
  void* context = cl.make("clCreateContext", kNone, 1U, &device, kNone, kNone);
  void* queue = cl.make("clCreateCommandQueue", context, device, uint64_t{0});
  void* program = cl.make("clCreateProgramWithSource", context, 1U, &kSource, kNone);
  cl.call("clBuildProgram", program, 1U, &device, "", kNone, kNone);
  void* kernel = cl.make("clCreateKernel", program, work.name.c_str());
  void* y = cl.make("clCreateBuffer", context, kCopyHostPointer, work.bytes(), work.y.data());
  void* x = cl.make("clCreateBuffer", context, kCopyHostPointer, work.bytes(), work.x.data());
  [&](auto... values) {
    unsigned index = 0;
    (cl.call("clSetKernelArg", kernel, index++, sizeof values, &values), ...);
  }(y, x, kSaxpyFactor, kLoopSteps, work.count);

  const size_t items = round_up(size_t{work.count}, kGroupSize);
  const auto run = [&] {
    cl.call("clEnqueueNDRangeKernel", queue, kernel, 1U, kNone, &items, &kGroupSize, 0U, kNone,
            kNone);
    cl.call("clFinish", queue);
  };
  run();
  cl.call("clEnqueueReadBuffer", queue, y, 1U, size_t{0}, work.bytes(), work.y.data(), 0U, kNone,
          kNone);
  work.check();
  return seconds_each(seconds, run);
}

}  // namespace uma::bench
