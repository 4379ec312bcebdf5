#include "protocol/link/seal.h"

namespace uma {
namespace {

constexpr size_t kEnvelopesPerBatch = 16;
// A batch is still in the cache when the medium copies it.
constexpr size_t kSealedBytesPerBatch = 256 * kKiB;

}  // namespace

void Sealer::begin(media::Sink& sink) {
  sink_ = &sink;
  drain();
}

size_t Sealer::send(std::span<const media::Message> frames) {
  size_t taken = 0;
  while (unsent_.empty() && taken < frames.size()) {
    for (size_t bytes = 0; taken < frames.size() && unsent_.size() < kEnvelopesPerBatch &&
                           bytes < kSealedBytesPerBatch;) {
      const media::Message frame = frames[taken++];
      Buffer envelope = Buffer::with_capacity(media::size_of(frame) + kEnvelopeBytes);
      envelope.append(bytes_of(next_number_));
      aead_.seal(next_number_++, frame, envelope.extend(media::size_of(frame) + Aead::kTagBytes));
      bytes += envelope.size();
      unsent_.push_back(std::move(envelope));
    }
    drain();
  }
  return taken;
}

void Sealer::drain() {
  if (unsent_.empty()) return;
  std::array<Bytes, kEnvelopesPerBatch> parts;
  std::array<media::Message, kEnvelopesPerBatch> messages;
  for (size_t i = 0; i < unsent_.size(); ++i) {
    parts[i] = unsent_[i].bytes();
    messages[i] = {&parts[i], 1};
  }
  const size_t taken = sink_->send({messages.data(), unsent_.size()});
  unsent_.erase(unsent_.begin(), unsent_.begin() + static_cast<ptrdiff_t>(taken));
}

Unsealer::Verdict Unsealer::open(Bytes envelope, Buffer& frame) {
  Reader reader(envelope);
  uint64_t number = 0;
  if (!reader.read(number)) return Verdict::kForged;
  // A cipher reads its input twice, and on shm and verbs others can write to it in between.
  Buffer copy = Buffer::copy_of(reader.rest());
  if (!aead_.open(number, {copy.data(), copy.size()})) return Verdict::kForged;
  if (!is_fresh(number)) return Verdict::kReplayed;
  remember(number);
  copy.truncate(copy.size() - Aead::kTagBytes);
  frame = std::move(copy);
  return Verdict::kOpened;
}

bool Unsealer::is_fresh(uint64_t number) const {
  if (number > latest_) return true;
  const uint64_t age = latest_ - number;
  return age < kReplayWindow && (opened_ >> age & 1) == 0;
}

void Unsealer::remember(uint64_t number) {
  if (number > latest_) {
    opened_ = number - latest_ < kReplayWindow ? opened_ << (number - latest_) : 0;
    latest_ = number;
  }
  opened_ |= uint64_t{1} << (latest_ - number);
}

}  // namespace uma
