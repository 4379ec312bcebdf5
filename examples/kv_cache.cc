// Hands a KV cache from prefill to decode, layer by layer, while the next layer is computed.
// Each rank prefills one request for the next rank, and decodes one from the rank before.
//
//   uma run --nodes 4 --gpus-per-node 2 -n 8 -- kv_cache
#include <cstdio>
#include <uma/uma.hpp>

// `uma run --check` traps every access, so its tests build this smaller.
#ifndef SHRINK
#define SHRINK 1
#endif

namespace {

constexpr unsigned kLayers = 8;
constexpr unsigned kPages = 16;  // of the request, in each layer
constexpr unsigned kPoolPages = 61;
constexpr size_t kPageValues = 8192 / SHRINK;

struct Page {
  uint16_t values[kPageValues];
};

// The decoder's paged cache. A request's pages lie scattered in it.
struct Pool {
  uint64_t layers_ready;
  unsigned page_table[kPages];
  Page pages[kLayers][kPoolPages];
};

uint16_t value_of(int request, unsigned layer, size_t page, size_t index) {
  return static_cast<uint16_t>(request * 7919 + layer * 613 + page * 31 + index);
}

void prefill(Pool* pool, int request) {
  const uma::Allocation<Page> cache(uma_device(), size_t{kLayers} * kPages);
  unsigned page_table[kPages];
  uma::check(uma_copy(page_table, pool->page_table, sizeof page_table));

  const uma::Stream compute;
  const uma::Stream transfer;
  const uma::Event computed;
  for (unsigned layer = 0; layer < kLayers; ++layer) {
    Page* pages = &cache[size_t{layer} * kPages];
    compute.launch({kPages}, [=](const uma_block& block) {
      for (size_t i = 0; i < kPageValues; ++i) {
        pages[block.number].values[i] = value_of(request, layer, block.number, i);
      }
    });
    compute.record(computed);
    transfer.wait(computed);
    for (unsigned page = 0; page < kPages; ++page) {
      transfer.copy(&pool->pages[layer][page_table[page]], &pages[page], sizeof(Page));
    }
    transfer.launch({1}, [=](const uma_block&) {
      uma::check(uma_store_release_u64(&pool->layers_ready, layer + 1));
    });
  }
  transfer.synchronize();
}

size_t decode(const Pool& pool, int request) {
  size_t wrong = 0;
  for (unsigned layer = 0; layer < kLayers; ++layer) {
    uma::check(uma_wait_u64(&pool.layers_ready, UMA_GT, layer, 60'000'000'000, nullptr));
    for (unsigned page = 0; page < kPages; ++page) {
      const Page& stored = pool.pages[layer][pool.page_table[page]];
      for (size_t i = 0; i < kPageValues; ++i)
        wrong += stored.values[i] != value_of(request, layer, page, i);
    }
  }
  return wrong;
}

}  // namespace

int main() try {
  const uma::Context context;
  const int rank = uma_rank();
  const int size = uma_size();

  // Private memory, as on the hardware: only a handle opens it.
  const uma::Allocation<Pool> own(uma_device(), 1, UMA_PRIVATE);
  for (unsigned page = 0; page < kPages; ++page)
    own[0].page_table[page] = (page * 17 + rank) % kPoolPages;
  const uma_handle handle = own.share();
  std::vector<uma_handle> handles(size);
  uma::check(uma_allgather(UMA_WORLD, handles.data(), &handle, sizeof handle));
  const uma::Allocation<Pool> next(handles[(rank + 1) % size]);

  prefill(next.data(), rank);
  uint64_t wrong = decode(own[0], (rank + size - 1) % size);
  uma::check(uma_allreduce(UMA_WORLD, &wrong, &wrong, 1, UMA_U64, UMA_SUM));
  if (rank == 0) {
    std::printf("%d caches of %zu KiB handed over: %lu values wrong\n", size,
                sizeof(Page) * kLayers * kPages / 1024, wrong);
  }
  return wrong != 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
