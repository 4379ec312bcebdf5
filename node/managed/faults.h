// Serves one program's faults on one managed allocation: it brings blocks, reads ahead, and says
// what to map.
#pragma once

#include "node/managed/replica.h"

namespace uma::node::managed {

class Faults : public std::enable_shared_from_this<Faults> {
 public:
  // The body of an answer that is ok() is a Run.
  using Done = Replica::Done;

  // Throws a Failure if the program has too many files.
  Faults(const NodeParts& parts, std::shared_ptr<Replica> replica, std::shared_ptr<Client> client,
         const coherence::RangeRecord& extent, PortId device, bool writable);
  // The program is gone, or the replica has ended.
  void close();

  void serve(BlockIndex block, bool writes, bool insists, const Done& done);

  Replica& replica() const { return *replica_; }
  Client& client() const { return view_.client(); }
  uint32_t file() const { return file_; }
  bool writable() const { return writable_; }

  // Whether the program has the file.
  bool ready = false;

 private:
  // A thread's walk up the allocation.
  struct Stream {
    BlockIndex last = 0;    // that faulted
    BlockIndex next = 0;    // the end of what it was given; 0 if there is no stream
    BlockIndex ahead = 0;   // the end of what has been asked for
    BlockIndex length = 0;  // from its first fault to its last
  };

  Stream& stream_of(BlockIndex block);
  void read_ahead(Stream& stream, BlockIndex block);
  void claim_group(BlockIndex block);
  void speculate(BlockIndex block, Right right);
  coherence::Run give(BlockIndex block, Stream& stream);

  Tiers& tiers_;
  std::shared_ptr<Replica> replica_;
  View view_;
  PortId device_;
  bool writable_;
  uint32_t file_;
  std::array<Stream, 8> streams_{};
  size_t oldest_stream_ = 0;
  size_t speculating_ = 0;
};

}  // namespace uma::node::managed
