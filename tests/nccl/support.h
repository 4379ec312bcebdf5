// A communicator of the job's ranks, and buffers on this rank's GPU.
#pragma once

#include <gtest/gtest.h>
#include <nccl.h>
#include <uma/uma.h>
#include <unistd.h>

#include <utility>
#include <vector>

namespace uma::test {

#define EXPECT_NCCL(call) EXPECT_EQ(call, ncclSuccess) << ncclGetLastError(nullptr)
#define EXPECT_CUDA(call) EXPECT_EQ(call, cudaSuccess)
// The call gives that result, and a sentence with that text.
#define EXPECT_REFUSED(call, result, text)                                      \
  do {                                                                          \
    EXPECT_EQ(call, result);                                                    \
    EXPECT_PRED_FORMAT2(testing::IsSubstring, text, ncclGetLastError(nullptr)); \
  } while (false)

using Ints = std::vector<int>;

// Rank 0's, at every rank.
ncclUniqueId shared_id();
ncclComm_t make_world();
// Polls until the communicator is no longer in the state `passing`.
ncclResult_t state_after(ncclComm_t comm, ncclResult_t passing);
// Numbers that differ for each `seed`.
Ints pattern(int seed, size_t count);
// The sum of `value` over the ranks.
int sum_over(ncclComm_t comm, int value);

template <class T>
class Buffer {
 public:
  explicit Buffer(const std::vector<T>& values) : count_(values.size()) {
    EXPECT_CUDA(cudaMalloc(&data_, count_ * sizeof(T)));
    write(values);
  }
  explicit Buffer(size_t count) : Buffer(std::vector<T>(count)) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { cudaFree(data_); }

  T* get() const { return data_; }
  void write(const std::vector<T>& values) const {
    EXPECT_CUDA(cudaMemcpy(data_, values.data(), count_ * sizeof(T), cudaMemcpyHostToDevice));
    EXPECT_CUDA(cudaStreamSynchronize(nullptr));
  }
  // After the work of all blocking streams.
  std::vector<T> read() const {
    std::vector<T> values(count_);
    EXPECT_CUDA(cudaMemcpy(values.data(), data_, count_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  size_t count_;
  T* data_ = nullptr;
};

class OnWorld : public testing::Test {
 protected:
  OnWorld() {
    EXPECT_CUDA(cudaStreamCreate(&stream));
    EXPECT_CUDA(cudaStreamCreate(&other_stream));
  }
  ~OnWorld() override {
    EXPECT_NCCL(ncclCommDestroy(comm));
    cudaStreamDestroy(stream);
    cudaStreamDestroy(other_stream);
  }

  const int rank = uma_rank();
  const int ranks = uma_size();
  const int next = (rank + 1) % ranks;
  const int previous = (rank + ranks - 1) % ranks;
  ncclComm_t comm = make_world();
  cudaStream_t stream = nullptr;
  cudaStream_t other_stream = nullptr;
};

}  // namespace uma::test
