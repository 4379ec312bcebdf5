// The calls that communicate: they check their arguments, and add operations to the group.
#include <uma_cuda.h>

#include <cstring>

#include "compat/nccl/entry.h"

namespace uma::nccl {
namespace {

// What all of them have.
class Call {
 public:
  Call(size_t count, ncclDataType_t type, ncclComm_t comm, cudaStream_t stream)
      : communicator_(Communicator::find_ready(comm)), stream_(stream) {
    communicator_->check_usable();
    // No buffer is larger than the address space.
    constexpr size_t kMaxBytes = size_t{1} << 47;
    if (count > kMaxBytes / size_of(type))
      throw Error{ncclInvalidArgument, "the count " + std::to_string(count) + " is too large"};
    bytes_ = count * size_of(type);
  }

  size_t bytes() const { return bytes_; }
  int ranks() const { return communicator_->size(); }
  const Communicator& communicator() const { return *communicator_; }

  bool is_root(int root) const {
    check_rank("the root", root, ranks());
    return root == communicator_->rank();
  }

  void require_buffer(const void* buffer, const char* name, size_t blocks = 1) const {
    if (bytes_ == 0) return;
    require_pointer(buffer, name);
    if (void* same = nullptr; umaCudaTranslate(buffer, blocks * bytes_, &same) != cudaSuccess) {
      throw Error{ncclInvalidArgument, std::string(name) + " needs " +
                                           std::to_string(blocks * bytes_) +
                                           " bytes, which run out of its allocation"};
    }
  }

  void add(Collective collective) {
    if (bytes_ != 0) operations_.push_back({communicator_, stream_, std::move(collective)});
  }

  void add(Message::Direction direction, int peer, const void* buffer, size_t block = 0) {
    check_rank("the peer", peer, ranks());
    if (bytes_ == 0) return;
    require_buffer(buffer, direction == Message::kSend ? "the send buffer" : "the receive buffer",
                   block + 1);
    auto* data = static_cast<std::byte*>(const_cast<void*>(buffer)) + block * bytes_;
    operations_.push_back({communicator_, stream_, Message{direction, peer, data, bytes_}});
  }

  ncclResult_t end() { return submit(std::move(operations_)); }

 private:
  std::shared_ptr<Communicator> communicator_;
  cudaStream_t stream_;
  size_t bytes_ = 0;
  std::vector<Operation> operations_;
};

ncclResult_t submit_reduction(Reduction reduction, ncclComm_t comm, cudaStream_t stream) {
  Call call(reduction.count, reduction.type, comm, stream);
  call.require_buffer(reduction.from, "the send buffer",
                      reduction.shape == Reduction::kScatter ? call.ranks() : 1);
  if (reduction.shape != Reduction::kToRoot || call.is_root(reduction.root))
    call.require_buffer(reduction.to, "the receive buffer");
  if (static_cast<unsigned>(reduction.op) >= ncclNumOps) {
    reduction.scalar = call.communicator().scalar_of(reduction.op);
    reduction.op = ncclSum;
    if (reduction.scalar->type != reduction.type)
      throw Error{ncclInvalidArgument, "the operation was made for another data type"};
  }
  call.add([reduction](uma_team team) { reduction.run(team); });
  return call.end();
}

ncclResult_t all_reduce(const void* from, void* to, size_t count, ncclDataType_t type,
                        ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return submit_reduction({Reduction::kToAll, from, to, count, type, op}, comm, stream);
}

ncclResult_t reduce_to_root(const void* from, void* to, size_t count, ncclDataType_t type,
                            ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
  return submit_reduction({Reduction::kToRoot, from, to, count, type, op, root}, comm, stream);
}

ncclResult_t reduce_scatter(const void* from, void* to, size_t count, ncclDataType_t type,
                            ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return submit_reduction({Reduction::kScatter, from, to, count, type, op}, comm, stream);
}

ncclResult_t broadcast(const void* from, void* to, size_t count, ncclDataType_t type, int root,
                       ncclComm_t comm, cudaStream_t stream) {
  Call call(count, type, comm, stream);
  if (call.is_root(root)) call.require_buffer(from, "the send buffer");
  call.require_buffer(to, "the receive buffer");
  call.add([=, bytes = call.bytes()](uma_team team) {
    check(uma_broadcast(team, to, from, bytes, root));
  });
  return call.end();
}

ncclResult_t broadcast_in_place(void* buffer, size_t count, ncclDataType_t type, int root,
                                ncclComm_t comm, cudaStream_t stream) {
  return broadcast(buffer, buffer, count, type, root, comm, stream);
}

ncclResult_t all_gather(const void* from, void* to, size_t count, ncclDataType_t type,
                        ncclComm_t comm, cudaStream_t stream) {
  Call call(count, type, comm, stream);
  call.require_buffer(from, "the send buffer");
  call.require_buffer(to, "the receive buffer", call.ranks());
  call.add(
      [=, bytes = call.bytes()](uma_team team) { check(uma_allgather(team, to, from, bytes)); });
  return call.end();
}

// With uma_alltoall, peers would hold the program's buffer, and could write it after an abort.
ncclResult_t all_to_all(const void* from, void* to, size_t count, ncclDataType_t type,
                        ncclComm_t comm, cudaStream_t stream) {
  Call call(count, type, comm, stream);
  for (int peer = 0; peer < call.ranks(); ++peer) {
    call.add(Message::kSend, peer, from, peer);
    call.add(Message::kReceive, peer, to, peer);
  }
  return call.end();
}

ncclResult_t gather(const void* from, void* to, size_t count, ncclDataType_t type, int root,
                    ncclComm_t comm, cudaStream_t stream) {
  Call call(count, type, comm, stream);
  for (int peer = 0; call.is_root(root) && peer < call.ranks(); ++peer)
    call.add(Message::kReceive, peer, to, peer);
  call.add(Message::kSend, root, from);
  return call.end();
}

ncclResult_t scatter(const void* from, void* to, size_t count, ncclDataType_t type, int root,
                     ncclComm_t comm, cudaStream_t stream) {
  Call call(count, type, comm, stream);
  for (int peer = 0; call.is_root(root) && peer < call.ranks(); ++peer)
    call.add(Message::kSend, peer, from, peer);
  call.add(Message::kReceive, root, to);
  return call.end();
}

template <Message::Direction kDirection>
ncclResult_t pass_message(const void* buffer, size_t count, ncclDataType_t type, int peer,
                          ncclComm_t comm, cudaStream_t stream) {
  Call call(count, type, comm, stream);
  call.add(kDirection, peer, buffer);
  return call.end();
}

void create_scalar(ncclRedOp_t* op, const void* value, ncclDataType_t type,
                   ncclScalarResidence_t residence, ncclComm_t comm) {
  require_pointer(op, "op");
  require_pointer(value, "the scalar");
  const size_t bytes = size_of(type);
  Scalar scalar{type, value, {}};
  if (residence == ncclScalarHostImmediate) {
    scalar.on_device = nullptr;
    std::memcpy(scalar.value.data(), value, bytes);
  }
  *op = Communicator::find_ready(comm)->add_scalar(scalar);
}

void destroy_scalar(ncclRedOp_t op, ncclComm_t comm) {
  Communicator::find(comm)->remove_scalar(op);
}

ncclResult_t simulate_group(ncclSimInfo_t* /*info*/) {
  const Error error{ncclInvalidUsage, "UMA's built-in NCCL does not estimate a group's time"};
  spoil_group(error);
  end_group();
  throw Error(error);
}

}  // namespace

std::span<const Entry> operation_entries() {
  static const Entry entries[] = {UMA_NCCL_ENTRY(ncclAllReduce, all_reduce),
                                  UMA_NCCL_ENTRY(ncclReduce, reduce_to_root),
                                  UMA_NCCL_ENTRY(ncclReduceScatter, reduce_scatter),
                                  UMA_NCCL_ENTRY(ncclBroadcast, broadcast),
                                  UMA_NCCL_ENTRY(ncclBcast, broadcast_in_place),
                                  UMA_NCCL_ENTRY(ncclAllGather, all_gather),
                                  UMA_NCCL_ENTRY(ncclAlltoAll, all_to_all),
                                  UMA_NCCL_ENTRY(ncclGather, gather),
                                  UMA_NCCL_ENTRY(ncclScatter, scatter),
                                  UMA_NCCL_ENTRY(ncclSend, pass_message<Message::kSend>),
                                  UMA_NCCL_ENTRY(ncclRecv, pass_message<Message::kReceive>),
                                  UMA_NCCL_ENTRY(ncclRedOpCreatePreMulSum, create_scalar),
                                  UMA_NCCL_ENTRY(ncclRedOpDestroy, destroy_scalar),
                                  UMA_NCCL_ENTRY(ncclGroupStart, start_group),
                                  UMA_NCCL_ENTRY(ncclGroupEnd, end_group),
                                  UMA_NCCL_ENTRY(ncclGroupSimulateEnd, simulate_group)};
  return entries;
}

}  // namespace uma::nccl
