#include "libuma/pagers/cache.h"

#include <uma/cache.h>
#include <uma/memory.h>

#include <cstdlib>
#include <optional>

#include "base/quantity.h"
#include "libuma/device/transfer.h"
#include "libuma/port/overlap.h"
#include "libuma/window/window.h"

namespace uma::lib {
namespace {

constexpr size_t kDefaultLimitBytes = size_t{2} << 30;
// A lone fault fetches the first, and one that extends a run twice that run, up to the second.
constexpr size_t kMinFetchBytes = 16 * kKiB;
constexpr size_t kMaxFetchBytes = 8 * kMiB;
constexpr size_t kFetchesInFlight = 16;
// More would only crowd the lock.
constexpr size_t kMaxFills = 64;
// After this long a thread fetches for itself what another is fetching. The other may be waiting
// for a dead home, or for a ring that this thread held when a signal came.
constexpr Duration kPatience = 50ms;

size_t limit_from_environment() {
  const char* text = std::getenv("UMA_CACHE_SIZE");
  if (text == nullptr || *text == '\0') {
    const size_t host_bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * kPageBytes;
    return std::clamp<size_t>(host_bytes / 4, UMA_CACHE_MIN_BYTES, kDefaultLimitBytes);
  }
  const std::optional<uint64_t> bytes = parse_size(text);
  if (bytes && *bytes >= UMA_CACHE_MIN_BYTES) return *bytes;
  throw Failure(UMA_ERROR_INVALID_ARGUMENT, "UMA_CACHE_SIZE is \"" + std::string(text) +
                                                "\"; give a size of at least 256KiB, or unset it");
}

// A store through a pointer would not have waited either.
Delivery past_the_cache(Delivery delivery) {
  return delivery == Delivery::kByMode ? Delivery::kPost : delivery;
}

}  // namespace

// What was written back under it has been posted when it ends, so later requests come after that.
class Cache::Locked {
 public:
  explicit Locked(Cache& cache) : cache_(cache) { cache_.lock_.lock(); }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() {
    cache_.write_back_.flush();
    cache_.needs_release_ = cache_.blocks_.dirty_bytes() != 0;
    cache_.needs_acquire_ = cache_.blocks_.used_bytes() != 0 || cache_.flights_ != nullptr;
    cache_.lock_.unlock();
  }

 private:
  SignalsBlocked blocked_;
  Cache& cache_;
};

// A fill, or a write past the cache. A fill is spoiled once its data may be older than a write or
// an acquire of this process, and must then not be used.
class Cache::Flight {
 public:
  enum Kind { kFill, kWrite };

  Flight(Cache& cache, Kind kind) : cache_(cache), kind_(kind) {}
  Flight(const Flight&) = delete;
  Flight& operator=(const Flight&) = delete;
  ~Flight() {
    if (!started_) return;
    const Locked locked(cache_);
    Flight** link = &cache_.flights_;
    while (*link != this) link = &(*link)->next_;
    *link = next_;
    if (kind_ == kFill) --cache_.fills_;
    cache_.announce_progress();
  }

  // With the cache locked.
  void start(AddressRange range) {
    range_ = range;
    cache_.needs_acquire_ = true;
    for (const uint64_t write : cache_.unlisted_writes_)
      spoiled_ |= range.overlaps({{write}, {write + kPageBytes}});
    for (const Flight* other = cache_.flights_; other != nullptr; other = other->next_)
      spoiled_ |= other->kind_ == kWrite && other->range_.overlaps(range);
    next_ = std::exchange(cache_.flights_, this);
    started_ = true;
    if (kind_ == kFill) ++cache_.fills_;
  }

 private:
  friend class Cache;

  Cache& cache_;
  Kind kind_;
  AddressRange range_;
  bool started_ = false;
  bool spoiled_ = false;
  Flight* next_ = nullptr;
};

// While it lasts, the cache has no copy of these bytes. A small one needs no lock if the cache is
// empty, as it is in a program that only makes calls.
class Cache::DirectWrite {
 public:
  DirectWrite(Cache& cache, const Place& place, size_t bytes) : flight_(cache, Flight::kWrite) {
    if (bytes <= kPageBytes && !cache.needs_acquire_) {
      // Either this sees a fill that starts, or the fill sees this.
      for (std::atomic<uint64_t>& word : cache.unlisted_writes_) {
        if (uint64_t none = 0; word.compare_exchange_strong(none, place.address.value)) {
          unlisted_ = &word;
          if (!cache.needs_acquire_) return;
          break;
        }
      }
    }
    const AddressRange range{place.address, place.address + bytes};
    const Locked locked(cache);
    cache.spoil(range);
    cache.blocks_.drop(range);
    flight_.start(range);
  }
  DirectWrite(const DirectWrite&) = delete;
  DirectWrite& operator=(const DirectWrite&) = delete;
  ~DirectWrite() {
    if (unlisted_ != nullptr) *unlisted_ = 0;
  }

 private:
  Flight flight_;
  std::atomic<uint64_t>* unlisted_ = nullptr;
};

Cache::Cache(Process& process)
    : process_(process),
      write_back_(process.port()),
      blocks_(write_back_, *this, limit_from_environment()) {}

Cache& Cache::of(Process& process) {
  return static_cast<Cache&>(*process.space().pagers()[UMA_CACHED]);
}

void Cache::set_limit(size_t bytes) {
  const Locked locked(*this);
  blocks_.set_limit(bytes);
}

void Cache::spoil(AddressRange range) {
  for (Flight* flight = flights_; flight != nullptr; flight = flight->next_)
    flight->spoiled_ |= flight->range_.overlaps(range);
}

bool Cache::is_being_fetched(AddressRange range) const {
  for (const Flight* flight = flights_; flight != nullptr; flight = flight->next_) {
    if (flight->kind_ == Flight::kFill && !flight->spoiled_ && flight->range_.overlaps(range))
      return true;
  }
  return false;
}

void Cache::wait_for_progress(uint32_t seen) {
  ++waiters_;
  futex_wait(progress_, seen, kPatience);
  --waiters_;
}

void Cache::announce_progress() {
  ++progress_;
  if (waiters_ != 0) futex_wake(progress_);
}

// The blocks beside the page tell how far a scan has come and which way it goes, so any number of
// scans, by any threads, need no state of their own.
AddressRange Cache::plan(const program::Extent& extent, VirtualAddress page) const {
  const VirtualAddress next = page + kPageBytes;
  const size_t most = std::min(kMaxFetchBytes, round_down(blocks_.limit_bytes() / 8, kPageBytes));
  const size_t below = blocks_.run_below(page, most);
  const size_t above = blocks_.run_from(next, most);
  const size_t bytes = std::clamp(2 * std::max(below, above), kMinFetchBytes, most);
  size_t lead = (page - extent.base) % kMinFetchBytes;
  if (below != 0 || above != 0) lead = below != 0 ? 0 : bytes - kPageBytes;
  AddressRange range{{page.value - std::min(lead, page - extent.base)},
                     std::min(page + (bytes - lead), extent.end())};
  // It stops short of what other threads fetch or write.
  for (const Flight* flight = flights_; flight != nullptr; flight = flight->next_) {
    const AddressRange pages{{round_down(flight->range_.begin.value, kPageBytes)},
                             {round_up(flight->range_.end.value, kPageBytes)}};
    if (pages.end <= page) range.begin = std::max(range.begin, pages.end);
    if (pages.begin >= next) range.end = std::min(range.end, pages.begin);
  }
  return blocks_.gap_around(page, range);
}

uma_status Cache::fetch(const Entry& entry, const Flight& flight, AddressRange range, bool write) {
  Queue& queue = process_.queue();
  const Place start{range.begin, false, entry};
  const auto bytes_of_packet = [&](size_t index) {
    return std::min(kMaxBlockBytes, range.bytes() - index * kMaxBlockBytes);
  };
  const auto send = [&](Ticket& ticket, size_t index) {
    const Operation load =
        (start + index * kMaxBlockBytes).operation(Opcode::kLoad, bytes_of_packet(index));
    queue.submit(ticket, RecordKind::kOperations, {bytes_of(load)});
    return UMA_OK;
  };
  const auto finish = [&](Ticket& ticket, size_t index) {
    UMA_TRY(ticket.wait_for_answer_of(bytes_of_packet(index)));
    const Bytes data = ticket.answer();
    const VirtualAddress address = range.begin + index * kMaxBlockBytes;
    const Locked locked(*this);
    if (flight.spoiled_) return UMA_ERROR_NOT_READY;
    if (blocks_.any_in({address, address + data.size()})) return UMA_OK;
    // Before any store can succeed, or a release could miss it.
    if (write) needs_release_ = true;
    UMA_TRY(blocks_.add(entry.extent, address, data, write));
    process_.observer().on_cache_fill(data.size());
    announce_progress();
    return UMA_OK;
  };
  const size_t packets = (range.bytes() + kMaxBlockBytes - 1) / kMaxBlockBytes;
  return overlap(queue, 0, packets, kFetchesInFlight, send, finish);
}

uma_status Cache::fault(const Entry& entry, VirtualAddress address, bool write, Served& served) {
  const VirtualAddress start{round_down(address.value, kPageBytes)};
  const AddressRange page{start, start + kPageBytes};
  Flight flight(*this, Flight::kFill);
  for (const TimePoint until = Clock::now() + kPatience;;) {
    uint32_t seen = 0;
    {
      const Locked locked(*this);
      if (!process_.space().is_open(entry)) return UMA_OK;
      if (blocks_.any_in(page)) {
        if (!write) return UMA_OK;
        needs_release_ = true;
        blocks_.make_writable(address);
        return UMA_OK;
      }
      if (!is_being_fetched(page) || Clock::now() >= until) {
        flight.start(plan(entry.extent, start));
        if (!flight.spoiled_ && fills_ <= kMaxFills) break;
        served = Served::kContended;
        return UMA_OK;
      }
      seen = progress_;
    }
    wait_for_progress(seen);
  }

  uma_status status = fetch(entry, flight, flight.range_, write);
  // Poison fails only the accesses that touch it, as it does in direct memory.
  if (status == UMA_ERROR_POISONED) status = fetch(entry, flight, page, write);
  if (status == UMA_OK) return UMA_OK;
  if (const Locked locked(*this); blocks_.any_in(page)) return UMA_OK;
  if (status != UMA_ERROR_POISONED && status != UMA_ERROR_NOT_READY) return status;
  served = status == UMA_ERROR_POISONED ? Served::kEmulate : Served::kContended;
  return UMA_OK;
}

uma_status Cache::read(const Place& to, const Place& from, size_t bytes, Delivery delivery) {
  if (needs_release_) {
    const Locked locked(*this);
    blocks_.write_back({from.address, from.address + bytes});
  }
  return copy(process_, to, from.at_home(), bytes, delivery);
}

uma_status Cache::write(const Place& to, const Place& from, size_t bytes, Delivery delivery) {
  const DirectWrite direct(*this, to, bytes);
  return copy(process_, to.at_home(), from, bytes, past_the_cache(delivery));
}

uma_status Cache::fill(const Place& to, unsigned char value, size_t bytes, Delivery delivery) {
  const DirectWrite direct(*this, to, bytes);
  return lib::fill(process_, to.at_home(), value, bytes, past_the_cache(delivery));
}

uma_status Cache::atomic(const Place& place, AtomicOp op, size_t bytes, const void* operand,
                         const void* expected, void* old) {
  const DirectWrite direct(*this, place, bytes);
  return lib::atomic(process_, place.at_home(), op, bytes, operand, expected, old);
}

// The memory may live on, as it does when only this process has let go of it.
void Cache::revoke(const Entry& entry) {
  const AddressRange range{entry.extent.base, entry.extent.end()};
  const Locked locked(*this);
  spoil(range);
  write_back_.expect_freed(true);
  blocks_.clean(range);
  write_back_.flush();
  write_back_.expect_freed(false);
  // Only now, since it may evict the blocks of memory that lives.
  blocks_.drop(range);
}

uma_status Cache::release() {
  Queue& queue = process_.queue();
  if (!needs_release_ && !write_back_.has_news_for(queue)) return UMA_OK;
  const Locked locked(*this);
  blocks_.write_back(kEverything);
  write_back_.flush();
  return write_back_.failure_for(queue);
}

// A block that has been written cannot stay, since the rest of it may be stale.
void Cache::acquire() {
  if (!needs_acquire_) return;
  const Locked locked(*this);
  spoil(kEverything);
  blocks_.drop(kEverything);
}

}  // namespace uma::lib
