// A fabric's status, read once into the types that every view of it uses.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "protocol/fabric/address.h"
#include "tools/symbols/symbolizer.h"

namespace uma::tools {

// Every string in it is as the fabric or a file gave it, and may be anything.
struct Snapshot {
  struct Port {
    PortId id;
    uint64_t operations = 0;
    uint64_t sent = 0;
    uint64_t received = 0;
    uint64_t used_bytes = 0;
    uint64_t capacity_bytes = 0;
  };
  struct Link {
    unsigned plane = 0;
    bool up = false;
    uint64_t packets_sent = 0;
    uint64_t packets_received = 0;
    uint64_t sent = 0;
    uint64_t received = 0;
    uint64_t retransmits = 0;
    uint64_t crc_errors = 0;
  };
  struct Node {
    NodeId id = 0;
    std::string state;
    std::string host;
    unsigned rack = 0;
    unsigned clique = 0;
    unsigned gpus = 0;
    unsigned first_gpu = 0;  // in every program's list of devices
    uint64_t programs = 0;
    uint64_t traps = 0;
    std::vector<Port> ports;  // every GPU, and then the other devices that have had traffic
    std::vector<Link> links;

    bool is_vacant() const { return gpus == 0 && state == "absent"; }
  };
  struct Switch {
    unsigned number = 0;
    unsigned rack = 0;
    std::string state;
    uint64_t packets = 0;
    uint64_t bytes = 0;
    uint64_t collective_bytes = 0;
    uint64_t queued_bytes = 0;
  };
  struct Operation {
    uint64_t count = 0;
    uint64_t bytes = 0;
    uint64_t nanoseconds = 0;
    std::vector<uint64_t> latency;  // see protocol/profile/latency.h

    uint64_t timed() const;
    // In seconds; 0 if none was timed.
    double quantile(double share) const;
  };
  // Those with one name count as one.
  struct Allocation {
    std::string name;
    std::string base;
    PortId port;
    unsigned flags = 0;
    uint64_t pieces = 0;
    uint64_t bytes = 0;
    uint64_t accesses = 0;
    uint64_t read = 0;
    uint64_t written = 0;
  };
  // An instruction, or once hot_lines() has merged them, a source line.
  struct Site {
    std::string job;
    std::string place;  // "module+0xoffset"
    SourceLine source;
    uint64_t reads = 0;
    uint64_t writes = 0;
    uint64_t nanoseconds = 0;
  };
  // What one source line of a kernel has moved through the fabric.
  struct KernelLine {
    std::string kernel;
    std::string place;  // "FILE:LINE", or empty
    uint64_t read = 0;
    uint64_t written = 0;

    // Without the file's folder.
    std::string short_place() const { return place.substr(place.rfind('/') + 1); }
  };
  struct Fault {
    std::string kind;
    std::string sentence;
    uint64_t time_us = 0;
    uint64_t lasts_us = 0;
    uint64_t count = 1;
    int node = -1;
  };
  struct Flow {
    // A group of GPUs, or one of these.
    static constexpr int kOtherMemory = -1;
    static constexpr int kSwitches = -2;

    int from;
    int to;
    uint64_t bytes;
  };

  // Throws a JSON exception or a Failure if it is not a status. What it lacks is taken as 0.
  explicit Snapshot(const nlohmann::json& status);

  // "GPU 12", "host memory 3", "switches".
  std::string name_of(PortId port) const;
  // "GPU 12" or "GPUs 8-15".
  std::string name_of_group(int group) const;
  unsigned groups() const { return (gpus + gpus_per_group - 1) / gpus_per_group; }
  uint64_t data_bytes() const;
  Operation operation(const std::string& key) const;

  std::string name;
  std::string medium;
  uint64_t time_us = 0;
  unsigned gpus = 0;
  unsigned gpus_per_group = 1;
  std::vector<Node> nodes;  // by ID, vacant pool bays included
  std::vector<Switch> switches;
  std::vector<std::pair<unsigned, unsigned>> trunks;  // racks
  std::map<std::string, Operation> operations;
  std::vector<Flow> traffic;
  std::vector<Allocation> allocations;  // the busiest first
  std::vector<Site> sites;
  std::vector<KernelLine> kernel_lines;  // the busiest first
  std::vector<Fault> faults;             // in order of time
  std::map<std::string, uint64_t> managed;
  uint64_t traps = 0;
  uint64_t trap_nanoseconds = 0;
  uint64_t cache_fills = 0;
  uint64_t cache_fill_bytes = 0;
  uint64_t failed_accesses = 0;
};

// The sites of a status's or a survey's "jobs".
std::vector<Snapshot::Site> sites_of(const nlohmann::json& jobs);

// Takes an earlier status's counts out of a later one's.
void subtract(nlohmann::json& status, const nlohmann::json& earlier);

}  // namespace uma::tools
