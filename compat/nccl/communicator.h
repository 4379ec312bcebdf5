// One rank of a communicator: its team and mailbox, how it is formed, and how it fails and ends.
#pragma once

#include <atomic>
#include <map>
#include <set>
#include <shared_mutex>

#include "compat/nccl/mailbox.h"
#include "compat/nccl/reduction.h"
#include "compat/nccl/turns.h"

namespace uma::nccl {

class Communicator {
 public:
  // The process's table, which makes a stale or wild handle an error.
  static std::shared_ptr<Communicator> create(int cuda_device, bool is_blocking);
  static std::shared_ptr<Communicator> find(ncclComm_t handle);
  // The same for one that can be used now.
  static std::shared_ptr<Communicator> find_ready(ncclComm_t handle);

  Communicator(int its_cuda_device, bool blocks);

  ncclComm_t handle() { return reinterpret_cast<ncclComm_t>(this); }
  int rank() const { return rank_; }
  int size() const { return size_; }

  // One of these forms it. `members` are ranks of the parent, in their new order.
  void join(const uma_handle& rendezvous, int rank, int size);
  void shrink_from(Communicator& parent, std::span<const int> members);
  // Every rank of `parent` takes part. It leaves this one unformed if the color is negative.
  void split_from(Communicator& parent, int color, int key);

  // Each runs as the communicator's GPU, and fails the communicator in place of throwing.
  void run_collectives(std::span<const std::function<void(uma_team)>> collectives);
  void run_messages(std::span<const Message> messages);

  // Halts it here, which makes the other ranks fail in place of waiting. The first failure stays.
  void fail(const Error& error);
  std::optional<Error> failure() const;
  // The same, for a call that gives it to the program.
  std::optional<Error> tell_failure();
  // Throws if it takes no more operations. The program then knows why.
  void check_usable();
  // What ncclCommGetAsyncError gives. The program then knows of a failure.
  ncclResult_t poll();
  // For a stream whose work has failed: waits until the program reacts. Returns the failure if the
  // program does not even ask.
  std::optional<Error> hold_stream();

  // Whether work that is only now starting comes after ncclCommDestroy, as a graph's can.
  bool was_destroyed() const;

  // Waits until the operations that were issued have ended, or one has failed.
  void drain();
  // Cuts operations short, and lets their streams go on.
  void revoke();
  // Gives everything back, once no other thread uses it. Returns a failure that was never polled.
  std::optional<Error> close();

  ncclRedOp_t add_scalar(const Scalar& scalar);
  Scalar scalar_of(ncclRedOp_t op) const;
  void remove_scalar(ncclRedOp_t op);
  // Any buffer works as it is, so a registration is only a name.
  void* add_registration();
  void remove_registration(void* registration);

  const int cuda_device;
  const int gpu;  // libuma's number
  const bool is_blocking;
  Turns operations;
  Turns derivations;              // splits and shrinks, which share the invitations
  std::atomic<int> open_jobs{0};  // of calls that have returned before their work is done

 private:
  void use(const std::function<void()>& body);
  void check_halt() const;
  void halt();
  uint64_t next_occasion(std::span<const int> members);
  Rendezvous meet(Communicator& parent, std::span<const int> members, uint64_t occasion);
  void form_from(Communicator& parent, std::span<const int> members, uint64_t occasion);
  void form(Rendezvous& rendezvous);

  std::atomic<int> rank_{-1};
  std::atomic<int> size_{0};
  std::atomic<bool> has_halted_{false};
  std::atomic<bool> is_closed_{false};

  // Users of the team and the mailbox share it, and all give up soon after a halt or a close.
  std::shared_mutex in_use_;

  mutable std::mutex mutex_;
  uma_team team_ = UMA_NO_TEAM;
  std::unique_ptr<Mailbox> mailbox_;
  std::optional<Error> failure_;
  bool failure_is_known_ = false;
  bool is_revoked_ = false;
  std::map<ncclRedOp_t, Scalar> scalars_;
  std::set<void*> registrations_;
  std::map<uint64_t, uint64_t> meetings_;  // how many, by the digest of their members
};

}  // namespace uma::nccl
