// Keeps a node's contributions, and replays them in each new view.
#include "protocol/collective/participant.h"

namespace uma::collective {

Participant::Participant(const Config& config, PlaneSet up, SendToPlane send)
    : config_(config), up_(up), send_(std::move(send)) {
  adopt({.view = {0, ~PlaneSet{0} >> (64 - config.planes)}});
}

bool Participant::may_contribute() const {
  return next_round() < std::min(received_ + window_rounds(config_.node_count), breach().round);
}

void Participant::contribute(std::span<const Part> operands) {
  UMA_ASSERT(may_contribute());
  const Part& first = operands.front();
  const std::optional<Dispute> dispute = find_dispute(operands);
  const auto is_root = [&](const Part& part) { return part.first_rank == first.signature.root; };
  const Contribution header{.disputed = dispute.has_value(),
                            .has_root = std::ranges::any_of(operands, is_root),
                            .first_rank = first.first_rank,
                            .seats = static_cast<uint32_t>(operands.size()),
                            .team_size = config_.team_size,
                            .team = config_.team,
                            .view = standing_.view,
                            .round = next_round(),
                            .received = received_,
                            .settled = kept_.oldest(),
                            .signature = first.signature};
  const size_t bytes = dispute ? sizeof(Dispute) : operand_bytes(first.signature, header.seating());
  Buffer packet = start_packet(config_.node, kSwitchNode, bytes_of(header), bytes);
  if (dispute) {
    packet.append(bytes_of(*dispute));
  } else {
    combine_at_node(operands, config_.team_size, packet.extend(bytes));
  }
  kept_.push({std::move(packet), result_bytes(first.signature, header.seating())}, 1);
  kept_.send_more([this](RoundNumber, const Kept& kept) { send(kept.packet); });
}

bool Participant::accept(const Result& result, Bytes payload) {
  const Kept* kept = kept_.awaiting(result.round);
  if (kept == nullptr) return false;
  if (payload.size() != (result.disputed != 0 ? sizeof(Dispute) : kept->result_bytes)) return false;
  kept_.mark_answered(result.round);
  received_ = kept_.first_unanswered();
  kept_.settle_before(std::min(result.settled, received_));
  return true;
}

void Participant::hear(const Standing& standing) {
  if (!standing_.is_behind(standing)) return;
  Standing merged = standing_;
  merged.catch_up(standing);
  adopt(merged);
}

void Participant::declare(const Breach& breach) { hear({standing_.view, breach}); }

void Participant::plane_up(unsigned plane) {
  up_ |= plane_bit(plane);
  propose((standing_.view.planes & up_) | plane_bit(plane));
}

void Participant::plane_down(unsigned plane) {
  up_ &= ~plane_bit(plane);
  // Even if the view has no use for this plane, a result of an earlier view may have been on it.
  if (up_ != 0) propose((standing_.view.planes & up_) != 0 ? standing_.view.planes & up_ : up_);
}

void Participant::tick() {
  // Not at once: nodes with no plane in common would outbid each other at the links' speed.
  if (up_ != 0 && (standing_.view.planes & up_) == 0) propose(up_);
}

void Participant::leave() { announce(Message::kLeave); }

void Participant::propose(PlaneSet planes) {
  adopt({{standing_.view.number + 1, planes}, standing_.breach});
}

void Participant::adopt(Standing standing) {
  const PlaneSet usable = standing.view.planes & up_;
  if (usable != 0 && usable != standing.view.planes) {
    standing.view = {standing.view.number + 1, usable};
  }
  const bool new_view = standing.view != standing_.view;
  standing_ = standing;
  announce(Message::kStanding);
  if (!new_view) return;
  // Another node may lack a result that this one has.
  kept_.replay(ReplayOf::kAll, [this](RoundNumber, const Kept& kept) {
    send(amended<Contribution>(kept.packet, [&](Contribution& header) {
      header.view = standing_.view;
      header.received = received_;
      header.settled = kept_.oldest();
    }));
  });
}

void Participant::announce(Message message) {
  const StandingMessage header{.message = message,
                               .node_count = config_.node_count,
                               .team = config_.team,
                               .standing = standing_};
  const Buffer packet = start_packet(config_.node, kSwitchNode, bytes_of(header));
  for (unsigned plane = 0; plane < config_.planes; ++plane) {
    if ((up_ & plane_bit(plane)) != 0) send_(plane, packet);
  }
}

void Participant::send(const Buffer& contribution) {
  const auto& header =
      *reinterpret_cast<const Contribution*>(contribution.data() + sizeof(PacketHeader));
  const uint64_t stripe = static_cast<uint64_t>(config_.team) + header.signature.stripe;
  const unsigned plane = nth_plane(standing_.view.planes, stripe);
  if ((up_ & plane_bit(plane)) != 0) send_(plane, contribution);
}

}  // namespace uma::collective
