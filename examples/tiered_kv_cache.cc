// A KV cache four times the size of HBM, in managed memory. Conversations take turns on the GPU.
// Those that wait sink to host memory, a pool and the spill file; the next is prefetched meanwhile.
//
//   uma run --nodes 2 --hbm 16MiB --host-memory 16MiB --pool 32MiB --spill 64MiB -n 2 --
//     tiered_kv_cache
#include <algorithm>
#include <array>
#include <cstdio>
#include <uma/uma.hpp>

namespace {

constexpr size_t kConversations = 16;
constexpr unsigned kTurns = 2;
// A larger HBM would take long to fill four times over, so it gets a small cache.
constexpr size_t kMostHbmBytes = size_t{256} << 20;

// The keys and values of a run of tokens, of which attention here reads a sample.
struct Page {
  static constexpr size_t kValues = UMA_MANAGED_BLOCK_BYTES / sizeof(uint32_t);
  static constexpr size_t kStride = 1021;

  uint32_t values[kValues];
};

uint32_t value_of(size_t page, size_t index, unsigned turn) {
  return static_cast<uint32_t>((page * Page::kValues + index) * 2654435761U + uma_rank() + turn);
}

class Cache {
 public:
  explicit Cache(size_t bytes)
      : pages_each_(bytes / kConversations / sizeof(Page)),
        pages_(uma_device(), kConversations * pages_each_, UMA_MANAGED) {}

  void prefetch(size_t conversation, const uma::Stream& stream) const {
    uma::check(uma_prefetch_async(&pages_[conversation * pages_each_], pages_each_ * sizeof(Page),
                                  uma_device(), stream.get()));
  }

  // Turn 0 is the prefill. The others read what the turn before left, and count what is wrong.
  size_t take_turn(size_t conversation, unsigned turn) const {
    size_t wrong = 0;
    for (size_t page = conversation * pages_each_; page < (conversation + 1) * pages_each_;
         ++page) {
      for (size_t i = 0; i < Page::kValues; i += Page::kStride) {
        uint32_t& value = pages_[page].values[i];
        wrong += turn != 0 && value != value_of(page, i, turn - 1);
        value = value_of(page, i, turn);
      }
    }
    return wrong;
  }

  void print_tiers() const {
    std::array<size_t, UMA_TIER_LOST + 1> kib{};
    for (const Page& page : pages_) {
      uma_page_info info{};
      info.size = sizeof info;
      uma::check(uma_page_query(&page, &info));
      kib.at(info.tier) += sizeof page / 1024;
    }
    std::printf("rank %d: %zu KiB in HBM, %zu in host memory, %zu on a pool, %zu spilled\n",
                uma_rank(), kib[UMA_TIER_HBM], kib[UMA_TIER_HOST], kib[UMA_TIER_POOL],
                kib[UMA_TIER_SPILL]);
  }

 private:
  size_t pages_each_;
  uma::Allocation<Page> pages_;
};

size_t hbm_bytes() {
  uma_memory_info info{};
  info.size = sizeof info;
  uma::check(uma_memory_query(uma_device(), &info));
  if (info.capacity <= kMostHbmBytes) return std::max(info.capacity, kConversations * sizeof(Page));
  if (uma_rank() == 0) std::printf("this HBM holds the whole cache; try --hbm 16MiB\n");
  return kConversations * sizeof(Page);
}

}  // namespace

int main() try {
  const uma::Context context;
  const size_t bytes = 4 * hbm_bytes();
  const Cache cache(bytes);
  const uma::Stream stream;
  uint64_t wrong = 0;
  for (unsigned turn = 0; turn <= kTurns; ++turn) {
    for (size_t conversation = 0; conversation < kConversations; ++conversation) {
      cache.prefetch((conversation + 1) % kConversations, stream);
      wrong += cache.take_turn(conversation, turn);
      stream.synchronize();
    }
  }
  cache.print_tiers();
  uma::check(uma_allreduce(UMA_WORLD, &wrong, &wrong, 1, UMA_U64, UMA_SUM));
  if (uma_rank() == 0) {
    std::printf("%d caches of %zu KiB, %u turns: %lu values wrong\n", uma_size(), bytes / 1024,
                kTurns, wrong);
  }
  return wrong != 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
