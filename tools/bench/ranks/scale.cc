// The benchmarks of growth: many allocations in one process, and many ports on one switch.
#include <fmt/core.h>

#include "tools/bench/ranks/unicast.h"
#include "tools/bench/timing.h"

namespace uma::bench {
namespace {

// Seconds for each: to allocate it, and to free it once all are there and have been checked.
double allocate_many(size_t count) {
  const int device = uma_device();
  constexpr size_t kBytes = 64;
  std::vector<void*> pointers(count);
  const double allocating = seconds_each(0, [&] {
    for (void*& pointer : pointers) require(uma_alloc(device, kBytes, UMA_DIRECT, &pointer));
  });
  // A sample of them, since each that is touched takes a page.
  constexpr size_t kStride = 100;
  for (size_t i = 0; i < count; i += kStride) require(uma_put(pointers[i], &i, sizeof i));
  require(uma_quiet());
  for (size_t i = 0, seen = 0; i < count; i += kStride) {
    copy_explicitly(&seen, pointers[i], sizeof seen);
    expect_right(seen == i, "many allocations");
  }
  const double freeing = seconds_each(0, [&] {
    for (void* pointer : pointers) require(uma_free(pointer));
  });
  return (allocating + freeing) / static_cast<double>(count);
}

}  // namespace

void measure_allocations(Bench& bench) {
  constexpr size_t kFew = 10'000;
  constexpr size_t kMany = 100'000;
  if (bench.hbm_for_rank < kMany * kPageBytes) {
    throw Unavailable("it needs " + size_name(kMany * kPageBytes) + " of HBM for a rank");
  }
  bench.report.begin_table("allocations", "to allocate 64 bytes and free them later",
                           {{"what", -22}, {"time_us"}});
  const auto entry = [](size_t count) {
    return Entry{fmt::format("one of {}", count), [=] { return allocate_many(count); }};
  };
  const std::vector<Entry> entries = {entry(kFew), entry(kMany)};
  const Medians seconds = alternate(bench, "allocations", entries);
  add_rows(bench, entries, seconds, [](double each) { return std::vector<Cell>{each * 1e6}; });
  bench.report.at_most(Level::kTarget,
                       fmt::format("time for {} / {}", entries[1].name, entries[0].name),
                       seconds[entries[1].name] / seconds[entries[0].name], kLinearTolerance);
}

void measure_ports(Bench& bench) {
  struct Shape {
    uint64_t switches;
    uint64_t ports;
    double seconds = 0;
    double bytes = 0;
  };
  // The third has as many links in memory as the last, and so misses the caches as often.
  std::array<Shape, 4> shapes = {{{1, 8}, {1, 128}, {128, 8}, {1, 1024}}};
  bench.report.begin_table("ports", "a switch's logic, with no I/O, under random traffic",
                           {{"switches"}, {"ports"}, {"packet_ns", 10, 0}, {"port_KiB", 10, 1}});
  const auto run = [&](const char* figure, const Shape& shape) {
    return run_helper({helper_path("bench-switch"), figure, std::to_string(shape.switches),
                       std::to_string(shape.ports), std::to_string(bench.plan.sample_seconds)});
  };
  std::vector<Entry> entries;
  entries.reserve(shapes.size());
  for (const Shape& shape : shapes) {
    entries.push_back({fmt::format("{} x {} ports", shape.switches, shape.ports),
                       [&] { return run("time", shape); }});
  }
  const Medians seconds = alternate(bench, "ports", entries);
  for (size_t i = 0; i < shapes.size(); ++i) {
    Shape& shape = shapes[i];
    shape.seconds = seconds[entries[i].name];
    shape.bytes = run("memory", shape);
    bench.report.add_row({shape.switches, shape.ports, shape.seconds * 1e9, shape.bytes / kKiB});
  }
  const auto& [small, middle, many_small, large] = shapes;
  const auto judge = [&](Level level, const char* what, double ratio) {
    bench.report.at_most(level, fmt::format("a switch of 1,024 ports: {}", what), ratio,
                         kLinearTolerance);
  };
  judge(Level::kGoal, "time for a packet / one of 8", large.seconds / small.seconds);
  judge(Level::kTarget, "time for a packet / 128 of 8", large.seconds / many_small.seconds);
  // With 8 ports, no table is full yet.
  judge(Level::kTarget, "memory for a port / one of 128", large.bytes / middle.bytes);
}

}  // namespace uma::bench
