// Frames pass the link layer's fault injector, and then a queue that sets their pace.
#include "net/chaos/impaired_path.h"

#include <algorithm>

namespace uma::chaos {

void Impairment::add(const Order& order) {
  const Duration delay = std::chrono::nanoseconds(order.delay_ns);
  seed += order.seed;
  if (order.fault == Fault::kPartition || order.fault == Fault::kBlackHole) cut = true;
  if (order.fault == Fault::kDrop) drop = std::max(drop, order.rate);
  if (order.fault == Fault::kCorrupt) corrupt = std::max(corrupt, order.rate);
  if (order.fault == Fault::kDuplicate) duplicate = std::max(duplicate, order.rate);
  if (order.fault == Fault::kDelay && order.rate >= 1) latency = std::max(latency, delay);
  if (order.fault == Fault::kDelay && order.rate < 1) {
    late = std::max(late, order.rate);
    late_by = std::max(late_by, delay);
  }
  if (order.fault == Fault::kThrottle &&
      (bytes_per_second == 0 || order.bytes_per_second < bytes_per_second)) {
    bytes_per_second = order.bytes_per_second;
  }
}

void ImpairedPath::enter(const Impairment& impairment, std::span<const media::Message> frames,
                         TimePoint now) {
  if (impairment.cut) return;
  if (!injector_) injector_.emplace(LinkFaults{});
  if (std::exchange(impairment_, impairment) != impairment) {
    injector_->configure({impairment.drop, impairment.corrupt, impairment.duplicate,
                          impairment.late, impairment.late_by, impairment.seed});
  }
  now_ = now;
  injector_->begin(*this, now);
  injector_->send(frames);
}

size_t ImpairedPath::send(std::span<const media::Message> frames) {
  for (const media::Message frame : frames) {
    const size_t bytes = media::size_of(frame);
    if (queued_bytes_ + bytes > kMaxQueuedBytes) continue;
    const double limit = impairment_.bytes_per_second;
    busy_until_ =
        limit > 0 ? std::max(busy_until_, now_) + from_seconds(static_cast<double>(bytes) / limit)
                  : now_;
    queue_.push_back({busy_until_ + impairment_.latency, media::flatten(frame)});
    queued_bytes_ += bytes;
  }
  return frames.size();
}

const Buffer* ImpairedPath::due(TimePoint now) {
  now_ = now;
  if (injector_) injector_->begin(*this, now);
  return !queue_.empty() && queue_.front().due <= now ? &queue_.front().frame : nullptr;
}

Buffer ImpairedPath::take() {
  Buffer frame = std::move(queue_.front().frame);
  queue_.pop_front();
  queued_bytes_ -= frame.size();
  return frame;
}

TimePoint ImpairedPath::deadline() const {
  return std::min(queue_.empty() ? kNever : queue_.front().due,
                  injector_ ? injector_->deadline() : kNever);
}

}  // namespace uma::chaos
