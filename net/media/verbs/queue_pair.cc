#include "net/media/verbs/queue_pair.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <random>

namespace uma::media {
namespace {

constexpr uint32_t kInlineBytes = 192;
constexpr uint8_t kAckTimeout = 18;  // 4.096 us << 18, about 1 s: the link gives up first
constexpr uint8_t kMostRetries = 7;
constexpr uint8_t kNotReadyDelay = 12;  // 0.64 ms
constexpr uint8_t kHopLimit = 64;

// Queues are pinned too, so any of them can run into the limit.
template <class T>
T* require(T* object, const std::string& what) {
  if (object != nullptr) return object;
  rlimit limit{};
  if ((errno == ENOMEM || errno == EPERM) && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
      limit.rlim_cur != RLIM_INFINITY) {
    throw Failure(UMA_ERROR_LIMIT,
                  "cannot " + what + ": the limit on locked memory is " +
                      std::to_string(limit.rlim_cur / kKiB) +
                      " KiB, and each verbs link needs over 1 MiB; raise it with `ulimit -l`, in "
                      "/etc/security/limits.conf, or with Docker's --ulimit memlock=-1");
  }
  throw_errno("cannot " + what);
}

}  // namespace

Domain::Domain(Port opened)
    : port(std::move(opened)),
      protection(require(ibv_alloc_pd(port.context.get()), "use " + port.name)),
      channel(require(ibv_create_comp_channel(port.context.get()), "wait on " + port.name)) {
  if (fcntl(channel->fd, F_SETFL, O_NONBLOCK) != 0) throw_errno("cannot wait on " + port.name);
}

QueuePair::QueuePair(Domain& domain, void* context)
    : domain_(domain), first_packet_(std::random_device()() & 0xff'ffff) {
  const auto pin = [&](std::byte* box, unsigned access) {
    return require(ibv_reg_mr(domain.protection.get(), box, kBoxBytes, access),
                   "register memory with " + domain.port.name);
  };
  outbox_.reset(pin(memory_->outbox, 0));
  inbox_.reset(pin(memory_->inbox, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
  create_queues(context);
  move_to({.qp_state = IBV_QPS_INIT,
           .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
           .port_num = domain.port.number},
          IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
  errno = post_receives(kDepth);
  if (errno != 0) throw_errno("cannot receive on " + domain.port.name);
}

void QueuePair::create_queues(void* context) {
  const std::string what = "create queues on " + domain_.port.name;
  completions_.reset(require(
      ibv_create_cq(domain_.port.context.get(), 2 * kDepth, context, domain_.channel.get(), 0),
      what));
  // No call tells how much a device can send inline.
  for (const uint32_t inline_bytes : {kInlineBytes, 0U}) {
    ibv_qp_init_attr wanted{.send_cq = completions(),
                            .recv_cq = completions(),
                            .cap = {.max_send_wr = kDepth,
                                    .max_recv_wr = kDepth,
                                    .max_send_sge = 1,
                                    .max_recv_sge = 1,
                                    .max_inline_data = inline_bytes},
                            .qp_type = IBV_QPT_RC};
    queues_.reset(ibv_create_qp(domain_.protection.get(), &wanted));
    max_inline_ = inline_bytes;
    if (queues_) break;
  }
  require(queues_.get(), what);
}

void QueuePair::move_to(ibv_qp_attr attributes, int fields) {
  errno = ibv_modify_qp(queues_.get(), &attributes, IBV_QP_STATE | fields);
  if (errno == 0) return;
  throw_errno("cannot connect from " + domain_.port.name + " with GID " +
              std::to_string(domain_.port.gid_index) + " (is the peer on that network?)");
}

std::string QueuePair::address() const {
  const Port& port = domain_.port;
  const Card card{.gid = port.gid,
                  .inbox = reinterpret_cast<uintptr_t>(inbox()),
                  .key = inbox_->rkey,
                  .number = queues_->qp_num,
                  .first_packet = first_packet_,
                  .lid = port.attributes.lid,
                  .mtu = static_cast<uint8_t>(port.attributes.active_mtu),
                  .routed = port.routed};
  return std::string(text_in(bytes_of(card)));
}

void QueuePair::connect(std::string_view peer_address) {
  Reader reader(bytes_in(peer_address));
  if (!reader.read(peer_) || !reader.empty() || peer_.mtu < IBV_MTU_256) {
    throw Failure(UMA_ERROR_PROTOCOL, "the peer's RDMA address is malformed");
  }
  const Port& port = domain_.port;
  const ibv_ah_attr path{
      .grh = {.dgid = peer_.gid, .sgid_index = port.gid_index, .hop_limit = kHopLimit},
      .dlid = peer_.lid,
      .is_global = port.routed || peer_.routed != 0,
      .port_num = port.number};
  move_to({.qp_state = IBV_QPS_RTR,
           .path_mtu = static_cast<ibv_mtu>(std::min<int>(peer_.mtu, port.attributes.active_mtu)),
           .rq_psn = peer_.first_packet,
           .dest_qp_num = peer_.number,
           .ah_attr = path,
           .max_dest_rd_atomic = 1,
           .min_rnr_timer = kNotReadyDelay},
          IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
              IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
  move_to({.qp_state = IBV_QPS_RTS,
           .sq_psn = first_packet_,
           .max_rd_atomic = 1,
           .timeout = kAckTimeout,
           .retry_cnt = kMostRetries,
           .rnr_retry = kMostRetries},
          IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
              IBV_QP_MAX_QP_RD_ATOMIC);
}

int QueuePair::post(std::span<const Write> writes) {
  UMA_ASSERT(!writes.empty() && writes.size() <= kMaxWritesPerPost);
  std::array<ibv_sge, kMaxWritesPerPost> sources;
  std::array<ibv_send_wr, kMaxWritesPerPost> requests;
  for (size_t i = 0; i < writes.size(); ++i) {
    const Write& write = writes[i];
    sources[i] = {reinterpret_cast<uintptr_t>(outbox() + write.offset), write.size, outbox_->lkey};
    ibv_send_wr& request = requests[i] = {
        .wr_id = write.signal,
        .next = i + 1 < writes.size() ? &requests[i + 1] : nullptr,
        .sg_list = &sources[i],
        .num_sge = write.size > 0 ? 1 : 0,
        .opcode = IBV_WR_RDMA_WRITE_WITH_IMM,
    };
    if (write.signal != 0) request.send_flags |= IBV_SEND_SIGNALED;
    if (write.size > 0 && write.size <= max_inline_) request.send_flags |= IBV_SEND_INLINE;
    request.imm_data = htobe32(write.immediate);
    request.wr.rdma = {peer_.inbox + write.offset, peer_.key};
  }
  ibv_send_wr* refused = nullptr;
  return ibv_post_send(queues_.get(), requests.data(), &refused);
}

int QueuePair::post_receives(size_t count) {
  std::array<ibv_recv_wr, kDepth> requests;
  for (size_t i = 0; i < count; ++i) {
    requests[i] = {.next = i + 1 < count ? &requests[i + 1] : nullptr};
  }
  ibv_recv_wr* refused = nullptr;
  return count == 0 ? 0 : ibv_post_recv(queues_.get(), requests.data(), &refused);
}

}  // namespace uma::media
