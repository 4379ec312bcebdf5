#include "compat/mpi/layer/summary.h"

#include <array>
#include <cinttypes>
#include <cstdio>
#include <numeric>

#include "compat/mpi/layer/communicator.h"

namespace uma::mpi {
namespace {

constexpr std::array kRows{"MPI_Barrier",        "MPI_Bcast",
                           "MPI_Reduce",         "MPI_Allreduce",
                           "MPI_Reduce_scatter", "MPI_Reduce_scatter_block",
                           "MPI_Allgather",      "MPI_Alltoall",
                           "MPI_Alltoallv",      "MPI_Win_allocate_shared",
                           "other collectives"};
constexpr std::array kPaths{"fabric",       "one rank",           "no data",    "operation",
                            "datatype",     "inter-communicator", "team limit", "no route",
                            "bad argument", "not offloaded"};
static_assert(kRows.size() == static_cast<size_t>(Row::kCount));
static_assert(kPaths.size() == static_cast<size_t>(Path::kCount));

// A counter for each row and path, and then these.
constexpr size_t kStagedBuffers = kRows.size() * kPaths.size();
constexpr size_t kStagedBytes = kStagedBuffers + 1;
using Totals = std::array<uint64_t, kStagedBytes + 1>;

constinit std::array<std::atomic<uint64_t>, std::tuple_size_v<Totals>> counters{};

std::string line_of(const char* name, std::span<const uint64_t> by_path) {
  const uint64_t by_library = std::accumulate(by_path.begin() + 1, by_path.end(), uint64_t{0});
  if (by_path[0] + by_library == 0) return "";
  char figures[96];
  std::snprintf(figures, sizeof figures, "uma: %-24s %10" PRIu64 " %10" PRIu64, name, by_path[0],
                by_library);
  std::string line = figures;
  const char* separator = "  ";
  for (size_t path = 1; path < kPaths.size(); ++path) {
    if (by_path[path] == 0) continue;
    line.append(separator).append(kPaths[path]).append(" ").append(std::to_string(by_path[path]));
    separator = ", ";
  }
  return line + "\n";
}

void print_summary(const Totals& totals, int ranks) {
  std::string lines;
  for (size_t row = 0; row < kRows.size(); ++row) {
    lines += line_of(kRows[row], std::span(totals).subspan(row * kPaths.size(), kPaths.size()));
  }
  std::fprintf(stderr,
               "uma: MPI calls, summed over %d rank%s\n"
               "uma: %-24s %10s %10s  %s\n%s"
               "uma: fabric buffers staged for the library: %" PRIu64 " (%" PRIu64 " bytes)\n",
               ranks, ranks == 1 ? "" : "s", "CALL", "FABRIC", "LIBRARY", "WHY THE LIBRARY",
               lines.c_str(), totals[kStagedBuffers], totals[kStagedBytes]);
}

}  // namespace

void count_call(Row row, Path path) {
  counters[static_cast<size_t>(row) * kPaths.size() + static_cast<size_t>(path)].fetch_add(
      1, std::memory_order_relaxed);
}

void count_staged_buffer(size_t bytes) {
  counters[kStagedBuffers].fetch_add(1, std::memory_order_relaxed);
  counters[kStagedBytes].fetch_add(bytes, std::memory_order_relaxed);
}

void finish_summary(bool print) {
  Totals totals{};
  std::ranges::copy(counters, totals.begin());
  const int code = PMPI_Allreduce(MPI_IN_PLACE, totals.data(), totals.size(), MPI_UINT64_T, MPI_SUM,
                                  MPI_COMM_WORLD);
  const Communicator world(MPI_COMM_WORLD);
  if (print && code == MPI_SUCCESS && world.rank == 0) print_summary(totals, world.size);
}

}  // namespace uma::mpi
