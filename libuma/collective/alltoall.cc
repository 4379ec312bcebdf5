// All-to-all. The switch transposes small blocks; large ones are puts, which cross the wire once.
#include <algorithm>

#include "libuma/collective/landing.h"
#include "libuma/device/fences.h"
#include "libuma/device/transfer.h"
#include "libuma/window/window.h"

namespace uma::lib {
namespace {

// Up to here, one packet for each node beats one for each pair and two more rounds.
constexpr size_t kLongestTransposed = 16 * kKiB;

// Peers take turns by this much, so that all connections stay busy from start to end.
constexpr size_t kSliceBytes = 64 * kKiB;

// Where a rank wants one peer's block.
struct Target {
  enum Kind : uint64_t {
    kBuffer,
    kLanding,  // a piece at a time, into alternate halves
    kNowhere,  // its HBM is full
  };

  VirtualAddress address;
  Kind kind;
};

bool peers_can_write(const Team& team, const Blocks& dst) {
  Entry entry{};
  AddressSpace& space = team.process.space();
  if (!touches_window(dst.base.pointer(), 1) || space.is_private(dst.base) ||
      space.find(dst.base, entry) != UMA_OK || entry.aperture != nullptr ||
      find_whole(team.process, entry.extent) != UMA_OK ||
      (entry.extent.flags != UMA_DIRECT && entry.extent.flags != UMA_POSTED)) {
    return false;
  }
  // A block beyond the end must not become a peer's write to someone else's memory.
  const VirtualAddress end = entry.extent.base + entry.extent.bytes;
  for (size_t rank = 0; rank < team.size(); ++rank) {
    const Bytes block = dst.piece(rank, 0, dst.size_of(rank));
    const VirtualAddress start = VirtualAddress::of(block.data());
    if (start < dst.base || start > end || block.size() > end - start) return false;
  }
  return true;
}

class Puts {
 public:
  Puts(Team& team, const Signature& signature, const Blocks& dst, const Blocks& src)
      : team_(team), signature_(signature), dst_(dst), src_(src), targets_(team.size()) {}

  // Also the barrier after which every rank's buffer may be written.
  uma_status exchange_targets() {
    if (dst_.base == src_.base || !peers_can_write(team_, dst_)) {
      own_kind_ = need_landing(team_) == UMA_OK ? Target::kLanding : Target::kNowhere;
    }
    for (size_t rank = 0; rank < team_.size(); ++rank) {
      const VirtualAddress place = own_kind_ == Target::kBuffer
                                       ? VirtualAddress::of(dst_.piece(rank, 0, 0).data())
                                       : VirtualAddress::of(team_.landing) + rank * landing_piece();
      targets_[rank] = {place, own_kind_};
    }
    const Blocks blocks(targets_.data(), sizeof(Target));
    return run_rounds(team_, signature_, blocks, blocks, sizeof(Target));
  }

  bool any(Target::Kind kind) const {
    return std::ranges::any_of(targets_, [&](const Target& target) { return target.kind == kind; });
  }

  uma_status run(size_t longest) {
    const size_t piece = any(Target::kLanding) ? landing_piece() : longest;
    uma_status unloaded = UMA_OK;
    for (size_t offset = 0; offset < longest; offset += piece) {
      const size_t half = offset / piece % 2 * (kLandingBytes / 2);
      uma_status put = UMA_OK;
      for (size_t done = 0; done < piece && offset + done < longest && put == UMA_OK;
           done += kSliceBytes) {
        put = put_slices(offset + done, std::min(kSliceBytes, piece - done), half + done);
      }
      const uma_status landed = release(team_.process);
      UMA_TRY(agree(team_, signature_, put != UMA_OK ? put : landed));
      acquire(team_.process);
      if (own_kind_ == Target::kLanding && unloaded == UMA_OK) {
        unloaded = unload(offset, piece, half);
      }
    }
    return unloaded;
  }

 private:
  size_t landing_piece() const {
    return round_down(kLandingBytes / 2 / team_.size(), kCacheLineBytes);
  }

  uma_status put_slices(size_t offset, size_t bytes, size_t landing_offset) {
    // Each rank starts with another peer, so that no link is asked for more than its share. Its own
    // block comes last, while the others are on their way.
    for (size_t i = 1; i < team_.size(); ++i) {
      const uint32_t peer = team_.seated[(team_.own_seat + i) % team_.size()];
      const Target& target = targets_[peer];
      const Bytes piece = src_.piece(peer, offset, bytes);
      const VirtualAddress to =
          target.address + (target.kind == Target::kBuffer ? offset : landing_offset);
      if (piece.empty()) continue;
      UMA_TRY(transfer(team_.process, to.pointer(), piece.data(), piece.size(), Delivery::kPost));
    }
    const Bytes own = src_.piece(team_.rank, offset, bytes);
    return copy(team_.process, dst_.piece(team_.rank, offset, bytes).data(), own.data(),
                own.size());
  }

  uma_status unload(size_t offset, size_t bytes, size_t half) {
    for (size_t rank = 0; rank < team_.size(); ++rank) {
      if (rank == team_.rank) continue;
      const MutableBytes piece = dst_.piece(rank, offset, bytes);
      UMA_TRY(copy(team_.process, piece.data(), team_.landing + half + rank * bytes, piece.size()));
    }
    return UMA_OK;
  }

  Team& team_;
  const Signature& signature_;
  const Blocks& dst_;
  const Blocks& src_;
  Target::Kind own_kind_ = Target::kBuffer;
  std::vector<Target> targets_;
};

}  // namespace

uma_status alltoall(Team& team, Signature signature, const Blocks& dst, const Blocks& src,
                    size_t longest) {
  signature.pattern = Pattern::kTranspose;
  if (longest > kLongestTransposed && team.size() > 1) {
    Puts puts(team, signature, dst, src);
    UMA_TRY(puts.exchange_targets());
    if (!puts.any(Target::kNowhere)) return puts.run(longest);
  }
  return run_rounds(team, signature, dst, src, longest);
}

}  // namespace uma::lib
