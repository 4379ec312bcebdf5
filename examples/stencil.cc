// Runs one heat stencil in each memory mode, and prints what each costs. Every rank has a band of
// the grid, and reaches into its neighbour's band through plain pointers.
//
//   uma run --nodes 4 -n 4 -- stencil
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <uma/uma.hpp>
#include <vector>

// `uma run --check` traps every access, so its tests build this smaller.
#ifndef SHRINK
#define SHRINK 1
#endif

namespace {

constexpr size_t kColumns = 256 / SHRINK;
constexpr size_t kRows = std::max(32 / SHRINK, 4);  // in each band
constexpr unsigned kSteps = 4;

struct Row {
  double cells[kColumns];
};

void start(Row& row, size_t number) {
  for (size_t column = 0; column < kColumns; ++column)
    row.cells[column] = static_cast<double>((number * 31 + column * 17) % 101);
}

// The grid wraps round in both directions.
void relax(Row& next, const Row& above, const Row& row, const Row& below) {
  for (size_t column = 0; column < kColumns; ++column) {
    next.cells[column] =
        0.25 * (above.cells[column] + below.cells[column] +
                row.cells[(column + kColumns - 1) % kColumns] + row.cells[(column + 1) % kColumns]);
  }
}

std::vector<Row> solve_alone(size_t rows) {
  std::vector<Row> now(rows);
  std::vector<Row> next(rows);
  for (size_t row = 0; row < rows; ++row) start(now[row], row);
  for (unsigned step = 0; step < kSteps; ++step, now.swap(next)) {
    for (size_t row = 0; row < rows; ++row)
      relax(next[row], now[(row + rows - 1) % rows], now[row], now[(row + 1) % rows]);
  }
  return now;
}

// A rank's rows, then a copy of the row below them, for even and for odd steps.
struct Band {
  Row rows[2][kRows + 1];
};

// The same code in every mode. A rank pushes its first row up with stores, and pulls the row above
// it with loads.
void solve(const uma::Symmetric<Band>& bands) {
  Band& own = *bands.own();
  Band& above = *bands[(uma_rank() + uma_size() - 1) % uma_size()];
  for (unsigned step = 0; step < kSteps; ++step) {
    const Row* now = own.rows[step % 2];
    Row* next = own.rows[(step + 1) % 2];
    relax(next[0], above.rows[step % 2][kRows - 1], now[0], now[1]);
    for (size_t row = 1; row < kRows; ++row) relax(next[row], now[row - 1], now[row], now[row + 1]);
    volatile double* ghost = above.rows[(step + 1) % 2][kRows].cells;
    for (size_t column = 0; column < kColumns; ++column) ghost[column] = next[0].cells[column];
    uma::check(uma_barrier(UMA_WORLD));
  }
}

struct Traffic {
  uint64_t packets;
  uint64_t bytes;
};

// What all nodes have sent. The ranks on a node share its counters, so only the first reports them.
Traffic traffic() {
  uma_device_info device{.size = sizeof device};
  uma::check(uma_device_query(uma_device(), &device));
  std::vector<int> nodes(uma_size());
  uma::check(uma_allgather(UMA_WORLD, nodes.data(), &device.node, sizeof device.node));
  uma_counters counters{.size = sizeof counters};
  if (std::ranges::find(nodes, device.node) - nodes.begin() == uma_rank())
    uma::check(uma_counters_query(&counters));
  Traffic all{counters.packets_sent, counters.bytes_sent};
  uma::check(uma_allreduce(UMA_WORLD, &all, &all, 2, UMA_U64, UMA_SUM));
  return all;
}

// Returns the number of rows that differ from those of one process.
uint64_t run(const char* name, unsigned mode, const std::vector<Row>& expected) {
  const uma::Symmetric<Band> bands(1, mode);
  const size_t first = uma_rank() * kRows;
  for (size_t row = 0; row <= kRows; ++row)
    start(bands.own()->rows[0][row], (first + row) % expected.size());

  const Traffic before = traffic();
  uma::check(uma_barrier(UMA_WORLD));
  const auto started = std::chrono::steady_clock::now();
  solve(bands);
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - started;
  const Traffic after = traffic();

  uint64_t wrong = 0;
  for (size_t row = 0; row < kRows; ++row) {
    wrong +=
        !std::ranges::equal(bands.own()->rows[kSteps % 2][row].cells, expected[first + row].cells);
  }
  uma::check(uma_allreduce(UMA_WORLD, &wrong, &wrong, 1, UMA_U64, UMA_SUM));
  if (uma_rank() == 0) {
    std::printf("%-8s %10.1f %10lu %12lu %10lu\n", name, time.count(),
                after.packets - before.packets, after.bytes - before.bytes, wrong);
  }
  return wrong;
}

}  // namespace

int main() try {
  const uma::Context context;
  const std::vector<Row> expected = solve_alone(uma_size() * kRows);
  if (uma_rank() == 0)
    std::printf("%-8s %10s %10s %12s %10s\n", "mode", "ms", "packets", "bytes", "wrong rows");
  uint64_t wrong = run("direct", UMA_DIRECT, expected);
  wrong += run("posted", UMA_POSTED, expected);
  wrong += run("cached", UMA_CACHED, expected);
  wrong += run("managed", UMA_MANAGED, expected);
  return wrong != 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
