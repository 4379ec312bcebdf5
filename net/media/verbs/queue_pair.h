// A reliable connection with its completion queue and its registered memory.
#pragma once

#include "net/media/verbs/port.h"

namespace uma::media {

// What the queue pairs of one port share.
struct Domain {
  explicit Domain(Port opened);

  Port port;
  Owned<ibv_pd, ibv_dealloc_pd> protection;
  Owned<ibv_comp_channel, ibv_destroy_comp_channel> channel;  // non-blocking
};

// It writes from its outbox to the same offset in the peer's inbox, with an immediate value.
class QueuePair {
 public:
  static constexpr size_t kBoxBytes = 512 * kKiB;
  static constexpr uint32_t kDepth = 272;  // of each queue

  // The domain's channel reports `context` for its completions.
  QueuePair(Domain& domain, void* context);

  std::string address() const;
  void connect(std::string_view peer_address);

  std::byte* outbox() const { return memory_->outbox; }
  const std::byte* inbox() const { return memory_->inbox; }
  ibv_cq* completions() const { return completions_.get(); }

  struct Write {
    size_t offset;
    uint32_t size;
    uint32_t immediate;
    uint64_t signal;  // if not 0, a completion reports it
  };
  static constexpr size_t kMaxWritesPerPost = 32;
  // These return an errno value.
  int post(std::span<const Write> writes);
  // Each write from the peer uses up one receive.
  int post_receives(size_t count);

 private:
  struct Card {
    ibv_gid gid;
    uint64_t inbox;
    uint32_t key;
    uint32_t number;
    uint32_t first_packet;
    uint16_t lid;
    uint8_t mtu;
    uint8_t routed;
  };
  struct alignas(kPageBytes) Memory {
    std::byte outbox[kBoxBytes];
    std::byte inbox[kBoxBytes];
  };

  void create_queues(void* context);
  void move_to(ibv_qp_attr attributes, int fields);

  Domain& domain_;
  std::unique_ptr<Memory> memory_ = std::make_unique<Memory>();
  Owned<ibv_mr, ibv_dereg_mr> outbox_;
  Owned<ibv_mr, ibv_dereg_mr> inbox_;
  Owned<ibv_cq, ibv_destroy_cq> completions_;
  Owned<ibv_qp, ibv_destroy_qp> queues_;
  uint32_t max_inline_ = 0;
  uint32_t first_packet_ = 0;
  Card peer_{};
};

}  // namespace uma::media
