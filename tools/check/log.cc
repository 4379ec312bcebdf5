#include "tools/check/log.h"

#include <cstring>
#include <fstream>

#include "base/failure.h"
#include "tools/check/analysis/analysis.h"
#include "tools/launch/files.h"

namespace uma::tools {
namespace {

template <Plain T>
bool read_record(std::istream& file, T& record) {
  return static_cast<bool>(file.read(reinterpret_cast<char*>(&record), sizeof record));
}

std::string explain_cut(int error) {
  if (error == 0) return {};
  if (error == EFBIG) return "the log reached its size limit; raise --check-limit";
  if (error == EUSERS) {
    return "uma_init was called more than " + std::to_string(check::kMaxProcesses) + " times";
  }
  return std::string("the log could not be written: ") + strerror(error) + "; set TMPDIR";
}

}  // namespace

void create_check_log(const Folder& folder, uint64_t max_bytes) {
  const check::LogHeader header{.limit = max_bytes};
  write_file(folder.file(check::kModulesName), "");
  write_file(folder.file(check::kLogName), {reinterpret_cast<const char*>(&header), sizeof header});
}

CheckedRun analyze_check_log(const Folder& folder) {
  std::ifstream events(folder.file(check::kLogName), std::ios::binary);
  check::LogHeader header;
  if (!read_record(events, header)) {
    throw Failure(UMA_ERROR_SYSTEM, "the job removed or damaged " + folder.file(check::kLogName));
  }
  CheckedRun run{.why_cut = explain_cut(static_cast<int>(header.cut))};
  check::Analysis analysis;
  uint64_t offset = sizeof header;
  for (check::Event event{}; read_record(events, event); ++run.events) {
    offset += sizeof event;
    if (offset > header.limit) {
      if (run.why_cut.empty()) run.why_cut = explain_cut(EFBIG);
      break;
    }
    if (event.kind == check::Kind::kStart) {
      run.processes[event.process] = {static_cast<int>(event.address), event.value};
    }
    analysis.take(event);
  }
  run.findings = analysis.finish();

  std::ifstream modules(folder.file(check::kModulesName), std::ios::binary);
  for (check::Module module{}; read_record(modules, module);) {
    module.path[sizeof module.path - 1] = '\0';
    const auto owner = run.processes.find(static_cast<uint32_t>(module.process));
    if (owner != run.processes.end()) owner->second.modules.push_back(module);
  }
  return run;
}

}  // namespace uma::tools
