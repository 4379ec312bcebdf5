#include "node/managed/faults.h"

namespace uma::node::managed {
namespace {

using namespace coherence;

// Read-ahead only makes duplicates, which harm nobody. The right to write is taken early only by a
// stream that has come this far, and only to the end of an aligned group of this size. So ranks
// that fill their own parts of an array do not take each other's.
constexpr BlockIndex kGroupBlocks = 2 * kMiB / kBlockBytes;
constexpr BlockIndex kShortestStream = 2;
constexpr size_t kMaxSpeculating = 256;

}  // namespace

Faults::Faults(const NodeParts& parts, std::shared_ptr<Replica> replica,
               std::shared_ptr<Client> client, const RangeRecord& extent, PortId device,
               bool writable)
    : tiers_(parts.tiers),
      replica_(std::move(replica)),
      view_(std::move(client), extent, replica_->description()),
      device_(device),
      writable_(writable),
      file_(view_.client().use_file(replica_->range().file())) {
  replica_->add_view(view_);
}

void Faults::close() {
  replica_->remove_view(view_);
  client().release_file(replica_->range().file());
}

Faults::Stream& Faults::stream_of(BlockIndex block) {
  for (Stream& stream : streams_) {
    if (stream.next == 0 || block < stream.last || block > stream.next) continue;
    stream.length += block - std::exchange(stream.last, block);
    stream.next = std::max(stream.next, block + 1);
    return stream;
  }
  return streams_[oldest_stream_++ % streams_.size()] = {block, block + 1};
}

void Faults::serve(BlockIndex block, bool writes, bool insists, const Done& done) {
  const Right right = writes ? Right::kWrite : Right::kRead;
  Stream& stream = stream_of(block);
  const bool misses = replica_->usable(block) < right;
  const bool streams = stream.length >= kShortestStream && (misses || block < stream.ahead);
  // First, so that the whole group is likely to be there for the answer.
  if (writes && misses && stream.length >= kGroupBlocks) claim_group(block);
  replica_->bring(block,
                  {right, device_, static_cast<uint16_t>(insists ? kForced | kForWriting : 0)},
                  [weak = weak_from_this(), block, &stream, done](const ReceivedMessage& answer) {
                    const auto self = weak.lock();
                    if (!self || !answer.ok()) return done(answer);
                    const Run run = answer.message.has(kRemote) ? Run{} : self->give(block, stream);
                    done({.body = bytes_of(run)});
                  });
  if (streams) read_ahead(stream, block);
}

void Faults::read_ahead(Stream& stream, BlockIndex block) {
  const BlockIndex window = std::min(stream.length, tiers_.window(device_.device()));
  const BlockIndex first = std::max(stream.next, block + 1);
  const BlockIndex end = std::min(first + window, replica_->description().blocks());
  for (stream.ahead = std::max(stream.ahead, first); stream.ahead < end; ++stream.ahead) {
    speculate(stream.ahead, Right::kRead);
  }
}

void Faults::claim_group(BlockIndex block) {
  const BlockIndex end =
      std::min({(block / kGroupBlocks + 1) * kGroupBlocks, block + tiers_.window(device_.device()),
                replica_->description().blocks()});
  for (BlockIndex next = block + 1; next < end; ++next) speculate(next, Right::kWrite);
}

void Faults::speculate(BlockIndex block, Right right) {
  if (speculating_ >= kMaxSpeculating) return;
  ++speculating_;
  replica_->bring(block, {right, device_, kAhead},
                  [weak = weak_from_this()](const ReceivedMessage&) {
                    if (const auto self = weak.lock()) --self->speculating_;
                  });
}

// The run takes in the neighbours that are here with the same right. It leaves out those that the
// program maps already, unless this fault shows that it has dropped its mappings.
Run Faults::give(BlockIndex block, Stream& stream) {
  const Description& description = replica_->description();
  const Right most = writable_ ? Right::kWrite : Right::kRead;
  const Right right = std::min(replica_->holder().right(block), most);
  const bool dropped = view_.mapped(block) == right;
  const auto joins = [&](BlockIndex other) {
    return std::min(replica_->usable(other), most) == right &&
           (dropped || view_.mapped(other) != right);
  };
  BlockIndex first = block;
  BlockIndex end = block + 1;
  while (first % kGroupBlocks != 0 && joins(first - 1)) --first;
  while (end < description.blocks() && end - block < kGroupBlocks && joins(end)) ++end;
  view_.note_mapped(first, end, right);
  if (stream.last == block) stream.next = end;

  const uint64_t offset = first * kBlockBytes;
  return {.offset = offset,
          .bytes = std::min(end * kBlockBytes, description.bytes) - offset,
          .file_offset = replica_->range().start() + offset,
          .file = file_,
          .right = right,
          .streams = stream.length >= kGroupBlocks};
}

}  // namespace uma::node::managed
