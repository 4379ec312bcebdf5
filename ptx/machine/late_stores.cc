#include "ptx/machine/late_stores.h"

#include <algorithm>

namespace uma::ptx {
namespace {

// Giving way costs round trips, so it thins out after so many releases.
constexpr uint64_t kHostileReleases = 8;
constexpr uint64_t kMaxStoresAhead = 2;

bool overlap(const Request& one, const Request& other) {
  return one.target < other.target + other.bytes && other.target < one.target + one.bytes;
}

}  // namespace

Batch LateStores::pass_on(const Request& request) {
  const Batch batch = memory_.submit(request);
  last_ = std::max(last_, batch);
  return batch;
}

void LateStores::pass_on_oldest(size_t count) {
  for (; count != 0; --count, kept_.pop_front()) {
    kept_bytes_ -= kept_.front().data.size();
    pass_on(kept_.front().request);
  }
}

// With the earlier ones that it must not pass.
void LateStores::pass_on_ahead(size_t index) {
  std::vector<size_t> going{index};
  for (size_t earlier = index; earlier-- > 0;) {
    const auto follows = [&](size_t later) {
      return overlap(kept_[earlier].request, kept_[later].request);
    };
    if (std::ranges::any_of(going, follows)) going.push_back(earlier);
  }
  for (size_t left = going.size(); left-- > 0;) {
    Store& store = kept_[going[left]];
    pass_on(store.request);
    kept_bytes_ -= store.data.size();
    store.data.clear();
  }
  std::erase_if(kept_, [](const Store& store) { return store.data.empty(); });
}

Batch LateStores::submit(const Request& request) {
  if (request.kind != Request::kStore && request.kind != Request::kMultimemStore) {
    for (size_t count = kept_.size(); count > 0; --count) {
      if (!overlap(kept_[count - 1].request, request)) continue;
      pass_on_oldest(count);
      break;
    }
    return pass_on(request);
  }
  if (kept_.size() == kMaxStores || kept_bytes_ > kMaxBytes) pass_on_oldest((kept_.size() + 1) / 2);
  Store& store =
      kept_.emplace_back(Store{request, {request.source, request.source + request.bytes}});
  store.request.source = store.data.data();
  kept_bytes_ += request.bytes;
  return last_;
}

// Even with none ahead, others see the atomics and the GPU's own memory before the stores.
void LateStores::release() {
  if (kept_.empty()) return;
  if (draws_.below(++releases_) < kHostileReleases) {
    uint64_t ahead = draws_.below(kMaxStoresAhead + 1);
    if (ahead == 0 || kept_.size() == 1) give_way();
    for (; ahead != 0 && kept_.size() > 1; --ahead) {
      // The newest is the likeliest to be a flag.
      pass_on_ahead(draws_.below(4) != 0 ? kept_.size() - 1 : draws_.below(kept_.size()));
      give_way();
    }
  }
  pass_on_oldest(kept_.size());
}

Batch LateStores::fence() {
  release();
  const Batch batch = memory_.fence();
  last_ = std::max(last_, batch);
  return batch;
}

Batch LateStores::landed(Batch awaited) {
  if (awaited > landed_) settle();
  return landed_;
}

void LateStores::settle() {
  last_ = std::max(last_, memory_.fence());
  if (last_ == landed_) return;
  memory_.send();
  memory_.landed(last_);
  landed_ = last_;
}

void LateStores::give_way() {
  settle();
  give_way_();
}

}  // namespace uma::ptx
