// The calls that make, describe and end communicators.
#include <cstdlib>
#include <cstring>
#include <numeric>

#include "compat/nccl/device.h"
#include "compat/nccl/entry.h"

namespace uma::nccl {
namespace {

struct UniqueId {
  static constexpr uint64_t kMagic = 0x314c43434e414d55;

  uint64_t magic = kMagic;
  uma_handle rendezvous;
};

uma_handle rendezvous_of(const ncclUniqueId& id) {
  UniqueId own{};
  std::memcpy(static_cast<void*>(&own), &id, sizeof own);
  if (own.magic == UniqueId::kMagic) return own.rendezvous;
  throw Error{ncclInvalidArgument,
              "the unique ID is not from ncclGetUniqueId of UMA's built-in NCCL"};
}

void get_unique_id(ncclUniqueId* id) {
  require_pointer(id, "the ID");
  const ActingAs acting(gpu_of(current_device()));
  const UniqueId own{.rendezvous = Rendezvous::create()};
  static_assert(sizeof own <= sizeof *id);
  *id = {};
  std::memcpy(id, &own, sizeof own);
}

bool should_block(const ncclConfig_t* config, bool otherwise) {
  if (config != nullptr && config->magic != NCCL_API_MAGIC)
    throw Error{ncclInvalidArgument, "the config was not set to NCCL_CONFIG_INITIALIZER first"};
  const int asked = config != nullptr ? config->blocking : NCCL_CONFIG_UNDEF_INT;
  if (asked != NCCL_CONFIG_UNDEF_INT && asked != 0 && asked != 1)
    throw Error{ncclInvalidArgument, "blocking is " + std::to_string(asked) + "; it can be 0 or 1"};
  const char* setting = std::getenv("NCCL_COMM_BLOCKING");
  if (setting != nullptr && *setting != '\0') return std::strcmp(setting, "0") != 0;
  return asked != NCCL_CONFIG_UNDEF_INT ? asked == 1 : otherwise;
}

void check_size(int ranks) {
  if (ranks >= 1 && ranks <= kMaxRanks) return;
  throw Error{ncclInvalidArgument, "a communicator has 1 to " + std::to_string(kMaxRanks) +
                                       " ranks, not " + std::to_string(ranks)};
}

Job joining(ncclComm_t* made, int device, const uma_handle& rendezvous, int rank, int ranks,
            bool is_blocking) {
  const auto communicator = Communicator::create(device, is_blocking);
  *made = communicator->handle();
  return {{communicator}, [=] { communicator->join(rendezvous, rank, ranks); }, is_blocking, made};
}

ncclResult_t init_with_config(ncclComm_t* made, int ranks, const ncclUniqueId& id, int rank,
                              const ncclConfig_t* config) {
  require_pointer(made, "comm");
  *made = nullptr;
  check_size(ranks);
  check_rank("the rank", rank, ranks);
  return submit(
      joining(made, current_device(), rendezvous_of(id), rank, ranks, should_block(config, true)));
}

ncclResult_t init_rank(ncclComm_t* made, int ranks, const ncclUniqueId& id, int rank) {
  return init_with_config(made, ranks, id, rank, nullptr);
}

// One ID is enough at any size.
ncclResult_t init_scalable(ncclComm_t* made, int ranks, int rank, int id_count,
                           const ncclUniqueId* ids, const ncclConfig_t* config) {
  require_pointer(ids, "the list of IDs");
  if (id_count < 1) throw Error{ncclInvalidArgument, "the list of IDs is empty"};
  const ActingAs acting(gpu_of(current_device()));
  for (int i = 1; rank == 0 && i < id_count; ++i) {
    if (std::memcmp(&ids[i], ids, sizeof *ids) != 0) Rendezvous::discard(rendezvous_of(ids[i]));
  }
  return init_with_config(made, ranks, ids[0], rank, config);
}

ncclResult_t init_all(ncclComm_t* made, int count, const int* list) {
  require_pointer(made, "comms");
  check_size(count);
  std::vector<int> devices(count);
  std::iota(devices.begin(), devices.end(), 0);
  if (list != nullptr) devices.assign(list, list + count);
  for (const int device : devices) gpu_of(device);
  const ActingAs acting(gpu_of(devices[0]));
  const uma_handle rendezvous = Rendezvous::create();
  start_group();
  for (int rank = 0; rank < count; ++rank)
    submit(joining(&made[rank], devices[rank], rendezvous, rank, count, true));
  return end_group();
}

// A rank that gets no communicator still needs one to wait with; `made` is then null.
ncclResult_t derive(const std::shared_ptr<Communicator>& parent, ncclComm_t* made,
                    const ncclConfig_t* config, const std::function<void(Communicator&)>& form) {
  const bool is_blocking = should_block(config, parent->is_blocking);
  const auto child = made != nullptr
                         ? Communicator::create(parent->cuda_device, is_blocking)
                         : std::make_shared<Communicator>(parent->cuda_device, is_blocking);
  if (made != nullptr) *made = child->handle();
  // The job keeps the parent, whose turn this is.
  const auto run = [child, form, turn = parent->derivations.take()] {
    turn->await();
    form(*child);
  };
  return submit(Job{{child, parent}, run, is_blocking, made});
}

ncclResult_t split(ncclComm_t comm, int color, int key, ncclComm_t* made,
                   const ncclConfig_t* config) {
  require_pointer(made, "the new comm");
  const auto parent = Communicator::find_ready(comm);
  *made = nullptr;
  if (color < NCCL_SPLIT_NOCOLOR)
    throw Error{ncclInvalidArgument, "a color is NCCL_SPLIT_NOCOLOR, or not negative"};
  return derive(parent, color >= 0 ? made : nullptr, config,
                [=](Communicator& child) { child.split_from(*parent, color, key); });
}

ncclResult_t shrink(ncclComm_t comm, const int* excluded, int count, ncclComm_t* made,
                    const ncclConfig_t* config, int flags) {
  require_pointer(made, "the new comm");
  require_pointer(excluded, "the list of ranks");
  const auto parent = Communicator::find_ready(comm);
  *made = nullptr;
  if (count < 1) throw Error{ncclInvalidArgument, "no rank is excluded"};
  if ((flags & ~NCCL_SHRINK_ABORT) != 0) throw Error{ncclInvalidArgument, "there is no such flag"};
  std::vector<int> members(parent->size());
  std::iota(members.begin(), members.end(), 0);
  for (const int rank : std::span(excluded, count)) {
    check_rank("an excluded rank", rank, parent->size());
    if (rank == parent->rank()) throw Error{ncclInvalidArgument, "the caller is excluded"};
    std::erase(members, rank);
  }
  if (flags == NCCL_SHRINK_ABORT) parent->revoke();
  return derive(parent, made, config,
                [=](Communicator& child) { child.shrink_from(*parent, members); });
}

ncclResult_t finalize(ncclComm_t comm) {
  if (comm == nullptr) return ncclSuccess;
  const auto communicator = Communicator::find_ready(comm);
  return submit(Job{{communicator}, [=] { communicator->drain(); }, communicator->is_blocking});
}

void destroy(ncclComm_t comm) {
  if (comm == nullptr) return;
  const auto communicator = Communicator::find(comm);
  if (communicator->size() == 0) communicator->revoke();
  communicator->drain();
  if (const std::optional<Error> error = communicator->close()) throw Error(*error);
}

void abort_communicator(ncclComm_t comm) {
  if (comm == nullptr) return;
  const auto communicator = Communicator::find(comm);
  communicator->revoke();
  communicator->close();
}

void revoke_communicator(ncclComm_t comm, int flags) {
  if (flags != NCCL_REVOKE_DEFAULT) throw Error{ncclInvalidArgument, "there is no such flag"};
  if (comm != nullptr) Communicator::find_ready(comm)->revoke();
}

void get_async_error(ncclComm_t comm, ncclResult_t* error) {
  require_pointer(error, "the result");
  *error = Communicator::find(comm)->poll();
}

void get_count(ncclComm_t comm, int* count) {
  require_pointer(count, "count");
  *count = Communicator::find_ready(comm)->size();
}

void get_device(ncclComm_t comm, int* device) {
  require_pointer(device, "device");
  *device = Communicator::find(comm)->cuda_device;
}

void get_rank(ncclComm_t comm, int* rank) {
  require_pointer(rank, "rank");
  *rank = Communicator::find_ready(comm)->rank();
}

}  // namespace

std::span<const Entry> communicator_entries() {
  static const Entry entries[] = {UMA_NCCL_ENTRY(ncclGetUniqueId, get_unique_id),
                                  UMA_NCCL_ENTRY(ncclCommInitRank, init_rank),
                                  UMA_NCCL_ENTRY(ncclCommInitRankConfig, init_with_config),
                                  UMA_NCCL_ENTRY(ncclCommInitRankScalable, init_scalable),
                                  UMA_NCCL_ENTRY(ncclCommInitAll, init_all),
                                  UMA_NCCL_ENTRY(ncclCommSplit, split),
                                  UMA_NCCL_ENTRY(ncclCommShrink, shrink),
                                  UMA_NCCL_ENTRY(ncclCommFinalize, finalize),
                                  UMA_NCCL_ENTRY(ncclCommDestroy, destroy),
                                  UMA_NCCL_ENTRY(ncclCommAbort, abort_communicator),
                                  UMA_NCCL_ENTRY(ncclCommRevoke, revoke_communicator),
                                  UMA_NCCL_ENTRY(ncclCommGetAsyncError, get_async_error),
                                  UMA_NCCL_ENTRY(ncclCommCount, get_count),
                                  UMA_NCCL_ENTRY(ncclCommCuDevice, get_device),
                                  UMA_NCCL_ENTRY(ncclCommUserRank, get_rank)};
  return entries;
}

}  // namespace uma::nccl
