// The ways to make a collective call: UMA's, Open MPI's, and a bare TCP mesh's.
#pragma once

#include <memory>

#include "tools/bench/peers/call.h"
#include "tools/bench/ranks/bench.h"

namespace uma::bench {

// All ranks make all of these calls together, and all throw Unavailable or none does.

void run_on_fabric(const BenchCall& call);

// Loads the plug-in and starts MPI.
const BenchMpi& start_mpi(const Bench& bench);

// Connects every rank to every other, and returns their all-to-all.
std::function<void(const BenchCall&)> connect_mesh(const Bench& bench);

}  // namespace uma::bench
