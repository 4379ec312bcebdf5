// What one program may have mapped of one managed allocation, and the notices that take it away.
#pragma once

#include <array>
#include <map>

#include "node/core/program.h"
#include "node/managed/files.h"
#include "protocol/coherence/records.h"
#include "protocol/coherence/sparse.h"

namespace uma::node::managed {

using coherence::BlockIndex;
using coherence::Right;

// A program, which answers its notices in order. Once it is gone, they all count as answered.
class Client : public std::enable_shared_from_this<Client> {
 public:
  explicit Client(Program& program) : program_(program.weak_from_this()), name_(program.name()) {}

  // Returns the notice's number, which counts from 1.
  uint64_t notify(const program::Notice& notice, Fd file = {}, Program::OnNoticed done = {});
  bool has_answered(uint64_t notice) const { return answered_ >= notice; }
  void after(uint64_t notice, std::function<void()> done);
  // When it last answered, or had nothing to answer; kNever while it has nothing.
  TimePoint late_since() const { return answered_ < sent_ ? progress_ : kNever; }
  const std::string& name() const { return name_; }

  // The file's number in the program. Throws a Failure if it has too many.
  uint32_t use_file(const MemoryFile& file);
  void release_file(const MemoryFile& file);

 private:
  struct File {
    uint32_t number;
    size_t users;
  };

  std::weak_ptr<Program> program_;
  std::string name_;
  uint64_t sent_ = 0;
  uint64_t answered_ = 0;
  TimePoint progress_;
  std::multimap<uint64_t, std::function<void()>> waiters_;
  std::map<const MemoryFile*, File> files_;
  std::vector<uint32_t> free_numbers_;
};

class View {
 public:
  View(std::shared_ptr<Client> client, const coherence::RangeRecord& extent,
       const coherence::Description& description);

  Client& client() const { return *client_; }
  // The right that a Run last gave, unless it has been taken away.
  Right mapped(BlockIndex block) const;
  void note_mapped(BlockIndex first, BlockIndex end, Right right);
  // Takes away the block, and up to `more` mapped ones that follow it. Returns the number of the
  // notice that has to be answered for that, or 0.
  uint64_t withdraw(BlockIndex block, BlockIndex more);
  uint64_t withdraw_all();
  // Whether the program has yet to give the block up.
  bool is_late_with(BlockIndex block) const;

 private:
  uint64_t unmap(BlockIndex first, BlockIndex end);

  std::shared_ptr<Client> client_;
  VirtualAddress base_;
  GrantKey key_;
  coherence::Description description_;
  // UINT64_MAX minus the right while it is mapped; else the notice that took it away, or 0.
  coherence::Sparse<uint64_t> marks_;
};

}  // namespace uma::node::managed
