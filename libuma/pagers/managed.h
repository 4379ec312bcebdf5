// The pager of UMA_MANAGED memory. The node keeps the blocks and runs the protocol; this asks it
// for them, maps them, and sends it the accesses to those that stay elsewhere.
#pragma once

#include "libuma/device/transfer.h"
#include "libuma/pagers/managed_runs.h"
#include "libuma/vm/pager.h"

namespace uma::lib::managed {

class ManagedPager : public Pager {
 public:
  explicit ManagedPager(Process& process);

  uma_status fault(const Entry& entry, VirtualAddress address, bool write, Served& served) override;
  uma_status read(const Place& to, const Place& from, size_t bytes, Delivery delivery) override;
  uma_status write(const Place& to, const Place& from, size_t bytes, Delivery delivery) override;
  uma_status fill(const Place& to, unsigned char value, size_t bytes, Delivery delivery) override;
  uma_status atomic(const Place& place, AtomicOp op, size_t bytes, const void* operand,
                    const void* expected, void* old) override;
  void revoke(const Entry& entry) override { runs_.forget(entry); }

  uma_status leave() override;

  // A node that freezes is given up by the others, which then change blocks that this process maps,
  // so this watches it.
  void watch_node() override;
  uma_status obey(const program::Notice& notice, Fd file) override {
    return runs_.obey(notice, std::move(file));
  }
  void lose_node() override { runs_.lose_node(); }
  void close_files() override { runs_.close_files(); }

 private:
  uma_status ask(const Place& place, uint64_t flags, coherence::Run& run);
  uma_status bring(const Place& place, uint64_t flags, bool& here);
  template <class Native, class Remote>
  uma_status by_blocks(const Place& place, size_t bytes, bool write, Native native, Remote remote);
  uma_status access(const Place& place, Operation operation, Bytes carried, void* result);
  std::atomic<uint64_t>& hint_of(const Place& place, bool write, uint64_t& tag);
  bool stays_remote(const Place& place, bool write);
  void note_remote(const Place& place, bool write, bool remote);

  Process& process_;
  Runs runs_;
  // If not, calls open no page to the program: the node makes each access. Blocks still move.
  const bool opens_pages_;
  std::mutex watch_mutex_;
  bool left_ = false;
  // Blocks that the node has lately refused to bring. A wrong entry costs only time.
  std::array<std::atomic<uint64_t>, 256> remote_hints_{};
};

// The start of every record about that range.
coherence::RangeRecord range_record(const Place& place, size_t bytes, uint64_t flags = 0);

}  // namespace uma::lib::managed
