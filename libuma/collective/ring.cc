// The ring all-reduce, as a baseline for the switch: a reduce-scatter and an all-gather by puts.
#include <algorithm>

#include "libuma/collective/landing.h"
#include "libuma/device/fences.h"
#include "libuma/device/flags.h"
#include "libuma/device/signalled_put.h"
#include "libuma/device/transfer.h"

namespace uma::lib {
namespace {

using collective::Form;

constexpr uint64_t kCheckEveryNs = 200'000'000;

uint64_t* step_counter(std::byte* landing) {
  return reinterpret_cast<uint64_t*>(landing + kLandingBytes);
}

// Every step of a pass has a place of its own in the landing, so no rank waits for room.
class Ring {
 public:
  Ring(Team& team, collective::Reduction reduction, size_t seat, std::byte* next)
      : team_(team),
        reduction_(reduction),
        seat_(seat),
        next_(next),
        puts_(team.process.port(),
              {team.process.port().new_queue_id(false), team.process.queue().gpu()}) {}

  size_t place_bytes() const { return round_down(kLandingBytes / 2 / team_.size(), 8); }

  uma_status pass(std::byte* dst, const std::byte* src, size_t count) {
    const size_t ranks = team_.size();
    const size_t width = reduction_.element_bytes();
    std::vector<std::byte> partial((count / ranks + 1) * width);
    // The landing may be poisoned, so no pointer reads it.
    std::vector<std::byte> landed(partial.size());
    for (size_t step = 0; step < 2 * ranks - 1; ++step) {
      const size_t chunk = (seat_ + 2 * ranks - step) % ranks;
      const size_t first = chunk * count / ranks * width;
      const size_t bytes = (chunk + 1) * count / ranks * width - first;
      const std::byte* data = step == 0 ? nullptr : team_.landing + (step - 1) * place_bytes();
      if (step > 0) UMA_TRY(await_step());
      if (step < ranks) {
        UMA_TRY(copy(team_.process, partial.data(), src + first, bytes));
        if (step > 0) UMA_TRY(copy(team_.process, landed.data(), data, bytes));
        const collective::Operand operands[] = {{partial.data(), Form::kElements},
                                                {landed.data(), Form::kElements}};
        if (step > 0) reduce(reduction_, operands, bytes / width, partial.data(), Form::kElements);
        data = partial.data();
      }
      if (step < 2 * ranks - 2) UMA_TRY(pass_on(step, data, bytes));
      if (step >= ranks - 1) UMA_TRY(copy(team_.process, dst + first, data, bytes));
    }
    // A put that fails sends no signal, so the next rank takes each later step for the one before.
    return await_puts();
  }

 private:
  uma_status await_puts() {
    Ticket ticket = puts_.take_ticket();
    puts_.submit_own_quiet(ticket);
    return ticket.wait();
  }

  uma_status pass_on(size_t step, const std::byte* data, size_t bytes) {
    const QueueScope scope(puts_);
    UMA_TRY(fence(team_.process));
    return put_signal(team_.process, next_ + step * place_bytes(), data, bytes, step_counter(next_),
                      AtomicOp::kAdd, 1);
  }

  uma_status await_step() {
    ++team_.ring_steps;
    while (true) {
      const uma_status status = wait_for_word(team_.process, step_counter(team_.landing), UMA_GE,
                                              team_.ring_steps, kCheckEveryNs, nullptr);
      if (status != UMA_ERROR_TIMEOUT) return status;
      UMA_TRY(team_.check());
      UMA_TRY(await_puts());
    }
  }

  Team& team_;
  collective::Reduction reduction_;
  size_t seat_;
  std::byte* next_;  // the next seat's landing
  Queue puts_;       // of their own, so that their failures are not left for a later call to find
};

}  // namespace

uma_status ring_allreduce(Team& team, Signature signature, void* dst, const void* src) {
  signature.collective = Collective::kRingAllReduce;
  const uma_status allocated = need_landing(team);
  std::vector<VirtualAddress> landings;
  UMA_TRY(gather_values(team, signature, VirtualAddress::of(team.landing), landings));
  if (std::ranges::count(landings, VirtualAddress{}) != 0) return agree(team, signature, allocated);

  const size_t seat = team.own_seat;
  const VirtualAddress next = landings[team.seated[(seat + 1) % team.size()]];
  Ring ring(team, signature.reduction, seat, static_cast<std::byte*>(next.pointer()));
  const size_t width = signature.reduction.element_bytes();
  const size_t per_pass = ring.place_bytes() / width * team.size();
  for (size_t first = 0; first < signature.amount; first += per_pass) {
    const uma_status status = ring.pass(static_cast<std::byte*>(dst) + first * width,
                                        static_cast<const std::byte*>(src) + first * width,
                                        std::min(per_pass, signature.amount - first));
    if (status != UMA_OK) {
      // A rank that is gone explains more than the put to it that failed.
      const uma_status cause = team.check();
      // The next rank waits for a step that will not come.
      return team.abandon_call(cause != UMA_OK ? cause : status);
    }
    // Frees the landings for the next pass, and keeps a rank from exiting while others check on it.
    UMA_TRY(agree(team, signature, UMA_OK));
  }
  return UMA_OK;
}

}  // namespace uma::lib
