// What `uma bench` asks its ranks to measure, and what it knows of the fabric.
#pragma once

#include <algorithm>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace uma::bench {

using Words = std::vector<std::string>;

// In the order of BenchCollective.
inline constexpr std::string_view kCollectiveNames[] = {"barrier",   "broadcast",      "reduce",
                                                        "allreduce", "reduce-scatter", "allgather",
                                                        "alltoall",  "alltoallv"};

// The benchmarks that need no other rank.
inline constexpr std::string_view kOneRankNames[] = {"latency", "rate", "bandwidth", "allocations",
                                                     "ports"};

// The rows of `cuda`, which need no other rank either.
inline constexpr std::string_view kCudaNames[] = {"cuda-copy",  "cuda-loop",   "cuda-saxpy",
                                                  "cuda-loads", "cuda-stream", "cuda-launch",
                                                  "cuda-rack",  "cuda-checked"};

inline Words split_list(const std::string& text) {
  Words words;
  std::istringstream stream(text);
  for (std::string word; std::getline(stream, word, ',');) words.push_back(word);
  return words;
}

struct Plan {
  std::string benchmarks;  // Each followed by a comma, as are the sizes.
  std::string sizes;       // In bytes; empty for each benchmark's own.
  unsigned rounds = 5;
  double sample_seconds = 0.1;
  bool peers = true;
  bool json = false;
  bool terminal = false;  // Whether standard error is one, which ranks under mpirun cannot tell.
  std::string csv_file;
  std::string svg_file;

  std::string medium = "unknown";
  unsigned planes = 0;
  bool one_host = false;
  std::string address = "127.0.0.1";  // Of this host, for the bare mesh.
  double line_rate = 0;               // Bytes a second; 0 if unknown.
  double paced_seconds = 0;           // The profile's round trip, dilated; 0 unless paced.
  double paced_rate = 0;

  bool wants(std::string_view name) const {
    return std::ranges::count(split_list(benchmarks), name) != 0;
  }
  // Whether the targets for one machine apply.
  bool on_local_tcp() const { return one_host && medium == "tcp" && paced_seconds == 0; }

  std::vector<size_t> sizes_or(std::vector<size_t> defaults) const {
    if (sizes.empty()) return defaults;
    defaults.clear();
    for (const std::string& size : split_list(sizes)) defaults.push_back(std::stoull(size));
    return defaults;
  }

  // One argument for each field. The "=" keeps mpirun from dropping or reading it.
  Words to_arguments() {
    Words words;
    each_field([&](const auto& field) {
      std::ostringstream word;
      word.precision(17);
      word << '=' << field;
      words.push_back(word.str());
    });
    return words;
  }

  // False if these are not from to_arguments().
  bool read_arguments(const Words& words) {
    if (words.size() != to_arguments().size()) return false;
    auto word = words.begin();
    each_field([&]<class Field>(Field& field) {
      const std::string text = word++->substr(1);
      if constexpr (std::is_same_v<Field, std::string>) {
        field = text;
      } else {
        std::istringstream(text) >> field;
      }
    });
    return true;
  }

 private:
  void each_field(const auto& visit) {
    [&](auto&... fields) {
      (visit(fields), ...);
    }(benchmarks, sizes, rounds, sample_seconds, peers, json, terminal, csv_file, svg_file, medium,
      planes, one_host, address, line_rate, paced_seconds, paced_rate);
  }
};

}  // namespace uma::bench
