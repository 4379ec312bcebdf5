// The files that hold a site's blocks: in memory, where programs map them, and on disk.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/range_allocator.h"
#include "protocol/coherence/messages.h"
#include "protocol/semantic/execute.h"
#include "topology/topology.h"

namespace uma::node::managed {

// A descriptor grants a whole file, so each is for one channel, or one private allocation, of one
// site. It is sparse, and the node does not map it.
struct MemoryFile {
  explicit MemoryFile(uint64_t bytes) : fd(make_sealed_memfd("uma-managed", bytes)), free(bytes) {}

  Fd fd;
  RangeAllocator free;
};

// One allocation's part of a file. It reads as zeros until it is written.
class FileRange {
 public:
  // Throws a Failure if the file has no such room.
  FileRange(std::shared_ptr<MemoryFile> file, uint64_t bytes);
  FileRange(const FileRange&) = delete;
  FileRange& operator=(const FileRange&) = delete;
  ~FileRange();

  const MemoryFile& file() const { return *file_; }
  uint64_t start() const { return start_; }

  void read(uint64_t offset, MutableBytes data) const;
  void write(uint64_t offset, Bytes data) const;
  // Returns the pages to the host.
  void discard(uint64_t offset, uint64_t bytes) const;
  // Runs an operation on the block at `offset`, in the pages that programs map.
  uma_status perform(uint64_t offset, size_t bytes, Bytes operation, MutableBytes result) const;

 private:
  std::shared_ptr<MemoryFile> file_;
  uint64_t start_;
  uint64_t bytes_;
};

// Runs an operation on `block`, which lies at `offset` in its allocation.
uma_status perform_on(MutableBytes block, uint64_t offset, Bytes operation, MutableBytes result);

// It is made on first use and has no name, so nothing is left however the node ends.
class SpillFile {
 public:
  explicit SpillFile(const SpillSpec& spec);

  bool has_room() const { return used_slots() < slot_limit_; }
  // The slot that now has the bytes, or nothing, and then why_not() says why.
  std::optional<uint32_t> put(Bytes data);
  [[nodiscard]] bool read(uint32_t slot, MutableBytes data) const;
  [[nodiscard]] bool rewrite(uint32_t slot, Bytes data) const;
  void release(uint32_t slot);

  std::string why_not() const;
  uint64_t used_bytes() const { return used_slots() * coherence::kBlockBytes; }

 private:
  uint64_t used_slots() const { return slots_ - free_slots_.size(); }

  std::string folder_;
  uint64_t slot_limit_;
  Fd file_;
  uint32_t slots_ = 0;
  std::vector<uint32_t> free_slots_;
  int error_ = 0;  // of the last put()
};

}  // namespace uma::node::managed
