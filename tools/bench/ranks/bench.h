// What the benchmarks share: the job, memory, and sampling in turns.
#pragma once

#include <uma/uma.h>

#include <functional>
#include <map>
#include <span>
#include <stdexcept>

#include "base/bytes.h"
#include "tools/bench/ranks/report.h"

namespace uma::bench {

struct Bench {
  const Plan& plan;
  Report& report;
  int rank;
  int ranks;
  std::vector<int> node_of;        // By rank.
  std::vector<int> leaders;        // The lowest rank on each node that has any.
  size_t hbm_for_rank = SIZE_MAX;  // The least that any rank can count on.
};

// Rank 0 alone calls these.
void measure_cuda(Bench& bench);
void measure_allocations(Bench& bench);
void measure_ports(Bench& bench);
void measure_latency(Bench& bench);
void measure_rate(Bench& bench);
void measure_bandwidth(Bench& bench);
// All ranks call these.
void measure_contention(Bench& bench);
void measure_pairs(Bench& bench);
void measure_nccl(Bench& bench);
void measure_torch(Bench& bench);
// Returns the number of wrong elements.
uint64_t measure_collectives(Bench& bench);

// Each throws a Failure.
void require(uma_status status);
void expect_right(bool right, const std::string& what);

uma_device_info describe_device(int device);

// The same result on every rank.
double largest_of_ranks(double value);

// Touched memory on a device, or ordinary memory for kOrdinary.
class Memory {
 public:
  static constexpr int kOrdinary = -1;

  Memory(int device, size_t bytes);
  ~Memory();
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  template <class T = uint64_t>
  T* data() const {
    return static_cast<T*>(data_);
  }

 private:
  int device_;
  void* data_ = nullptr;
};

// A floor or a peer cannot be measured here; what() says why.
struct Unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Runs `work`, and reports `what` as skipped if that throws Unavailable.
void unless_unavailable(Bench& bench, const std::string& what, const std::function<void()>& work);

struct Entry {
  std::string name;
  std::function<double()> sample;  // Seconds for one operation.
};

// By name. One that is not there is kMissing.
class Medians {
 public:
  void set(const std::string& name, double seconds) { seconds_[name] = seconds; }
  double operator[](const std::string& name) const {
    return seconds_.contains(name) ? seconds_.at(name) : kMissing;
  }

 private:
  std::map<std::string, double> seconds_;
};

// Samples the entries in turns, so that a machine's drift falls on all alike. One that throws
// Unavailable is reported as skipped.
Medians alternate(Bench& bench, const std::string& what, const std::vector<Entry>& entries);

// The lines of its standard output and error.
Words output_of(const Words& command);
// The figure that a program prints after "result", or it throws Unavailable.
double run_helper(const Words& command);
// These give seconds for one operation, or throw Unavailable.
double run_floor(const Plan& plan, const Words& arguments);
double run_shmem(const Plan& plan);
// The floor of this shape, "chain" or "star", once with processes that poll and once asleep.
std::vector<Entry> wire_floors(const Bench& bench, const std::string& shape);
// The faster of those two.
double best_floor(const Medians& medians);

// A file beside this program.
std::string helper_path(const std::string& name);

}  // namespace uma::bench
