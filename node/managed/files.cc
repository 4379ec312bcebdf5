#include "node/managed/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <functional>

#include "base/failure.h"

namespace uma::node::managed {
namespace {

using coherence::kBlockBytes;

template <class Span, class Move>
bool move_all(Span data, uint64_t offset, Move move) {
  while (!data.empty()) {
    const ssize_t moved = move(data.data(), data.size(), static_cast<off_t>(offset));
    if (moved < 0 && errno == EINTR) continue;
    if (moved == 0) errno = EIO;
    if (moved <= 0) return false;
    data = data.subspan(moved);
    offset += moved;
  }
  return true;
}

bool read_all(const Fd& file, uint64_t offset, MutableBytes data) {
  return move_all(data, offset, std::bind_front(pread, file.get()));
}

bool write_all(const Fd& file, uint64_t offset, Bytes data) {
  return move_all(data, offset, std::bind_front(pwrite, file.get()));
}

void punch(const Fd& file, uint64_t offset, uint64_t bytes) {
  fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(bytes));
}

// The program's node has checked the key and the rights, and the holder the bounds.
class OneBlock : public Memory {
 public:
  OneBlock(MutableBytes block, uint64_t offset) : block_(block), offset_(offset) {}

  uma_status open(ChannelId /*channel*/, FabricAddress address, GrantKey /*key*/,
                  uint64_t /*bytes*/, Access /*access*/, std::byte*& data) override {
    data = &block_[address.value - offset_];
    return UMA_OK;
  }

 private:
  MutableBytes block_;
  uint64_t offset_;
};

std::string folder_of(const SpillSpec& spec) {
  if (!spec.folder.empty()) return spec.folder;
  const char* variable = std::getenv("TMPDIR");
  return variable != nullptr && *variable != '\0' ? variable : "/var/tmp";
}

// Not every file system has O_TMPFILE.
Fd make_nameless_file(const std::string& folder) {
  std::string path = folder + "/uma-spill-XXXXXX";
  Fd file(mkostemp(path.data(), O_CLOEXEC));
  if (file) unlink(path.c_str());
  return file;
}

}  // namespace

FileRange::FileRange(std::shared_ptr<MemoryFile> file, uint64_t bytes)
    : file_(std::move(file)), bytes_(bytes) {
  const std::optional<uint64_t> start = file_->free.take(bytes);
  if (!start) throw Failure(UMA_ERROR_LIMIT, "too much managed memory is in use on this node");
  start_ = *start;
}

FileRange::~FileRange() {
  discard(0, bytes_);
  file_->free.give_back(start_, bytes_);
}

// These fail only when the host is out of memory. The node then ends, and is reported lost.
void FileRange::read(uint64_t offset, MutableBytes data) const {
  UMA_ASSERT(read_all(file_->fd, start_ + offset, data));
}

void FileRange::write(uint64_t offset, Bytes data) const {
  UMA_ASSERT(write_all(file_->fd, start_ + offset, data));
}

void FileRange::discard(uint64_t offset, uint64_t bytes) const {
  punch(file_->fd, start_ + offset, bytes);
}

uma_status FileRange::perform(uint64_t offset, size_t bytes, Bytes operation,
                              MutableBytes result) const {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_->fd.get(),
                     static_cast<off_t>(start_ + offset));
  if (pages == MAP_FAILED) return UMA_ERROR_SYSTEM;
  const uma_status status =
      perform_on({static_cast<std::byte*>(pages), bytes}, offset, operation, result);
  munmap(pages, bytes);
  return status;
}

uma_status perform_on(MutableBytes block, uint64_t offset, Bytes operation, MutableBytes result) {
  OneBlock memory(block, offset);
  return execute(memory, {}, operation, result).status;
}

SpillFile::SpillFile(const SpillSpec& spec)
    : folder_(folder_of(spec)),
      slot_limit_(std::min<uint64_t>(spec.bytes / kBlockBytes, UINT32_MAX)) {
  // A limit on file sizes must give an error, like a full disk.
  if (slot_limit_ != 0) std::signal(SIGXFSZ, SIG_IGN);
}

std::optional<uint32_t> SpillFile::put(Bytes data) {
  if (!has_room()) return std::nullopt;
  if (!file_) file_ = make_nameless_file(folder_);
  const uint32_t slot = free_slots_.empty() ? slots_ : free_slots_.back();
  error_ = file_ && rewrite(slot, data) ? 0 : errno;
  if (error_ != 0) return std::nullopt;
  if (slot == slots_) {
    ++slots_;
  } else {
    free_slots_.pop_back();
  }
  return slot;
}

bool SpillFile::read(uint32_t slot, MutableBytes data) const {
  return read_all(file_, uint64_t{slot} * kBlockBytes, data);
}

bool SpillFile::rewrite(uint32_t slot, Bytes data) const {
  return write_all(file_, uint64_t{slot} * kBlockBytes, data);
}

// A free slot keeps its disk space, so that a full disk can still swap one block for another.
void SpillFile::release(uint32_t slot) {
  free_slots_.push_back(slot);
  if (used_slots() != 0) return;
  file_.reset();
  free_slots_ = {};
  slots_ = 0;
}

std::string SpillFile::why_not() const {
  if (slot_limit_ == 0) return "it has no spill file (see --spill)";
  if (!has_room() || error_ == 0) return "its spill file is full";
  return fmt::format("its spill file in {} cannot be written: {}", folder_, std::strerror(error_));
}

}  // namespace uma::node::managed
