// Each of these adds one command to `uma`, and lives in the file of that name.
#pragma once

#include <cstdint>
#include <optional>

#include "tools/args/command.h"

namespace uma::tools {

void declare_run(Command uma);
void declare_up(Command uma);
void declare_down(Command uma);
void declare_wrap(Command uma);
void declare_status(Command uma);
void declare_pool(Command uma);
void declare_chaos(Command uma);
void declare_doctor(Command uma);
void declare_bench(Command uma);
void declare_top(Command uma);
void declare_watch(Command uma);
void declare_report(Command uma);
void declare_probe(Command uma);
void declare_key(Command uma);
void declare_topology(Command uma);
void declare_cuda_home(Command uma);

// The --seed option of the commands that take a chaos scenario.
void declare_seed(Command command, std::optional<uint64_t>& seed);

}  // namespace uma::tools
