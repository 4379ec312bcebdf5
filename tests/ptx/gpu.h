// The engine on plain host memory, with no fabric. Remote memory answers late, as a fabric does.
#pragma once

#include <deque>
#include <functional>
#include <list>

#include "ptx/link/program.h"
#include "ptx/warp/memory.h"

namespace uma::test {

struct Geometry {
  ptx::Extent3 grid{1, 1, 1};
  ptx::Extent3 block{32, 1, 1};
  ptx::Extent3 cluster{1, 1, 1};
  uint32_t dynamic_shared_bytes = 0;
  uint32_t max_resident_blocks = 264;
  size_t workers = 1;              // they take turns on the calling thread
  std::optional<uint64_t> seed{};  // of a shaken run, which has one worker
};

// A module whose kernel "k" has `body`, after `others`. The body starts with its three parameters
// in %a, %b and %c, %tid.x in %t and %ctaid.x in %blk. %own is %a plus 4 times the thread's number
// in the grid. It may use %r0 to %r15, and likewise %d (64 bits), %h (16 bits) and %p. With no
// `others`, its first line is line 2.
std::string module_of(std::string_view body, std::string_view others = "");

class Gpu final : public ptx::Memory, private ptx::Storage {
 public:
  // With a recorder, its kernels are checked.
  explicit Gpu(ptx::Recorder* recorder = nullptr);
  ~Gpu() override;

  // Zeros.
  template <class T = uint32_t>
  std::span<T> make(size_t count, ptx::Region::Kind kind = ptx::Region::kDirect) {
    return {reinterpret_cast<T*>(add_region(count * sizeof(T), kind)), count};
  }
  // Makes two adjacent regions of one.
  void split_at(const void* place);
  void load(std::string text);
  // Loads the text and runs its kernel "k". It ends with Fault::kCancelled, and the sentences on
  // what the warps wait for, if they do nothing else for long.
  std::optional<ptx::Fault> try_run(std::string text, std::initializer_list<const void*> arguments,
                                    const Geometry& geometry = {});
  // A fault is thrown as a std::runtime_error.
  void run(std::string text, std::initializer_list<const void*> arguments,
           const Geometry& geometry = {});

  std::optional<ptx::Region> find(uint64_t address) override;
  std::string describe(uint64_t /*address*/) override { return "it is the test's"; }
  uint64_t version() override { return 0; }
  ptx::Recorder* recorder() override { return recorder_; }
  bool has_atomic(ptx::Operation operation, ptx::Type type) override;
  ptx::Batch submit(const ptx::Request& request) override;
  ptx::Batch fence() override;
  void send() override;
  ptx::Batch landed(ptx::Batch awaited) override;

  std::vector<ptx::Request> requests;  // all so far
  size_t batches_sent = 0;
  size_t idle_runs = 0;
  int max_idle_runs = 20'000;  // in a row
  std::function<void()> after_run;
  // Called before each request takes effect.
  std::function<void(const ptx::Request&)> on_landing;

 private:
  struct Queued {
    ptx::Request request;
    std::vector<std::byte> source;
    std::vector<std::byte> expected;
  };

  std::byte* add_region(size_t bytes, ptx::Region::Kind kind);
  std::byte* allocate(size_t bytes, const std::string& name) override;
  void release(std::byte* /*memory*/) noexcept override {}
  static void apply(const Queued& queued);

  std::list<std::vector<ptx::RegisterLine>> memory_;
  std::vector<ptx::Region> regions_;
  std::vector<Queued> open_;
  std::deque<std::vector<Queued>> sent_;
  ptx::Batch landed_ = 0;
  size_t looks_ = 0;
  std::shared_ptr<const ptx::Module> last_module_;
  ptx::Recorder* recorder_;
  std::unique_ptr<ptx::Program> program_;
};

}  // namespace uma::test
