// What the tests of CUDA's calls share: a few kernels as PTX text, and a way to hold a stream.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>
#include <gtest/gtest.h>
#include <uma/uma.h>

#include <atomic>
#include <memory>
#include <vector>

// For a call of any of the APIs.
#define OK(call) EXPECT_EQ(static_cast<int>(call), 0)
#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

namespace uma::test {

using Values = std::vector<uint32_t>;

inline constexpr size_t kWords = 64;
inline constexpr size_t kBytes = kWords * sizeof(uint32_t);
inline constexpr size_t kChunk = 2 << 20;

// Thread i of count(to, first) stores first + i. That of add(to, from) adds from[i] to to[i], and
// that of gather(to, from) stores the sum of all copies of from[i]. await(flag, value) spins.
extern const char kKernels[];

inline CUdeviceptr address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
Values counting(uint32_t first, uint32_t step = 1);

// Holds a stream back until it is opened.
class Gate {
 public:
  explicit Gate(cudaStream_t stream);
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { open(); }

  void open();

 private:
  std::shared_ptr<std::atomic<bool>> is_open_ = std::make_shared<std::atomic<bool>>();
};

// A test starts on the rank's own GPU, and its devices are reset after it.
class CudaTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  // Each of these uses the current device.
  static CUfunction kernel(const char* name);
  static uint32_t* allocate();
  static cudaStream_t new_stream(unsigned flags = cudaStreamDefault);
  static cudaEvent_t new_event(unsigned flags = cudaEventDefault);
  static Values read(const void* memory);
  static cudaError_t launch(const char* name, const void* first, uint64_t second,
                            cudaStream_t stream = nullptr);
  // What is printed on stderr from one call to the other.
  static void begin_listening() { testing::internal::CaptureStderr(); }
  static std::string heard() { return testing::internal::GetCapturedStderr(); }
  // Runs the kernel, expects that error, and gives what was printed.
  static std::string fault_of(const char* name, const void* first, uint64_t second,
                              cudaError_t expected = cudaErrorIllegalAddress);

  static CUmemAllocationProp on_device(int device, int handle_types = 0);
  // With no access, if the device is -1.
  static uint32_t* map(CUmemGenericAllocationHandle handle, int device);
  static void give_access(void* memory, int device, CUmemAccess_flags access,
                          size_t bytes = kChunk);
  static void unmap(void* memory);

  int device_ = 0;
};

}  // namespace uma::test
