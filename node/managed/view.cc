#include "node/managed/view.h"

#include <fmt/core.h>

namespace uma::node::managed {

using coherence::kBlockBytes;

uint64_t Client::notify(const program::Notice& notice, Fd file, Program::OnNoticed done) {
  const auto note_progress = [](Client& client) {
    if (const auto owner = client.program_.lock()) client.progress_ = owner->loop().now();
  };
  if (answered_ == sent_) note_progress(*this);
  const uint64_t number = ++sent_;
  auto on_answer = [self = shared_from_this(), number, note_progress,
                    done = std::move(done)](uma_status status) {
    self->answered_ = std::max(self->answered_, number);
    note_progress(*self);
    if (done) done(status);
    while (!self->waiters_.empty() && self->has_answered(self->waiters_.begin()->first)) {
      self->waiters_.extract(self->waiters_.begin()).mapped()();
    }
  };
  if (const auto program = program_.lock()) {
    program->send_notice(notice, std::move(file), std::move(on_answer));
  } else {
    on_answer(UMA_ERROR_RANK_LOST);
  }
  return number;
}

void Client::after(uint64_t notice, std::function<void()> done) {
  if (has_answered(notice)) return done();
  waiters_.emplace(notice, std::move(done));
}

uint32_t Client::use_file(const MemoryFile& file) {
  auto entry = files_.find(&file);
  if (entry == files_.end()) {
    if (files_.size() >= coherence::kMaxFiles) {
      throw Failure(UMA_ERROR_LIMIT, fmt::format("a process may use {} private managed allocations",
                                                 coherence::kMaxFiles - 1));
    }
    if (free_numbers_.empty()) free_numbers_.push_back(static_cast<uint32_t>(files_.size()));
    entry = files_.emplace(&file, File{free_numbers_.back(), 0}).first;
    free_numbers_.pop_back();
  }
  ++entry->second.users;
  return entry->second.number;
}

void Client::release_file(const MemoryFile& file) {
  const auto entry = files_.find(&file);
  if (--entry->second.users != 0) return;
  const uint32_t number = files_.extract(entry).mapped().number;
  free_numbers_.push_back(number);
  notify({coherence::kCloseNotice, {.bytes = number}});
}

View::View(std::shared_ptr<Client> client, const coherence::RangeRecord& extent,
           const coherence::Description& description)
    : client_(std::move(client)),
      base_(extent.base),
      key_(extent.key),
      description_(description),
      marks_(description.blocks()) {}

Right View::mapped(BlockIndex block) const {
  const uint64_t right = UINT64_MAX - marks_.get(block);
  return right <= static_cast<uint64_t>(Right::kWrite) ? static_cast<Right>(right) : Right::kNone;
}

void View::note_mapped(BlockIndex first, BlockIndex end, Right right) {
  for (BlockIndex block = first; block < end; ++block) {
    marks_[block] = UINT64_MAX - static_cast<uint64_t>(right);
  }
}

uint64_t View::withdraw(BlockIndex block, BlockIndex more) {
  if (mapped(block) == Right::kNone) return marks_.get(block);
  BlockIndex end = block + 1;
  while (end < description_.blocks() && end - block <= more && mapped(end) != Right::kNone) ++end;
  const uint64_t notice = unmap(block, end);
  for (BlockIndex next = block; next < end; ++next) marks_[next] = notice;
  return notice;
}

uint64_t View::withdraw_all() { return unmap(0, description_.blocks()); }

uint64_t View::unmap(BlockIndex first, BlockIndex end) {
  const uint64_t offset = first * kBlockBytes;
  const uint64_t bytes = std::min(end * kBlockBytes, description_.bytes) - offset;
  return client_->notify({coherence::kUnmapNotice, {base_, bytes, {offset}, key_}});
}

bool View::is_late_with(BlockIndex block) const {
  return mapped(block) == Right::kNone && !client_->has_answered(marks_.get(block));
}

}  // namespace uma::node::managed
