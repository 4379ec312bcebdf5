// Collectives: their results for every type and operation, their order, graphs and bad arguments.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include "tests/nccl/support.h"

namespace uma::test {
namespace {

using Collectives = OnWorld;
using Bytes = std::vector<uint8_t>;

struct Format {
  ncclDataType_t type;
  size_t bytes;
  bool is_signed;
  int mantissa_bits = 0;  // of a float

  // A float must be exact in the format, and an integer wraps.
  uint64_t bits(double value) const {
    if (mantissa_bits == 0) return static_cast<int64_t>(value);
    if (value == 0) return 0;
    const int width = static_cast<int>(8 * bytes);
    const int bias = (1 << (width - mantissa_bits - 2)) - 1;
    const int exponent = std::ilogb(value);
    const double fraction = std::ldexp(std::ldexp(std::abs(value), -exponent) - 1, mantissa_bits);
    EXPECT_EQ(fraction, std::floor(fraction)) << value << " is not exact";
    return (value < 0 ? uint64_t{1} << (width - 1) : 0) |
           static_cast<uint64_t>(exponent + bias) << mantissa_bits |
           static_cast<uint64_t>(fraction);
  }

  template <class Value>
  Bytes pack(size_t first, size_t count, Value value_at) const {
    Bytes packed(count * bytes);
    for (size_t i = 0; i < count; ++i) {
      const uint64_t word = bits(value_at(first + i));
      std::memcpy(&packed[i * bytes], &word, bytes);
    }
    return packed;
  }

  // Sums and products of four are exact. Those of 8-bit integers wrap.
  double operand(int rank, size_t index) const {
    const auto turn = static_cast<int>(index / 3 + rank * (index % 3 + 1));
    const double sign = is_signed && index % 5 < 2 ? -1 : 1;
    if (mantissa_bits != 0) return sign * (turn % 2 + 1);
    return sign * (turn * 37 % 120);
  }

  double wrapped(double value) const {
    const auto low = static_cast<uint8_t>(bits(value));
    return bytes > 1 ? value : is_signed ? static_cast<int8_t>(low) : low;
  }
};

constexpr Format kFormats[] = {
    {ncclInt8, 1, true},        {ncclUint8, 1, false},        {ncclInt32, 4, true},
    {ncclUint32, 4, false},     {ncclInt64, 8, true},         {ncclUint64, 8, false},
    {ncclFloat16, 2, true, 10}, {ncclFloat32, 4, true, 23},   {ncclFloat64, 8, true, 52},
    {ncclBfloat16, 2, true, 7}, {ncclFloat8e4m3, 1, true, 3}, {ncclFloat8e5m2, 1, true, 2}};

// Any other operation is a sum of operands that were doubled.
double reduced(const Format& format, ncclRedOp_t op, int ranks, size_t index) {
  double sum = 0;
  double product = 1;
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  for (int rank = 0; rank < ranks; ++rank) {
    const double operand = format.operand(rank, index);
    sum += operand;
    product *= operand;
    least = std::min(least, operand);
    most = std::max(most, operand);
  }
  if (op == ncclAvg) return (format.mantissa_bits != 0 ? sum : format.wrapped(sum)) / ranks;
  const double results[] = {sum, product, most, least};
  return op < ncclAvg ? results[op] : 2 * sum;
}

TEST_F(Collectives, ReduceEveryTypeWithEveryOperation) {
  constexpr size_t kEach = 31;
  const size_t count = kEach * ranks;
  for (const Format& format : kFormats) {
    const auto own = [&](size_t index) { return format.operand(rank, index); };
    Bytes two = format.pack(0, 1, [](size_t) { return 2; });
    ncclRedOp_t doubling{};
    EXPECT_NCCL(ncclRedOpCreatePreMulSum(&doubling, two.data(), format.type,
                                         ncclScalarHostImmediate, comm));
    two.assign(two.size(), 0);
    for (const ncclRedOp_t op : {ncclSum, ncclProd, ncclMax, ncclMin, ncclAvg, doubling}) {
      SCOPED_TRACE(testing::Message() << "type " << format.type << ", operation " << op);
      const auto result = [&](size_t index) { return reduced(format, op, ranks, index); };
      const int root = op % ranks;
      const Buffer<uint8_t> from(format.pack(0, count, own));
      const Buffer<uint8_t> at_root(count * format.bytes);
      const Buffer<uint8_t> block(kEach * format.bytes);
      EXPECT_NCCL(ncclReduce(from.get(), rank == root ? at_root.get() : nullptr, count, format.type,
                             op, root, comm, stream));
      EXPECT_NCCL(ncclReduceScatter(from.get(), block.get(), kEach, format.type, op, comm, stream));
      EXPECT_NCCL(ncclAllReduce(from.get(), from.get(), count, format.type, op, comm, stream));
      EXPECT_EQ(from.read(), format.pack(0, count, result));
      EXPECT_EQ(block.read(), format.pack(rank * kEach, kEach, result));
      EXPECT_EQ(at_root.read(), rank == root ? from.read() : Bytes(count * format.bytes));
    }
    EXPECT_NCCL(ncclRedOpDestroy(doubling, comm));
  }
}

// It is longer than a rank works on at a time.
TEST_F(Collectives, ALongAverageIsScatteredInPlace) {
  const size_t each = (size_t{1} << 20) / ranks + 77;
  const Buffer<int> data(pattern(2 * rank, each * ranks));
  EXPECT_NCCL(ncclReduceScatter(data.get(), data.get() + rank * each, each, ncclInt, ncclAvg, comm,
                                stream));
  const Ints expected = pattern(ranks - 1, each * ranks);
  const Ints actual = data.read();
  EXPECT_EQ(std::memcmp(&actual[rank * each], &expected[rank * each], each * sizeof(int)), 0);
}

TEST_F(Collectives, BlocksGoWhereTheyBelong) {
  for (const size_t each : {size_t{3}, size_t{9'001}}) {
    const auto blocks = [&](auto seed_of) {
      Ints all;
      for (int peer = 0; peer < ranks; ++peer)
        std::ranges::copy(pattern(seed_of(peer), each), std::back_inserter(all));
      return all;
    };
    const int root = ranks - 1;
    const Buffer<int> from(blocks([&](int peer) { return rank * ranks + peer; }));
    const Buffer<int> all(each * ranks);
    const Buffer<int> one(each);
    EXPECT_NCCL(ncclAlltoAll(from.get(), all.get(), each, ncclInt, comm, stream));
    EXPECT_TRUE(all.read() == blocks([&](int peer) { return peer * ranks + rank; }));
    EXPECT_NCCL(ncclAllGather(from.get(), all.get(), each, ncclInt, comm, stream));
    EXPECT_TRUE(all.read() == blocks([&](int peer) { return peer * ranks; }));
    EXPECT_NCCL(ncclScatter(from.get(), one.get(), each, ncclInt, root, comm, stream));
    EXPECT_TRUE(one.read() == pattern(root * ranks + rank, each));
    EXPECT_NCCL(ncclGather(one.get(), all.get(), each, ncclInt, 0, comm, stream));
    EXPECT_TRUE(all.read() ==
                blocks([&](int peer) { return rank == 0 ? root * ranks + peer : peer * ranks; }));
    EXPECT_NCCL(ncclBroadcast(from.get(), one.get(), each, ncclInt, root, comm, stream));
    EXPECT_TRUE(one.read() == pattern(root * ranks, each));
    EXPECT_NCCL(ncclBcast(from.get(), each * ranks, ncclInt, 0, comm, stream));
    EXPECT_TRUE(from.read() == blocks([](int peer) { return peer; }));
  }
}

TEST_F(Collectives, BuffersAreAnyKindOfMemory) {
  void* buffers[3] = {};
  constexpr size_t kCount = 20'000;
  constexpr size_t kBytes = kCount * sizeof(int);
  EXPECT_NCCL(ncclMemAlloc(&buffers[0], kBytes));
  EXPECT_CUDA(cudaMallocManaged(&buffers[1], kBytes));
  EXPECT_CUDA(cudaMallocHost(&buffers[2], kBytes));
  void* registration = nullptr;
  ncclWindow_t window = nullptr;
  EXPECT_NCCL(ncclCommRegister(comm, buffers[0], kBytes, &registration));
  EXPECT_NCCL(ncclCommWindowRegister(comm, buffers[0], kBytes, &window, NCCL_WIN_COLL_SYMMETRIC));
  for (int kind = 0; kind < 3; ++kind) {
    void* from = buffers[(kind + rank) % 3];
    void* to = buffers[(kind + rank + 1) % 3];
    Ints values = pattern(rank + kind, kCount);
    EXPECT_CUDA(cudaMemcpy(from, values.data(), kBytes, cudaMemcpyDefault));
    EXPECT_NCCL(ncclAllReduce(from, to, kCount, ncclInt, ncclMax, comm, stream));
    EXPECT_CUDA(cudaStreamSynchronize(stream));
    EXPECT_CUDA(cudaMemcpy(values.data(), to, kBytes, cudaMemcpyDefault));
    EXPECT_TRUE(values == pattern(ranks - 1 + kind, kCount));
  }
  EXPECT_NCCL(ncclCommWindowDeregister(comm, window));
  EXPECT_NCCL(ncclCommDeregister(comm, registration));
  EXPECT_REFUSED(ncclCommDeregister(comm, registration), ncclInvalidUsage, "not registered");
  EXPECT_NCCL(ncclMemFree(buffers[0]));
  EXPECT_REFUSED(ncclMemFree(buffers[0]), ncclInvalidArgument, "not from ncclMemAlloc");
  EXPECT_CUDA(cudaFree(buffers[1]));
  EXPECT_CUDA(cudaFreeHost(buffers[2]));
}

// Holds a stream until it is opened.
class Gate {
 public:
  explicit Gate(cudaStream_t stream) {
    const auto hold = [](void* flag) {
      while (!*static_cast<std::atomic<bool>*>(flag)) usleep(200);
    };
    EXPECT_CUDA(cudaLaunchHostFunc(stream, hold, &is_open_));
  }
  void open() { is_open_ = true; }

 private:
  std::atomic<bool> is_open_{false};
};

TEST_F(Collectives, RunInTheOrderOfIssueAcrossStreamsAndGraphs) {
  const Buffer<int> first(Ints{0});
  const Buffer<int> second(Ints{rank, rank});
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  EXPECT_CUDA(cudaStreamBeginCapture(other_stream, cudaStreamCaptureModeGlobal));
  EXPECT_NCCL(ncclAllReduce(second.get(), second.get(), 2, ncclInt, ncclMax, comm, other_stream));
  EXPECT_CUDA(cudaStreamEndCapture(other_stream, &graph));
  EXPECT_CUDA(cudaGraphInstantiate(&ready, graph, 0));
  Gate gate(stream);
  if (rank != 0) gate.open();
  EXPECT_CUDA(cudaMemsetAsync(first.get(), 1, 1, stream));
  EXPECT_NCCL(ncclAllReduce(first.get(), first.get(), 1, ncclInt, ncclSum, comm, stream));
  EXPECT_CUDA(cudaGraphLaunch(ready, other_stream));
  usleep(20'000);
  EXPECT_EQ(uma_barrier(UMA_WORLD), UMA_OK);
  gate.open();
  EXPECT_EQ(first.read(), Ints{ranks});
  EXPECT_EQ(second.read(), Ints(2, ranks - 1));
  EXPECT_CUDA(cudaGraphExecDestroy(ready));
  EXPECT_CUDA(cudaGraphDestroy(graph));
}

TEST_F(Collectives, AGraphRunsThemAtEachLaunch) {
  const Buffer<int> factor(1);
  const Buffer<int> own(Ints{rank});
  const Buffer<int> sum(1);
  const Buffer<int> passed(1);
  ncclRedOp_t scaled{};
  EXPECT_NCCL(ncclRedOpCreatePreMulSum(&scaled, factor.get(), ncclInt, ncclScalarDevice, comm));
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  EXPECT_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT_NCCL(ncclAllReduce(own.get(), sum.get(), 1, ncclInt, scaled, comm, stream));
  EXPECT_NCCL(ncclGroupStart());
  EXPECT_NCCL(ncclSend(sum.get(), 1, ncclInt, next, comm, stream));
  EXPECT_NCCL(ncclRecv(passed.get(), 1, ncclInt, previous, comm, stream));
  EXPECT_NCCL(ncclGroupEnd());
  EXPECT_CUDA(cudaStreamEndCapture(stream, &graph));
  EXPECT_NCCL(ncclRedOpDestroy(scaled, comm));
  EXPECT_CUDA(cudaGraphInstantiate(&ready, graph, 0));
  EXPECT_CUDA(cudaGraphDestroy(graph));
  for (int launch = 1; launch <= 3; ++launch) {
    factor.write({launch});
    EXPECT_CUDA(cudaGraphLaunch(ready, stream));
    EXPECT_EQ(passed.read(), Ints{launch * ranks * (ranks - 1) / 2});
  }
  EXPECT_CUDA(cudaGraphExecDestroy(ready));
}

TEST_F(Collectives, BadArgumentsAreNamedAndChangeNothing) {
  const Buffer<int> data(Ints{1});
  int* word = data.get();
  EXPECT_REFUSED(ncclAllReduce(word, word, 1, ncclNumTypes, ncclSum, comm, stream),
                 ncclInvalidArgument, "no data type 12");
  EXPECT_REFUSED(ncclAllReduce(word, word, 1, ncclInt, ncclMaxRedOp, comm, stream),
                 ncclInvalidArgument, "not made for this communicator");
  EXPECT_REFUSED(ncclAllReduce(word, word, SIZE_MAX, ncclInt, ncclSum, comm, stream),
                 ncclInvalidArgument, "too large");
  EXPECT_REFUSED(ncclAllGather(word, word, 1 << 24, ncclInt, comm, stream), ncclInvalidArgument,
                 "run out of its allocation");
  EXPECT_REFUSED(ncclAllReduce(word, nullptr, 1, ncclInt, ncclSum, comm, stream),
                 ncclInvalidArgument, "ncclAllReduce: the receive buffer is null");
  EXPECT_REFUSED(ncclBcast(word, 1, ncclInt, ranks, comm, stream), ncclInvalidArgument, "the root");
  EXPECT_REFUSED(ncclSend(word, 1, ncclInt, rank, comm, stream), ncclInvalidUsage, "same group");
  EXPECT_REFUSED(ncclBcast(word, 1, ncclInt, 0, nullptr, stream), ncclInvalidArgument,
                 "no such communicator");
  EXPECT_REFUSED(ncclGroupEnd(), ncclInvalidUsage, "no group is open");
  EXPECT_NCCL(ncclGroupStart());
  EXPECT_NCCL(ncclAllReduce(word, word, 1, ncclInt, ncclSum, comm, stream));
  EXPECT_EQ(ncclRecv(word, 1, ncclInt, -1, comm, stream), ncclInvalidArgument);
  EXPECT_REFUSED(ncclGroupEnd(), ncclInvalidArgument, "the peer is -1");
  EXPECT_NCCL(ncclGroupStart());
  EXPECT_REFUSED(ncclGroupSimulateEnd(nullptr), ncclInvalidUsage, "does not estimate");
  EXPECT_NCCL(ncclAllReduce(nullptr, nullptr, 0, ncclInt, ncclSum, comm, stream));
  EXPECT_EQ(data.read(), Ints{1});
  EXPECT_EQ(sum_over(comm, 1), ranks);
}

}  // namespace
}  // namespace uma::test
