// This process's extents by address. Lookups take no lock, so a signal handler may make them.
#pragma once

#include <atomic>

#include "protocol/program/records.h"

namespace uma::lib {

class Aperture;

struct Entry {
  enum Backing : uint8_t {
    kRemote,  // reached by packets
    kSlab,    // own node's HBM
    kFile,    // the same, from a file of its own that cannot be mapped again
    kPaged,   // its mode's pager brings pages in
    kClosed,  // a private mapping that has no access
  };

  program::Extent extent;
  Aperture* aperture;  // if not null, it serves the accesses
  Backing backing;
  bool mapped;      // the window has been set up for it; it can be undone to save mappings
  bool registered;  // what open_pages() said
  // The node may have to refuse an access to its own memory, so packets reach it for now.
  bool diverted;

  bool in_node_file() const { return backing == kSlab || backing == kFile; }
  bool native() const { return in_node_file() && !diverted; }
  bool paged() const { return backing == kPaged; }
  bool writable() const;
  // With its guard page, if it has one.
  VirtualAddress span_end() const { return extent.base + extent.span(); }
};

// A treap under a sequence lock. Its nodes come from mmap and stay nodes until the table ends, so
// a reader that races with a change reads nonsense harmlessly, and tries again.
//
// Changes need the caller to exclude other changes, and signals on its own thread.
class PageTable {
 public:
  PageTable() = default;
  PageTable(const PageTable&) = delete;
  PageTable& operator=(const PageTable&) = delete;
  ~PageTable();

  // The entry with the highest base at or below `address`.
  bool floor(VirtualAddress address, Entry& entry) const { return search(address, false, entry); }
  // The entry with the lowest base at or above it.
  bool ceiling(VirtualAddress address, Entry& entry) const { return search(address, true, entry); }

  // Adds the entry, or replaces the one with its base. Returns false if memory has run out.
  [[nodiscard]] bool put(const Entry& entry);
  void erase(VirtualAddress base);

 private:
  struct Node;
  struct Chunk;
  class Change;
  using Link = std::atomic<Node*>;

  bool search(VirtualAddress address, bool upward, Entry& entry) const;
  Node* allocate();

  std::atomic<uint64_t> version_{0};  // odd during a change
  Link root_{nullptr};
  Node* free_ = nullptr;
  Chunk* chunks_ = nullptr;
};

}  // namespace uma::lib
