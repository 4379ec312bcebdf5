// What a checked kernel records, and when.
#include <gtest/gtest.h>

#include "tests/ptx/gpu.h"

namespace uma::test {
namespace {

using check::Event;
using check::Kind;

class Recording : public testing::Test, private ptx::Recorder {
 protected:
  std::vector<Event> all_of(Kind kind) const {
    std::vector<Event> found;
    std::ranges::copy_if(events_, std::back_inserter(found),
                         [&](const Event& event) { return event.kind == kind; });
    return found;
  }

  std::vector<Event> events_;
  std::vector<std::string> labels_{""};
  Gpu gpu_{this};

 private:
  std::optional<ptx::Placement> locate(uint64_t address) override {
    const std::optional<ptx::Region> region = gpu_.find(address);
    return region ? std::optional(ptx::Placement{region->begin, region->end}) : std::nullopt;
  }
  uint64_t label(std::string_view /*function*/, std::string_view file, uint32_t line) override {
    labels_.push_back(std::string(file) + ":" + std::to_string(line));
    return labels_.size() - 1;
  }
  void append(std::span<Event> events) override {
    events_.insert(events_.end(), events.begin(), events.end());
  }
};

TEST_F(Recording, JoinsLanesAndSplitsAtRegions) {
  const std::span words = gpu_.make(64);
  gpu_.split_at(&words[40]);
  gpu_.run(module_of(".local .b32 own; st.local.u32 [own], 1; st.global.u32 [%own], %t;"),
           {words.data()}, {.block = {64, 1, 1}});
  std::vector<std::array<uint64_t, 3>> writes;
  for (const Event& write : all_of(Kind::kWrite))
    writes.push_back({write.warp, write.place, write.bytes});
  EXPECT_EQ(writes, (decltype(writes){{0, 0, 128}, {1, 128, 32}, {1, 0, 96}}));
  EXPECT_EQ(events_.back().kind, Kind::kBlockEnd);
}

TEST_F(Recording, JoinsWarpsButNotAcrossABarrier) {
  const std::span words = gpu_.make(128);
  gpu_.run(module_of("ld.global.u32 %r0, [%own]; bar.sync 0; st.global.u32 [%own], %r0;"),
           {words.data()}, {.block = {128, 1, 1}});
  const Event read = all_of(Kind::kRead).at(0);
  EXPECT_TRUE(read.has(check::kStriped));
  EXPECT_EQ(read.bytes, 512U);
  EXPECT_EQ(read.word, 128U);
  EXPECT_EQ(events_.at(1).kind, Kind::kBlockSync);
  uint64_t written = 0;
  for (const Event& write : all_of(Kind::kWrite)) written += write.bytes;
  EXPECT_EQ(written, 512U);
}

TEST_F(Recording, AWordThatIsOnlyComparedIsRecordedWithItsBound) {
  using check::Operation;
  const auto read_of = [&](const std::string& use) {
    const std::span words = gpu_.make(2);
    words[0] = 7;
    events_.clear();
    gpu_.run(module_of("ld.acquire.gpu.global.u32 %r0, [%a];" + use + "@%p0 st.u32 [%a+4], 1;"),
             {words.data()}, {.block = {1, 1, 1}});
    const Event read = all_of(Kind::kRead).at(0);
    return std::pair(read.operation, read.word);
  };
  const auto wait = [](Operation operation, uint64_t bound) { return std::pair(operation, bound); };
  EXPECT_EQ(read_of("setp.lt.u32 %p0, %r0, 3;"), wait(Operation::kAtLeast, 3));
  EXPECT_EQ(read_of("setp.le.u32 %p0, %r0, 3;"), wait(Operation::kAtLeast, 4));
  EXPECT_EQ(read_of("setp.gt.u32 %p0, 9, %r0;"), wait(Operation::kAtMost, 8));
  EXPECT_EQ(read_of("setp.lt.s32 %p0, %r0, -2;"), wait(Operation::kAtLeast, 0xFFFF'FFFE));
  EXPECT_EQ(read_of("setp.eq.u32 %p0, %r0, 0;"), wait(Operation::kDiffers, 0));
  EXPECT_EQ(read_of("add.u32 %r1, %t, 5; setp.ge.u32 %p0, %r0, %r1;"),
            wait(Operation::kAtLeast, 5));
  EXPECT_EQ(read_of("setp.ne.u32 %p0, %r0, 7;").first, Operation::kSet);
  EXPECT_EQ(read_of("setp.lt.u32 %p0, %r0, 3; st.u32 [%a+4], %r0;").first, Operation::kSet);
}

TEST_F(Recording, AWriteIsHandedOverBeforeItLandsAndItsAnswerFollows) {
  const std::span word = gpu_.make(1, ptx::Region::kRemote);
  word[0] = 5;
  gpu_.on_landing = [&](const ptx::Request&) {
    EXPECT_EQ(all_of(Kind::kWrite).size(), 1U);
    EXPECT_TRUE(all_of(Kind::kRead).empty());
  };
  gpu_.run(module_of("atom.acq_rel.global.add.u32 %r0, [%a], 3; fence.sc.sys;"), {word.data()},
           {.block = {1, 1, 1}});
  ASSERT_EQ(events_.size(), 4U);
  EXPECT_EQ(events_[0].operation, check::Operation::kAdd);
  EXPECT_EQ(events_[0].scope, check::Scope::kGpu);
  EXPECT_EQ(events_[0].value, 3U);
  EXPECT_TRUE(events_[0].has(check::kReleases));
  EXPECT_EQ(events_[1].value, 5U);
  EXPECT_TRUE(events_[1].has(check::kAcquires));
  EXPECT_EQ(events_[2].kind, Kind::kScopedFence);
}

TEST_F(Recording, ALoadMayOverwriteItsAddress) {
  const std::span words = gpu_.make<uint64_t>(2);
  words[1] = 77;
  gpu_.run(module_of("mov.u64 %d0, %a; ld.volatile.global.u64 %d0, [%d0+8];"), {words.data()});
  const Event read = all_of(Kind::kRead).at(0);
  EXPECT_EQ(read.place, 8U);
  EXPECT_EQ(read.value, 77U);
  EXPECT_EQ(read.scope, check::Scope::kSystem);
}

TEST_F(Recording, APollIsRecordedOnlyWhenItFindsNews) {
  const std::span word = gpu_.make(1);
  gpu_.run(module_of(R"(
    again: ld.relaxed.gpu.global.u32 %r0, [%a]; fence.acq_rel.gpu;
    add.u32 %t, %t, 1; setp.lt.u32 %p0, %t, 1000; @%p0 bra again;)"),
           {word.data()}, {.block = {1, 1, 1}});
  EXPECT_EQ(all_of(Kind::kRead).size(), 1U);
  EXPECT_EQ(all_of(Kind::kScopedFence).size(), 1U);
}

TEST_F(Recording, KeepsTheUsersLinesOfAnInlinedAccess) {
  gpu_.run(module_of(".loc 1 5 3 // /x/cuda/include/a.h:5:3 @[ b.h:6:1 @[ c.h:7 @[ d.h:8:1 "
                     "@[ k.cu:9:2 ] ] ] ]\n st.global.u32 [%own], 1;",
                     ".file 1 \"/x/cuda/include/a.h\"\n.file 2 \"/home/k.cu\"\n"),
           {gpu_.make(32).data()});
  std::string lines;
  for (const uint64_t label : events_.at(0).stack) lines += labels_.at(label) + " ";
  EXPECT_EQ(lines, "b.h:6 c.h:7 /home/k.cu:9 ");
}

TEST_F(Recording, AFaultKeepsWhatCameBeforeIt) {
  const std::span words = gpu_.make(32);
  EXPECT_TRUE(gpu_.try_run(module_of("st.global.u32 [%own], 1; ld.volatile.u32 %r0, [%a+128];"),
                           {words.data()}));
  ASSERT_EQ(events_.size(), 2U);
  EXPECT_EQ(events_[1].kind, Kind::kRefused);
  EXPECT_EQ(events_[1].address, reinterpret_cast<uint64_t>(words.data()) + 128);
}

}  // namespace
}  // namespace uma::test
