// Each of these adds one command to `uma`, and lives in the file of that name.
#pragma once

#include <cstdint>
#include <optional>

#include "tools/args/command.h"

namespace uma::cli {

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

// The --dir option of the commands that work on a standing fabric.
inline void declare_dir(Command command, std::string& target) {
  command.text("--dir", "DIR", target, "The fabric's folder (UMA_DIR, or /tmp/uma-<uid>)");
}

// The --seed option of the commands that take a chaos scenario.
void declare_seed(Command command, std::optional<uint64_t>& seed);

}  // namespace uma::cli
