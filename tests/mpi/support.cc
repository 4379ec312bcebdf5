// Also the main() of the ranks, which joins the fabric itself, before MPI does.
#include "tests/mpi/support.h"

#include <dlfcn.h>
#include <sched.h>

#include <numeric>

// MPICH polls without ever yielding, which takes minutes with more ranks than cores.
extern "C" [[gnu::visibility("default")]] unsigned ucp_worker_progress(void* worker) {
  static const auto next =
      reinterpret_cast<unsigned (*)(void*)>(dlsym(RTLD_NEXT, "ucp_worker_progress"));
  const unsigned events = next(worker);
  if (events == 0) sched_yield();
  return events;
}

namespace uma::test {

int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

int size_of(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

int class_of(int code) {
  int error_class = 0;
  MPI_Error_class(code, &error_class);
  return error_class;
}

Ints counting(int first, size_t count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

Memory::Memory(Space space, Ints values) : heap_(std::move(values)), pointer_(heap_.data()) {
  if (space == Space::kHeap) return;
  constexpr unsigned kModes[] = {0, UMA_DIRECT, UMA_DIRECT, UMA_POSTED, UMA_CACHED, UMA_MANAGED};
  const int far = (uma_device() + (uma_device_count() + 1) / 2) % uma_device_count();
  void* memory = nullptr;
  EXPECT_EQ(uma_alloc(space == Space::kOwn ? uma_device() : far, (heap_.size() + 1) * sizeof(int),
                      kModes[static_cast<int>(space)], &memory),
            UMA_OK)
      << uma_last_error();
  pointer_ = static_cast<int*>(memory);
  write(heap_);
}

Memory::~Memory() {
  if (pointer_ == heap_.data()) return;
  EXPECT_EQ(uma_free(pointer_), UMA_OK);
}

void Memory::write(const Ints& values) const {
  EXPECT_EQ(uma_copy(pointer_, values.data(), values.size() * sizeof(int)), UMA_OK);
}

Ints Memory::read() const {
  Ints values(heap_.size());
  EXPECT_EQ(uma_copy(values.data(), pointer_, values.size() * sizeof(int)), UMA_OK);
  return values;
}

Shape::Shape(int kind) {
  if (kind == kPlain) return;
  const int backward[] = {1, 0};
  each = kind == kGapped ? 1 : 2;
  if (kind == kContiguous) MPI_Type_contiguous(2, MPI_INT, &type);
  if (kind == kGapped) MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type);
  if (kind == kSwapped) MPI_Type_create_indexed_block(2, 1, backward, MPI_INT, &type);
  MPI_Type_commit(&type);
}

Shape::~Shape() {
  if (type != MPI_INT) MPI_Type_free(&type);
}

Dice::Dice() {
  const char* setting = std::getenv("UMA_SEED");
  const unsigned seed = setting != nullptr ? std::stoul(setting) : 1;
  common_.seed(seed);
  own_.seed(seed * 4096 + rank_in());
}

Ints Dice::ints(size_t count) {
  Ints numbers(count);
  for (int& number : numbers) number = static_cast<int>(own_());
  return numbers;
}

void expect_same(Dice& dice, const Ints& out, const Ints& in, const Collective& call,
                 size_t compared) {
  Ints library_out = out;
  Ints expected = in;
  EXPECT_EQ(call(false, library_out.data(), expected.data()), MPI_SUCCESS);
  const Memory layer_out(dice.space(), out);
  const Memory layer_in(dice.space(), in);
  EXPECT_EQ(call(true, layer_out.get(), layer_in.get()), MPI_SUCCESS);
  Ints actual = layer_in.read();
  actual.resize(std::min(compared, in.size()));
  expected.resize(actual.size());
  EXPECT_EQ(actual, expected) << "at rank " << rank_in();
  EXPECT_TRUE(layer_out.read() == out) << "the send buffer changed at rank " << rank_in();
}

}  // namespace uma::test

int main(int argc, char** argv) {
  GTEST_FLAG_SET(brief, true);
  testing::InitGoogleTest(&argc, argv);
  if (uma_init() != UMA_OK) return std::fprintf(stderr, "%s\n", uma_last_error()), 1;
  int level =
      argc > 1 && argv[1] == std::string("threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  MPI_Init_thread(&argc, &argv, level, &level);

  // Libraries clean up in such callbacks, with collectives.
  static int ranks_at_the_end = 1;
  const auto clean_up = [](MPI_Comm, int, void*, void*) {
    return MPI_Allreduce(MPI_IN_PLACE, &ranks_at_the_end, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  };
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, clean_up, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);

  const int failed = RUN_ALL_TESTS();
  // In one write: MPICH unbuffers stdout, so the ranks' pieces of GoogleTest's lines mix.
  std::fprintf(stderr, "a rank passed %d tests\n",
               testing::UnitTest::GetInstance()->successful_test_count());
  MPI_Finalize();
  const bool is_attached = ranks_at_the_end == uma_size() && uma_barrier(UMA_WORLD) == UMA_OK;
  return uma_finalize() == UMA_OK && is_attached && uma_rank() == -1 ? failed : 1;
}
