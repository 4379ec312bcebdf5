#include "compat/nccl/communicator.h"

#include <uma/fabric.h>
#include <uma/recovery.h>

#include <numeric>
#include <utility>

#include "compat/nccl/device.h"
#include "compat/nccl/poller.h"

namespace uma::nccl {
namespace {

// How long a failed stream waits for a program that may be about to ask: 3 s. It is counted in
// steps, so that the time for which a debugger stops the process is left out.
constexpr int kStepsToAsk = 3s / Poller::kBetweenQuestions;

struct Table {
  std::mutex mutex;
  std::map<ncclComm_t, std::shared_ptr<Communicator>> communicators;
};
Table& table = *new Table;

// Of scalars and registrations, so that one communicator's never pass for another's.
std::atomic<int> next_name{ncclNumOps};

// What the ranks of a new team tell each other.
struct Introduction {
  int gpu;
  Mailbox::Address address;
};

void refuse_shared_gpus(std::span<const Introduction> all) {
  std::map<int, size_t> ranks;
  for (size_t rank = 0; rank < all.size(); ++rank) {
    const auto [first, is_new] = ranks.emplace(all[rank].gpu, rank);
    if (is_new) continue;
    throw Error{ncclInvalidUsage, "ranks " + std::to_string(first->second) + " and " +
                                      std::to_string(rank) + " are both on GPU " +
                                      std::to_string(all[rank].gpu) +
                                      " of the fabric; give each its own with cudaSetDevice"};
  }
}

}  // namespace

std::shared_ptr<Communicator> Communicator::create(int cuda_device, bool is_blocking) {
  auto communicator = std::make_shared<Communicator>(cuda_device, is_blocking);
  const std::lock_guard lock(table.mutex);
  return table.communicators[communicator->handle()] = communicator;
}

std::shared_ptr<Communicator> Communicator::find(ncclComm_t handle) {
  const std::lock_guard lock(table.mutex);
  const auto entry = table.communicators.find(handle);
  if (entry != table.communicators.end()) return entry->second;
  throw Error{ncclInvalidArgument, "there is no such communicator, or it has been ended"};
}

std::shared_ptr<Communicator> Communicator::find_ready(ncclComm_t handle) {
  std::shared_ptr<Communicator> communicator = find(handle);
  if (communicator->size() != 0) return communicator;
  if (const std::optional<Error> error = communicator->failure()) throw Error(*error);
  throw Error{ncclInvalidArgument,
              "the communicator is not ready; end the group, or wait until ncclCommGetAsyncError "
              "gives ncclSuccess"};
}

Communicator::Communicator(int its_cuda_device, bool blocks)
    : cuda_device(its_cuda_device), gpu(gpu_of(its_cuda_device)), is_blocking(blocks) {}

void Communicator::join(const uma_handle& rendezvous, int rank, int size) {
  use([&] {
    Rendezvous joined(rendezvous, rank, size, {[this] { check_halt(); }, [] {}});
    form(joined);
  });
}

// The members agree on it, whichever of their earlier meetings have failed, and at whom.
uint64_t Communicator::next_occasion(std::span<const int> members) {
  const uint64_t who = digest(std::as_bytes(members));
  const std::lock_guard lock(mutex_);
  return who + 2 * ++meetings_[who];  // A split's second meeting takes the number between.
}

void Communicator::shrink_from(Communicator& parent, std::span<const int> members) {
  form_from(parent, members, parent.next_occasion(members));
}

void Communicator::form_from(Communicator& parent, std::span<const int> members,
                             uint64_t occasion) {
  use([&] {
    const std::shared_lock lock(parent.in_use_);
    Rendezvous rendezvous = meet(parent, members, occasion);
    form(rendezvous);
  });
}

void Communicator::split_from(Communicator& parent, int color, int key) {
  struct Choice {
    int color;
    int key;
  };
  std::vector<int> members(parent.size());
  std::iota(members.begin(), members.end(), 0);
  std::vector<Choice> choices(members.size());
  const uint64_t occasion = parent.next_occasion(members);
  use([&] {
    const std::shared_lock lock(parent.in_use_);
    const Choice own{color, key};
    meet(parent, members, occasion).all_gather(choices.data(), &own, sizeof own);
    Rendezvous::sweep();
  });
  if (color < 0 || has_halted_) return;
  std::erase_if(members, [&](int rank) { return choices[rank].color != color; });
  std::ranges::stable_sort(members, {}, [&](int rank) { return choices[rank].key; });
  form_from(parent, members, occasion + 1);
}

// The parent's team is not needed, so this works after a failure too.
Rendezvous Communicator::meet(Communicator& parent, std::span<const int> members,
                              uint64_t occasion) {
  const Watch watch{[this, &parent] {
                      check_halt();
                      if (parent.is_closed_)
                        throw Error{ncclInvalidUsage, "the parent communicator has been ended"};
                    },
                    [&parent, members] { parent.mailbox_->check_present(members); }};
  watch.always();
  const auto rank = static_cast<int>(std::ranges::find(members, parent.rank()) - members.begin());
  const auto size = static_cast<int>(members.size());
  if (rank != 0)
    return {parent.mailbox_->await_invitation(members[0], occasion, watch), rank, size, watch};
  const uma_handle handle = Rendezvous::create();
  const std::optional<Error> error = attempt([&] {
    for (const int member : members.subspan(1)) parent.mailbox_->invite(member, occasion, handle);
  });
  if (!error) return {handle, rank, size, watch};
  Rendezvous::discard(handle);
  throw Error(*error);
}

void Communicator::form(Rendezvous& rendezvous) {
  std::unique_ptr<Mailbox> mailbox;
  Introduction own{gpu, {}};
  rendezvous.or_tell_all([&] {
    mailbox = std::make_unique<Mailbox>(gpu, rendezvous.rank(), rendezvous.size());
    own.address = mailbox->address();
  });
  std::vector<Introduction> all(rendezvous.size());
  rendezvous.all_gather(all.data(), &own, sizeof own);
  refuse_shared_gpus(all);
  const uma_team team = rendezvous.form_team();
  Rendezvous::sweep();
  std::vector<Mailbox::Address> addresses(all.size());
  std::ranges::transform(all, addresses.begin(), &Introduction::address);
  mailbox->connect(addresses, team);
  const std::lock_guard lock(mutex_);
  team_ = team;
  mailbox_ = std::move(mailbox);
  rank_ = rendezvous.rank();
  size_ = rendezvous.size();
}

void Communicator::use(const std::function<void()>& body) {
  const std::shared_lock lock(in_use_);
  const std::optional<Error> error = attempt([&] {
    check_halt();
    const ActingAs acting(gpu);
    body();
  });
  if (error) fail(*error);
}

void Communicator::run_collectives(std::span<const std::function<void(uma_team)>> collectives) {
  use([&] {
    for (const auto& collective : collectives) collective(team_);
  });
}

void Communicator::run_messages(std::span<const Message> messages) {
  use([&] { mailbox_->exchange(messages, [this] { check_halt(); }); });
}

void Communicator::check_halt() const {
  if (has_halted_) throw Error{ncclInvalidUsage, "the communicator has been aborted or ended"};
}

// With the mutex held.
void Communicator::halt() {
  if (has_halted_.exchange(true)) return;
  operations.lift();
  if (!mailbox_) return;
  mailbox_->announce_halt();
  uma_team_abort(team_);
}

void Communicator::fail(const Error& error) {
  const std::lock_guard lock(mutex_);
  // What follows an abort is the program's own doing.
  if (failure_ || is_revoked_) return;
  failure_ = error;
  if (size_ != 0) report("NCCL rank " + std::to_string(rank_), error);
  halt();
}

std::optional<Error> Communicator::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

std::optional<Error> Communicator::tell_failure() {
  const std::lock_guard lock(mutex_);
  failure_is_known_ = failure_.has_value();
  return failure_;
}

void Communicator::check_usable() {
  if (!has_halted_) return;
  throw tell_failure().value_or(Error{ncclInvalidUsage, "the communicator has been revoked"});
}

ncclResult_t Communicator::poll() {
  if (open_jobs != 0) return ncclInProgress;
  if (!has_halted_) {
    use([this] {
      // A rank that has left may just be done. If it is missed, an operation will say so.
      const uma_status status = size_ != 0 ? uma_team_check(team_) : UMA_OK;
      if (status != UMA_ERROR_RANK_LOST) check(status);
    });
  }
  const std::optional<Error> error = tell_failure();
  return error ? error->result : ncclSuccess;
}

// On hardware the kernel would spin until the abort. Going on would pass for success.
std::optional<Error> Communicator::hold_stream() {
  int steps = 0;
  for (Poller poller;;) {
    {
      const std::lock_guard lock(mutex_);
      if (!failure_ || is_revoked_ || is_closed_) return std::nullopt;
      if (!failure_is_known_ && steps >= kStepsToAsk) return failure_;
    }
    if (!poller.pause()) continue;
    ++steps;
    poller.say("for ncclCommAbort, since " + failure()->sentence);
  }
}

bool Communicator::was_destroyed() const {
  const std::lock_guard lock(mutex_);
  return is_closed_ && !is_revoked_ && !failure_;
}

void Communicator::drain() { operations.take()->await(); }

void Communicator::revoke() {
  const std::lock_guard lock(mutex_);
  is_revoked_ = true;
  halt();
}

std::optional<Error> Communicator::close() {
  {
    const std::lock_guard lock(table.mutex);
    table.communicators.erase(handle());
  }
  is_closed_ = true;
  derivations.lift();
  const std::unique_lock alone(in_use_);
  const std::lock_guard lock(mutex_);
  // Leaving the team halts it for the others, with no talk of a failure.
  has_halted_ = true;
  mailbox_.reset();
  uma_team_destroy(std::exchange(team_, UMA_NO_TEAM));
  return failure_is_known_ ? std::nullopt : failure_;
}

ncclRedOp_t Communicator::add_scalar(const Scalar& scalar) {
  const std::lock_guard lock(mutex_);
  return scalars_.emplace(static_cast<ncclRedOp_t>(next_name++), scalar).first->first;
}

Scalar Communicator::scalar_of(ncclRedOp_t op) const {
  const std::lock_guard lock(mutex_);
  const auto entry = scalars_.find(op);
  if (entry != scalars_.end()) return entry->second;
  throw Error{ncclInvalidArgument,
              "operation " + std::to_string(op) + " was not made for this communicator"};
}

void Communicator::remove_scalar(ncclRedOp_t op) {
  scalar_of(op);
  const std::lock_guard lock(mutex_);
  scalars_.erase(op);
}

void* Communicator::add_registration() {
  const std::lock_guard lock(mutex_);
  return *registrations_.insert(reinterpret_cast<void*>(intptr_t{next_name++})).first;
}

void Communicator::remove_registration(void* registration) {
  const std::lock_guard lock(mutex_);
  if (registration != nullptr && registrations_.erase(registration) == 0)
    throw Error{ncclInvalidUsage, "that is not registered with this communicator"};
}

}  // namespace uma::nccl
