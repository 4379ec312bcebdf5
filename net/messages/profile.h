// The counters and timings of what the fabric did. docs/seeing.md describes the keys.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "net/control/fields.h"
#include "protocol/fabric/address.h"
#include "protocol/semantic/operation.h"

namespace uma::messages {

struct OperationCount {
  uint64_t count = 0;
  uint64_t bytes = 0;
  UMA_FIELDS(count, bytes)
};

struct Latency {
  std::vector<uint64_t> buckets;
  uint64_t nanoseconds = 0;
  UMA_FIELDS(buckets, nanoseconds)
};

struct ProgramCounters {
  uint64_t traps = 0;
  uint64_t trap_nanoseconds = 0;
  uint64_t cache_fills = 0;
  uint64_t cache_fill_bytes = 0;
  uint64_t failed_accesses = 0;
  UMA_FIELDS(traps, trap_nanoseconds, cache_fills, cache_fill_bytes, failed_accesses)
};

struct TrapSite {
  uint64_t reads = 0;
  uint64_t writes = 0;
  uint64_t nanoseconds = 0;
  UMA_FIELDS(reads, writes, nanoseconds)
};

struct JobTraps {
  uint64_t programs = 0;
  uint64_t traps = 0;
  uint64_t trap_nanoseconds = 0;
  uint64_t max_trap_nanoseconds = 0;
  std::map<std::string, TrapSite> sites;  // by "module+0xoffset"
  UMA_FIELDS(programs, traps, trap_nanoseconds, max_trap_nanoseconds, sites)
};

struct Traps {
  ProgramCounters programs;
  std::map<std::string, JobTraps> jobs;
  UMA_FIELDS(programs, jobs)
};

// To the manager, which asks the same of every node.
struct GetTraps {
  static constexpr auto kMethod = "profile.traps";
  using Result = Traps;

  double last_seconds = 0;  // jobs that started no program in this time are left out
  UMA_FIELDS(last_seconds)
};

struct ManagedCounters {
  uint64_t faults = 0;
  uint64_t resident_bytes = 0;
  uint64_t spilled_bytes = 0;
  uint64_t evicted_duplicates = 0;
  uint64_t evicted_to_host = 0;
  uint64_t evicted_to_pool = 0;
  uint64_t evicted_to_spill = 0;
  uint64_t migrations = 0;
  uint64_t migrated_bytes = 0;
  uint64_t invalidations = 0;
  uint64_t remote_accesses = 0;
  uint64_t pins = 0;
  uint64_t poisoned_blocks = 0;
  UMA_FIELDS(faults, resident_bytes, spilled_bytes, evicted_duplicates, evicted_to_host,
             evicted_to_pool, evicted_to_spill, migrations, migrated_bytes, invalidations,
             remote_accesses, pins, poisoned_blocks)
};

// Bytes, by the names of their source and their destination.
using Traffic = std::map<std::string, std::map<std::string, uint64_t>>;

struct LineTraffic {
  uint64_t bytes_read = 0;
  uint64_t bytes_written = 0;
  UMA_FIELDS(bytes_read, bytes_written)
};

// By kernel, and then by "FILE:LINE", which is empty without line information.
using KernelTraffic = std::map<std::string, std::map<std::string, LineTraffic>>;

// Of one node, or summed over many.
struct ProfileCounters {
  std::map<std::string, OperationCount> operations;
  std::map<std::string, Latency> latency;
  Traffic traffic;
  ProgramCounters programs;
  std::map<std::string, JobTraps> jobs;
  ManagedCounters managed;
  KernelTraffic kernels;
  UMA_FIELDS(operations, latency, traffic, programs, jobs, managed, kernels)
};

struct AllocationUse {
  std::string base;  // in hexadecimal
  uint64_t bytes = 0;
  PortId port;
  uint32_t flags = 0;
  std::string name;
  bool freed = false;
  uint64_t accesses = 0;
  uint64_t bytes_read = 0;
  uint64_t bytes_written = 0;
  UMA_FIELDS(base, bytes, port, flags, name, freed, accesses, bytes_read, bytes_written)
};

// To its home.
struct NameAllocation {
  static constexpr auto kMethod = "profile.name";
  using Result = control::Done;

  VirtualAddress base;
  GrantKey key{};
  std::string name;
  UMA_FIELDS(base, key, name)
};

// An entry for the manager's timeline.
struct FaultNote {
  static constexpr auto kMethod = "profile.fault";

  std::string kind;
  std::string sentence;
  uint64_t time_us = 0;  // 0: now
  uint64_t count = 1;
  std::optional<uint64_t> lasts_us;
  std::optional<unsigned> node;  // the manager fills this in
  UMA_FIELDS(kind, sentence, time_us, count, lasts_us, node)
};

// Its start in ns since 1970, its length in ns, the activity, the two ports and the bytes.
using Span = std::tuple<uint64_t, uint64_t, std::string, PortId, PortId, uint64_t>;

struct SpanCursor {
  Epoch epoch{};
  uint64_t next = 0;
  UMA_FIELDS(epoch, next)
};

struct Spans {
  SpanCursor cursor;
  uint64_t missed = 0;
  std::vector<Span> spans;
  UMA_FIELDS(cursor, missed, spans)
};

// To a node.
struct GetNodeSpans {
  static constexpr auto kMethod = "profile.node_spans";
  using Result = Spans;

  std::optional<SpanCursor> cursor;  // of its last answer; without one, it starts from now
  UMA_FIELDS(cursor)
};

// To the manager. Both lists are by node.
struct GetSpans {
  static constexpr auto kMethod = "profile.spans";
  using Result = std::vector<std::optional<Spans>>;

  std::vector<std::optional<SpanCursor>> cursors;
  UMA_FIELDS(cursors)
};

}  // namespace uma::messages
