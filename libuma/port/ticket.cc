#include "libuma/port/ticket.h"

#include <algorithm>
#include <utility>

#include "libuma/support/error.h"
#include "libuma/support/plain.h"

namespace uma::lib {

void Ticket::swap(Ticket& other) noexcept {
  std::swap(port_, other.port_);
  std::swap(subject_, other.subject_);
  std::swap(answer_bytes_, other.answer_bytes_);
  std::swap(slot_, other.slot_);
  std::swap(kind_, other.kind_);
  std::swap(in_flight_, other.in_flight_);
}

void Ticket::abandon() {
  if (port_ != nullptr && in_flight_) std::exchange(port_, nullptr)->adopt(slot_);
  *this = Ticket();
}

void Ticket::give_back() {
  if (in_flight_ && calls.is_abandoning) return port_->adopt(slot_);
  if (in_flight_) port_->await_answer(slot_, kind_, subject_, kNever);
  port_->slots().give_back(slot_);
}

bool Ticket::ready() const {
  return slot().state.load(std::memory_order_acquire) == program::Slot::kDone || port_->is_lost();
}

bool Ticket::wait_for(Duration limit) {
  return port_->await_answer(slot_, kind_, subject_, Clock::now() + limit);
}

bool Ticket::wait_interruptibly(Duration limit) {
  return port_->await_answer(slot_, kind_, subject_, Clock::now() + limit, true);
}

uma_status Ticket::wait() {
  port_->await_answer(slot_, kind_, subject_, kNever);
  in_flight_ = false;
  const program::Slot& done = slot();
  if (done.state.load(std::memory_order_acquire) != program::Slot::kDone) return port_->fail_lost();
  answer_bytes_ = static_cast<uint32_t>(std::min(done.answer_bytes, program::kStagingBytes));
  if (done.status == UMA_OK) return UMA_OK;
  return fail(static_cast<uma_status>(done.status), "%.*s", static_cast<int>(answer_bytes_),
              reinterpret_cast<const char*>(answer().data()));
}

uma_status Ticket::wait_for_answer_of(size_t bytes) {
  UMA_TRY(wait());
  if (answer_bytes_ == bytes) return UMA_OK;
  return fail(UMA_ERROR_PROTOCOL, "the node's answer has the wrong size");
}

uma_status Ticket::finish(MutableBytes answer) {
  UMA_TRY(wait_for_answer_of(answer.size()));
  if (!answer.empty()) plain_move(answer.data(), this->answer().data(), answer.size());
  return UMA_OK;
}

}  // namespace uma::lib
