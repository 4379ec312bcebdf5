#include "node/memory/diversions.h"

#include <algorithm>

namespace uma::node {

using program::Notice;

Diversions::Diversions(Loop& loop) : patience_(loop, [this] { answer_waiters(); }) {}

// New ranges go first, so that memory which both cover is never open in between.
void Diversions::set(Cause cause, const std::vector<Hbm::Range>& ranges) {
  const std::set<Hbm::Range> before = std::exchange(ranges_[cause], {ranges.begin(), ranges.end()});
  for (const auto& [program, count] : unanswered_) {
    for (const Hbm::Range& range : ranges_[cause]) {
      if (!before.contains(range)) tell(*program, Notice::kDivert, range);
    }
    for (const Hbm::Range& range : before) {
      if (!ranges_[cause].contains(range)) tell(*program, Notice::kEndDiversion, range);
    }
  }
}

void Diversions::tell(Program& program, Notice::Kind kind, const Hbm::Range& range) {
  ++unanswered_[&program];
  program.send_notice({kind, {.bytes = range.bytes, .address = range.address}}, {},
                      [this, &program](uma_status) {
                        const auto entry = unanswered_.find(&program);
                        if (entry == unanswered_.end() || --entry->second != 0) return;
                        if (newcomers_.erase(&program) != 0) program.resume();
                        check_waiters();
                      });
}

void Diversions::when_obeyed(std::function<void()> done) {
  waiters_.push_back(std::move(done));
  check_waiters();
}

void Diversions::check_waiters() {
  if (waiters_.empty()) return;
  if (std::ranges::all_of(unanswered_, [](const auto& entry) { return entry.second == 0; })) {
    answer_waiters();
  } else if (patience_.deadline() == kNever) {
    patience_.set_after(1s);
  }
}

void Diversions::answer_waiters() {
  patience_.cancel();
  for (const auto& done : std::exchange(waiters_, {})) done();
}

void Diversions::on_program_attached(Program& program) {
  unanswered_[&program] = 0;
  for (const std::set<Hbm::Range>& ranges : ranges_) {
    for (const Hbm::Range& range : ranges) {
      newcomers_.insert(&program);
      tell(program, Notice::kDivert, range);
    }
  }
}

void Diversions::on_program_gone(Program& program) {
  unanswered_.erase(&program);
  newcomers_.erase(&program);
  check_waiters();
}

}  // namespace uma::node
