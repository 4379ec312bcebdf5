// Packs operands into staging blocks in seat order, and unpacks the results.
#include "libuma/collective/rounds.h"

#include <uma/memory.h>

#include <algorithm>
#include <cstdio>

#include "libuma/device/fences.h"
#include "libuma/device/progress.h"
#include "libuma/device/transfer.h"
#include "libuma/port/overlap.h"

namespace uma::lib {
namespace {

using collective::HbmPlace;

// From this size on it pays to look a buffer up, so that the node can use it where it lies.
constexpr size_t kInPlaceBytes = 16 * kKiB;

HbmPlace find_in_hbm(Process& process, const Blocks& block, bool write) {
  Place place{};
  if (block.each < kInPlaceBytes || block.base.value == 0 || process.observer().sees_accesses() ||
      locate(process, block.base, block.each, write, place) != UMA_OK ||
      place.native() == nullptr || place.mode() > UMA_POSTED) {
    return {};
  }
  return {place.fabric_address(), place.entry.extent.key};
}

// Joins copies that follow each other on both sides, as the blocks of ranks in seat order mostly
// do.
class Copier {
 public:
  explicit Copier(Process& process) : process_(process) {}

  uma_status add(std::byte* to, Bytes from) {
    if (to != to_ + bytes_ || from.data() != from_ + bytes_) {
      UMA_TRY(finish());
      to_ = to;
      from_ = from.data();
    }
    bytes_ += from.size();
    return UMA_OK;
  }
  uma_status finish() {
    return bytes_ == 0 ? UMA_OK : copy(process_, to_, from_, std::exchange(bytes_, 0));
  }

 private:
  Process& process_;
  std::byte* to_ = nullptr;
  const std::byte* from_ = nullptr;
  size_t bytes_ = 0;
};

// A wrong pointer, as against a fault of the fabric.
bool is_refusal(uma_status status) {
  return status == UMA_ERROR_NOT_MAPPED || status == UMA_ERROR_OUT_OF_BOUNDS ||
         status == UMA_ERROR_ACCESS_DENIED || status == UMA_ERROR_INVALID_ARGUMENT;
}

class Rounds {
 public:
  Rounds(Team& team, const Signature& signature, const Blocks& dst, const Blocks& src,
         size_t longest, size_t piece)
      : team_(team), signature_(signature), dst_(dst), src_(src), longest_(longest), piece_(piece) {
    if (!signature.scatters()) operand_ = find_in_hbm(team.process, src, false);
    if (!has_piece_of_each()) result_ = find_in_hbm(team.process, dst, true);
  }

  uma_status run() {
    const size_t rounds = std::max<size_t>(1, (longest_ + piece_ - 1) / piece_);
    // The first round goes alone. If the ranks disagree, all have then made exactly one.
    uma_status status = run(0, 1);
    if (status == UMA_OK) status = run(1, rounds);
    if (status == UMA_OK || node_refused_ || sent_ == rounds) return status;
    if (!team_.has_joined && is_refusal(status)) return status;
    // The others would wait for the missing rounds, and take those of the next call for them.
    return team_.abandon_call(status);
  }

 private:
  uma_status run(size_t first, size_t end) {
    // Twice the node's window keeps it supplied. More would only push staging out of the cache.
    const bool stages = operand_.key == GrantKey::kNone || result_.key == GrantKey::kNone;
    return overlap(team_.process.queue(), first, end,
                   stages ? size_t{2} * collective::window_rounds(team_.node_count) : kMaxOverlap,
                   std::bind_front(&Rounds::send, this), std::bind_front(&Rounds::finish, this),
                   wait_making_progress);
  }

  size_t bytes_in(size_t round) const { return std::min(piece_, longest_ - round * piece_); }

  uma_status send(Ticket& ticket, size_t round) {
    collective::RoundRecord record{team_.seat_name(),
                                   signature_,
                                   {operand_.address + round * piece_, operand_.key},
                                   {result_.address + round * piece_, result_.key}};
    const size_t bytes = bytes_in(round);
    record.signature.piece_bytes = static_cast<uint32_t>(bytes);
    record.signature.stripe = static_cast<uint32_t>(round);
    const size_t total = operand_bytes(record.signature, {1, team_.size(), is_root()});
    Copier copier(team_.process);
    for (size_t seat = 0; seat * bytes < total && operand_.key == GrantKey::kNone; ++seat) {
      const size_t rank = signature_.scatters() ? team_.seated[seat] : 0;
      const Bytes piece = src_.piece(rank, round * piece_, bytes);
      UMA_TRY(copier.add(&ticket.staging()[seat * bytes], piece));
    }
    UMA_TRY(copier.finish());
    team_.process.queue().submit(ticket, collective::kRound, {bytes_of(record)});
    team_.has_joined = true;
    ++sent_;
    return UMA_OK;
  }

  uma_status finish(Ticket& ticket, size_t round) {
    const uma_status status = await_ranks(team_, ticket);
    node_refused_ = status != UMA_OK;
    UMA_TRY(status);
    if (round == 0) team_.note_meeting(check::Kind::kDepart);
    const Bytes result = ticket.answer();
    const size_t bytes = bytes_in(round);
    Copier copier(team_.process);
    for (size_t seat = 0; seat * bytes < result.size(); ++seat) {
      const size_t rank = has_piece_of_each() ? team_.seated[seat] : 0;
      const MutableBytes piece = dst_.piece(rank, round * piece_, bytes);
      UMA_TRY(copier.add(piece.data(), result.subspan(seat * bytes, piece.size())));
    }
    return copier.finish();
  }

  bool has_piece_of_each() const { return signature_.pattern >= Pattern::kGather; }
  bool is_root() const { return team_.rank == signature_.root; }

  Team& team_;
  const Signature& signature_;
  const Blocks& dst_;
  const Blocks& src_;
  size_t longest_;
  size_t piece_;
  HbmPlace operand_;
  HbmPlace result_;
  size_t sent_ = 0;
  bool node_refused_ = false;  // a round, which then ends at every rank
};

}  // namespace

MutableBytes Blocks::piece(size_t rank, size_t offset, size_t bytes) const {
  const size_t skipped = std::min(offset, size_of(rank));
  const VirtualAddress start = base + (offsets != nullptr ? offsets[rank] : rank * each) + skipped;
  return {static_cast<std::byte*>(start.pointer()), std::min(bytes, size_of(rank) - skipped)};
}

uma_status run_rounds(Team& team, Signature signature, const Blocks& dst, const Blocks& src,
                      size_t longest) {
  if (team.size() == 1) {
    return copy(team.process, dst.piece(0, 0, longest).data(), src.piece(0, 0, longest).data(),
                longest);
  }
  const size_t piece = largest_piece(signature, {team.fullest_node, team.size()});
  if (piece == 0) {
    return fail(UMA_ERROR_LIMIT,
                "an all-to-all needs ranks times ranks on one node to be at most %zu, and this "
                "team has %u ranks with %u on one node",
                kMaxPayloadBytes, team.size(), team.fullest_node);
  }
  team.note_meeting(check::Kind::kArrive);
  return Rounds(team, signature, dst, src, longest, piece).run();
}

uma_status free_together(const char* name, uma_team handle, Collective collective,
                         const std::function<uma_status(Team&)>& give_up) {
  return with_team(name, handle, [&](Team& team) {
    // What fails at this rank alone must not keep it from either barrier.
    const uma_status written = release(team.process);
    const uma_status met = run_rounds(team, {collective}, {}, {}, 0);
    const uma_status released = give_up(team);
    UMA_TRY(met);
    UMA_TRY(run_rounds(team, {collective}, {}, {}, 0));
    acquire(team.process);
    return released != UMA_OK ? released : written;
  });
}

uma_status agree(Team& team, Signature signature, uma_status status) {
  const uint32_t mine = static_cast<uint32_t>(status) << 16 | team.rank;
  uint32_t worst = 0;
  signature.pattern = Pattern::kReduceToAll;
  signature.reduction = {UMA_U32, UMA_MAX};
  UMA_TRY(run_rounds(team, signature, {&worst, sizeof worst}, {&mine, sizeof mine}, sizeof mine));
  if (worst >> 16 == UMA_OK) return UMA_OK;

  char sentence[384] = {};
  std::snprintf(sentence, sizeof sentence, "%s", uma_last_error());
  signature.pattern = Pattern::kBroadcast;
  signature.root = worst & 0xFFFF;
  const Blocks block(sentence, sizeof sentence - 1);
  UMA_TRY(run_rounds(team, signature, block, block, block.each));
  if (status != UMA_OK) return status;
  return fail(static_cast<uma_status>(worst >> 16), "the collective failed at %s", sentence);
}

}  // namespace uma::lib
