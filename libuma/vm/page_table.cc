#include "libuma/vm/page_table.h"

#include <sched.h>
#include <sys/mman.h>
#include <uma/memory.h>

#include <array>
#include <iterator>
#include <utility>

namespace uma::lib {
namespace {

// A reader that has seen any store of a change then sees that the version has changed.
constexpr auto kAcquire = std::memory_order_acquire;
constexpr auto kRelease = std::memory_order_release;

// A hash of the address stands in for the treap's random number.
uint64_t priority_of(VirtualAddress base) {
  uint64_t hash = base.value * 0x9E37'79B9'7F4A'7C15;
  hash = (hash ^ hash >> 32) * 0xD6E8'FEB8'6659'FD93;
  return hash ^ hash >> 32;
}

}  // namespace

bool Entry::writable() const { return (extent.flags & UMA_READ_ONLY) == 0; }

// Its entry is kept as words, since a reader may race with a change.
struct PageTable::Node {
  static constexpr size_t kWords = sizeof(Entry) / sizeof(uint64_t);
  static_assert(sizeof(Entry) % sizeof(uint64_t) == 0 && offsetof(Entry, extent.base) == 0);

  VirtualAddress base() const { return {words[0].load(kAcquire)}; }
  void read(Entry& entry) const {
#pragma GCC unroll 8
    for (size_t i = 0; i < kWords; ++i) {
      const uint64_t word = words[i].load(kAcquire);
      std::memcpy(reinterpret_cast<std::byte*>(&entry) + i * sizeof word, &word, sizeof word);
    }
  }
  void write(const Entry& entry) {
    std::array<uint64_t, kWords> copy;
    std::memcpy(copy.data(), &entry, sizeof entry);
    for (size_t i = 0; i < kWords; ++i) words[i].store(copy[i], kRelease);
  }

  Link children[2];  // lower, higher
  std::atomic<uint64_t> words[kWords];
};

struct PageTable::Chunk {
  Chunk* next;
  size_t used;
  Node nodes[(256 * kKiB - 16) / sizeof(Node)];
};

class PageTable::Change {
 public:
  explicit Change(std::atomic<uint64_t>& version) : version_(version) { version_.fetch_add(1); }
  ~Change() { version_.fetch_add(1); }

 private:
  std::atomic<uint64_t>& version_;
};

PageTable::~PageTable() {
  while (Chunk* chunk = chunks_) {
    chunks_ = chunk->next;
    munmap(chunk, sizeof *chunk);
  }
}

bool PageTable::search(VirtualAddress address, bool upward, Entry& entry) const {
  for (;; sched_yield()) {
    const uint64_t version = version_.load(kAcquire);
    if (version % 2 != 0) continue;
    const Node* best = nullptr;
    const Node* node = root_.load(kAcquire);
    // A change can lead a reader round in a circle, so it looks out for one at every step.
    while (node != nullptr && version_.load(kAcquire) == version) {
      const bool higher = upward ? node->base() < address : node->base() <= address;
      if (higher != upward) best = node;
      node = node->children[higher].load(kAcquire);
    }
    if (best != nullptr) best->read(entry);
    if (version_.load(kAcquire) == version) return best != nullptr;
  }
}

PageTable::Node* PageTable::allocate() {
  if (Node* node = free_) {
    free_ = node->children[0].load(kAcquire);
    return node;
  }
  if (chunks_ == nullptr || chunks_->used == std::size(chunks_->nodes)) {
    void* memory =
        mmap(nullptr, sizeof(Chunk), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return nullptr;
    auto* chunk = static_cast<Chunk*>(memory);
    chunk->next = std::exchange(chunks_, chunk);
  }
  return &chunks_->nodes[chunks_->used++];
}

bool PageTable::put(const Entry& entry) {
  const VirtualAddress base = entry.extent.base;
  const Change change(version_);
  Link* place = &root_;
  Node* node = root_.load(kAcquire);
  while (node != nullptr && priority_of(node->base()) > priority_of(base)) {
    place = &node->children[node->base() < base];
    node = place->load(kAcquire);
  }
  if (node != nullptr && node->base() == base) {
    node->write(entry);
    return true;
  }
  Node* fresh = allocate();
  if (fresh == nullptr) return false;
  fresh->write(entry);
  place->store(fresh, kRelease);
  // The subtree that was here is split into the new node's two.
  Link* ends[2] = {&fresh->children[0], &fresh->children[1]};
  while (node != nullptr) {
    const bool higher = node->base() > base;
    ends[higher]->store(node, kRelease);
    ends[higher] = &node->children[!higher];
    node = ends[higher]->load(kAcquire);
  }
  for (Link* end : ends) end->store(nullptr, kRelease);
  return true;
}

void PageTable::erase(VirtualAddress base) {
  Link* place = &root_;
  Node* node = root_.load(kAcquire);
  while (node != nullptr && node->base() != base) {
    place = &node->children[node->base() < base];
    node = place->load(kAcquire);
  }
  if (node == nullptr) return;
  const Change change(version_);
  // Its two subtrees are merged into its place.
  Node* sides[2] = {node->children[0].load(kAcquire), node->children[1].load(kAcquire)};
  while (sides[0] != nullptr && sides[1] != nullptr) {
    const bool higher = priority_of(sides[1]->base()) > priority_of(sides[0]->base());
    place->store(sides[higher], kRelease);
    place = &sides[higher]->children[!higher];
    sides[higher] = place->load(kAcquire);
  }
  place->store(sides[0] != nullptr ? sides[0] : sides[1], kRelease);
  node->children[0].store(std::exchange(free_, node), kRelease);
}

}  // namespace uma::lib
