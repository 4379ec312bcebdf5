#include "tests/collective/fabric/calls.h"

#include <uma/interop.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <uma/uma.hpp>

#define TRY(call)                                                       \
  do {                                                                  \
    if (const uma_status tried = (call); tried != UMA_OK) return tried; \
  } while (false)

namespace uma::test {
namespace {

using Words = std::vector<uint32_t>;
constexpr size_t kWord = sizeof(uint32_t);

uint32_t word_of(const Trial& trial, int rank, size_t index) {
  return (trial.salt + 1 + static_cast<uint32_t>(rank)) * 0x9E37'79B1U ^
         static_cast<uint32_t>(index);
}

// `count` of that rank's words, from `first` on.
Words words_of(const Trial& trial, int rank, size_t count, size_t first = 0) {
  Words words(count);
  for (size_t i = 0; i < count; ++i) words[i] = word_of(trial, rank, first + i);
  return words;
}

Words sums(const Trial& trial, size_t count, size_t first = 0) {
  Words words(count);
  for (int rank = 0, size = trial.size(); rank < size; ++rank) {
    for (size_t i = 0; i < count; ++i) words[i] += word_of(trial, rank, first + i);
  }
  return words;
}

// The same part of every rank's words, one after another.
Words joined(const Trial& trial, size_t count, size_t first = 0) {
  Words words;
  for (int rank = 0; rank < trial.size(); ++rank) {
    const Words block = words_of(trial, rank, count, first);
    words.insert(words.end(), block.begin(), block.end());
  }
  return words;
}

uma_status expect(bool is_right, const char* what) {
  if (!is_right) throw std::runtime_error(std::string("wrong result of ") + what);
  return UMA_OK;
}

uma_status expect_at(const void* memory, const Words& wanted, const char* what) {
  Words found(wanted.size());
  TRY(uma_copy(found.data(), memory, found.size() * kWord));
  return expect(found == wanted, what);
}

uma_status write_to(void* memory, const Words& words) {
  return uma_copy(memory, words.data(), words.size() * kWord);
}

uma_status allocate(Trial& trial, size_t words, unsigned flags, void*& memory) {
  TRY(uma_alloc(uma_device(), words * kWord, flags, &memory));
  trial.clean_ups.emplace_back([memory] { return uma_free(memory); });
  return UMA_OK;
}

template <class T>
uma_status share(const Trial& trial, T& value) {
  return uma_broadcast(trial.team, static_cast<void*>(&value), static_cast<const void*>(&value),
                       sizeof value, 0);
}

uma_status barriers(Trial& trial) {
  TRY(uma_barrier(trial.team));
  TRY(uma_barrier_arrive(trial.team));
  return uma_barrier_wait(trial.team);
}

uma_status sum_by(Trial& trial, uma_algorithm algorithm, void* buffer) {
  TRY(write_to(buffer, words_of(trial, trial.rank(), trial.words)));
  TRY(uma_team_set_allreduce(trial.team, algorithm));
  const uma_status status =
      uma_allreduce(trial.team, buffer, buffer, trial.words, UMA_U32, UMA_SUM);
  TRY(uma_team_set_allreduce(trial.team, UMA_ALGORITHM_SWITCH));
  TRY(status);
  return expect_at(buffer, sums(trial, trial.words), "uma_allreduce");
}

uma_status allreduce(Trial& trial) {
  void* hbm = nullptr;
  TRY(allocate(trial, trial.words, UMA_DIRECT, hbm));
  return sum_by(trial, UMA_ALGORITHM_SWITCH, hbm);
}

uma_status ring(Trial& trial) {
  Words buffer(trial.words);
  return sum_by(trial, UMA_ALGORITHM_RING, buffer.data());
}

uma_status rooted(Trial& trial) {
  const Words own = words_of(trial, trial.rank(), trial.words);
  Words result(trial.words);
  TRY(uma_broadcast(trial.team, result.data(), own.data(), own.size() * kWord, 0));
  expect(result == words_of(trial, 0, trial.words), "uma_broadcast");
  TRY(uma_reduce(trial.team, result.data(), own.data(), own.size(), UMA_U32, UMA_SUM, 0));
  return expect(trial.rank() != 0 || result == sums(trial, trial.words), "uma_reduce");
}

uma_status gather_and_scatter(Trial& trial) {
  const size_t each = trial.words / 3 + 1;
  const Words own = words_of(trial, trial.rank(), each * trial.size());
  Words result(own.size());
  TRY(uma_allgather(trial.team, result.data(), own.data(), each * kWord));
  expect(result == joined(trial, each), "uma_allgather");
  result.resize(each);
  TRY(uma_reduce_scatter(trial.team, result.data(), own.data(), each, UMA_U32, UMA_SUM));
  return expect(result == sums(trial, each, each * trial.rank()), "uma_reduce_scatter");
}

// By the switch, and then by puts into the buffers.
uma_status alltoall(Trial& trial) {
  const size_t longest = 4097 + trial.words / 16;
  void* hbm = nullptr;
  TRY(allocate(trial, longest * trial.size(), UMA_DIRECT, hbm));
  for (const size_t each : {size_t{100}, longest}) {
    const Words own = words_of(trial, trial.rank(), each * trial.size());
    TRY(uma_alltoall(trial.team, hbm, own.data(), each * kWord));
    TRY(expect_at(hbm, joined(trial, each, each * trial.rank()), "uma_alltoall"));
  }
  return UMA_OK;
}

// In place, and so through the landing buffers.
uma_status alltoallv(Trial& trial) {
  const size_t each = 4097 + trial.words / 16;
  Words buffer = words_of(trial, trial.rank(), each * trial.size());
  const std::vector<size_t> sizes(trial.size(), each * kWord);
  std::vector<size_t> offsets(sizes.size());
  for (size_t rank = 0; rank < offsets.size(); ++rank) offsets[rank] = rank * each * kWord;
  TRY(uma_alltoallv(trial.team, buffer.data(), sizes.data(), offsets.data(), buffer.data(),
                    sizes.data(), offsets.data()));
  return expect(buffer == joined(trial, each, each * trial.rank()), "uma_alltoallv");
}

uma_status count_and_destroy(uma_team team, int size) {
  int count = 1;
  const uma_status status = uma_allreduce(team, &count, &count, 1, UMA_I32, UMA_SUM);
  TRY(uma_team_destroy(team));
  TRY(status);
  return expect(count == size, "a new team");
}

uma_status split(Trial& trial) {
  const int color = trial.rank() % 2;
  uma_team half = UMA_NO_TEAM;
  TRY(uma_team_split(trial.team, color, -trial.rank(), &half));
  return count_and_destroy(half, (trial.size() + 1 - color) / 2);
}

uma_status create(Trial& trial) {
  struct Means {
    uma_team team;
    uma_status status;
  } means{trial.team, UMA_OK};
  const auto exchange = [](void* all, const void* own, size_t bytes, void* argument) -> int {
    Means& by = *static_cast<Means*>(argument);
    return by.status = uma_allgather(by.team, all, own, bytes);
  };
  uma_team team = UMA_NO_TEAM;
  const uma_status status = uma_team_create(trial.rank(), trial.size(), exchange, &means, &team);
  TRY(means.status);
  TRY(status);
  return count_and_destroy(team, trial.size());
}

using AllocateAll = uma_status (*)(uma_team, size_t, unsigned, void**);
using FreeAll = uma_status (*)(uma_team, void**);

uma_status allocate_all(Trial& trial, AllocateAll take, FreeAll give_back, unsigned flags,
                        std::vector<void*>& parts) {
  parts.resize(trial.size());
  TRY(take(trial.team, trial.words * kWord, flags, parts.data()));
  trial.clean_ups.emplace_back(
      [give_back, team = trial.team, parts]() mutable { return give_back(team, parts.data()); });
  return UMA_OK;
}

uma_status write_to_next(Trial& trial, AllocateAll take, FreeAll give_back) {
  std::vector<void*> parts;
  TRY(allocate_all(trial, take, give_back, UMA_DIRECT, parts));
  const size_t count = std::min<size_t>(trial.words, 64);
  const int next = (trial.rank() + 1) % trial.size();
  TRY(write_to(parts[next], words_of(trial, next, count)));
  TRY(uma_barrier(trial.team));
  return expect_at(parts[trial.rank()], words_of(trial, trial.rank(), count), "a team's memory");
}

uma_status symmetric(Trial& trial) { return write_to_next(trial, uma_alloc_all, uma_free_all); }

uma_status contiguous(Trial& trial) {
  return write_to_next(trial, uma_alloc_contiguous, uma_free_contiguous);
}

// The ranks write alternate words through pointers, and then each reads them all.
uma_status interleave(Trial& trial, void* memory, size_t count, const char* what) {
  auto* words = static_cast<uint32_t*>(memory);
  const auto size = static_cast<size_t>(trial.size());
  const auto rank = static_cast<size_t>(trial.rank());
  const Words wanted = words_of(trial, 0, count);
  TRY(attempt([&] {
    for (size_t i = rank; i < count; i += size) words[i] = wanted[i];
  }));
  TRY(uma_barrier(trial.team));
  size_t wrong = 0;
  TRY(attempt([&] {
    for (size_t i = 0; i < count; ++i) wrong += words[i] != wanted[i] ? 1 : 0;
  }));
  return expect(wrong == 0, what);
}

uma_status cached(Trial& trial) {
  std::vector<void*> parts;
  TRY(allocate_all(trial, uma_alloc_all, uma_free_all, UMA_CACHED, parts));
  return interleave(trial, parts[trial.salt % parts.size()], trial.words, "cached memory");
}

uma_status managed(Trial& trial) {
  void* memory = nullptr;
  if (trial.rank() == 0) {
    TRY(allocate(trial, trial.words, UMA_MANAGED, memory));
    TRY(write_to(memory, words_of(trial, 1, trial.words)));
  }
  TRY(share(trial, memory));
  TRY(uma_prefetch(memory, trial.words * kWord, uma_device()));
  TRY(expect_at(memory, words_of(trial, 1, trial.words), "uma_prefetch"));
  TRY(uma_barrier(trial.team));
  TRY(interleave(trial, memory, std::min<size_t>(trial.words, 48), "managed memory"));
  return uma_barrier(trial.team);
}

uma_status imports(Trial& trial) {
  uma_handle handle{};
  void* memory = nullptr;
  if (trial.rank() == 0) {
    TRY(allocate(trial, 64, UMA_PRIVATE, memory));
    TRY(write_to(memory, words_of(trial, 0, 64)));
    TRY(uma_export(memory, &handle));
  }
  TRY(share(trial, handle));
  TRY(uma_import(&handle, 0, &memory));
  trial.clean_ups.emplace_back([memory] { return uma_free(memory); });
  TRY(expect_at(memory, words_of(trial, 0, 64), "uma_import"));
  return uma_barrier(trial.team);
}

// An add that is lost or repeated at any copy shows in that copy, and in the sum of all.
uma_status add_to_all(Trial& trial, const void* own, void* all, size_t count) {
  TRY(uma_multimem_reduce(all, words_of(trial, trial.rank(), count).data(), count, UMA_U32,
                          UMA_SUM));
  TRY(uma_barrier(trial.team));
  Words wanted = sums(trial, count);
  TRY(expect_at(own, wanted, "uma_multimem_reduce"));
  Words total(count);
  TRY(uma_multimem_load_reduce(total.data(), all, count, UMA_U32, UMA_SUM));
  const auto copies = static_cast<uint32_t>(trial.size());
  for (uint32_t& word : wanted) word *= copies;
  return expect(total == wanted, "uma_multimem_load_reduce");
}

uma_status multicast(Trial& trial) {
  const size_t count = trial.words / 4 + 1;
  void* own = nullptr;
  void* all = nullptr;
  TRY(uma_multicast_alloc(trial.team, count * kWord, &own, &all));
  trial.clean_ups.emplace_back(
      [team = trial.team, own, all] { return uma_multicast_free(team, own, all); });
  return add_to_all(trial, own, all, count);
}

uma_status multicast_by_steps(Trial& trial) {
  constexpr size_t kCount = 64;
  uma_multicast object = 0;
  uma_multicast_handle handle{};
  const auto hold = [&] {
    trial.clean_ups.emplace_back([object] { return uma_multicast_release(object); });
  };
  if (trial.rank() == 0) {
    TRY(uma_multicast_create(trial.size(), kCount * kWord, &object));
    hold();
    TRY(uma_multicast_export(object, &handle));
  }
  TRY(share(trial, handle));
  if (trial.rank() != 0) {
    TRY(uma_multicast_import(&handle, &object));
    hold();
  }
  void* own = nullptr;
  void* all = nullptr;
  TRY(allocate(trial, kCount, UMA_DIRECT, own));
  TRY(uma_multicast_add_device(object, uma_device()));
  TRY(uma_multicast_bind(object, 0, own, kCount * kWord));
  TRY(uma_multicast_map(object, &all));
  TRY(uma_barrier(trial.team));
  if (trial.rank() == 0)
    TRY(uma_multimem_store(all, words_of(trial, 0, kCount).data(), kCount * kWord));
  TRY(uma_barrier(trial.team));
  TRY(expect_at(own, words_of(trial, 0, kCount), "uma_multimem_store"));
  return uma_multicast_unbind(object, uma_device(), 0);
}

// Nothing tells the switch who is to add, so a wait takes turns with a look at the team.
uma_status counter(Trial& trial) {
  uma_switch_counter count{};
  if (trial.rank() == 0) {
    TRY(uma_switch_counter_create(&count));
    trial.clean_ups.emplace_back([count] { return uma_switch_counter_destroy(&count); });
  }
  TRY(share(trial, count));
  TRY(uma_switch_counter_add(&count, 1, nullptr));
  const auto size = static_cast<uint64_t>(trial.size());
  uma_status status = UMA_OK;
  while ((status = uma_switch_counter_wait(&count, size, 0.2)) == UMA_ERROR_TIMEOUT)
    TRY(uma_team_check(trial.team));
  TRY(status);
  uint64_t value = 0;
  TRY(uma_switch_counter_read(&count, &value));
  expect(value == size, "a switch counter");
  return uma_barrier(trial.team);
}

constexpr Routine kRoutines[] = {
    {"barriers", barriers},
    {"allreduce", allreduce},
    {"ring", ring},
    {"rooted", rooted},
    {"gather_and_scatter", gather_and_scatter},
    {"alltoall", alltoall},
    {"alltoallv", alltoallv},
    {"split", split},
    {"create", create},
    {"symmetric", symmetric},
    {"contiguous", contiguous},
    {"cached", cached},
    {"managed", managed},
    {"imports", imports},
    {"multicast", multicast},
    {"multicast_by_steps", multicast_by_steps},
    {"counter", counter},
};

}  // namespace

uma_status Trial::clean_up() {
  while (!clean_ups.empty()) {
    const std::function<uma_status()> step = std::move(clean_ups.back());
    clean_ups.pop_back();
    TRY(step());
  }
  return UMA_OK;
}

std::span<const Routine> routines() { return kRoutines; }

}  // namespace uma::test
