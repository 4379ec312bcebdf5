// Puts ranks, source lines and names to the numbers in the analysis's findings.
#pragma once

#include <set>

#include "tools/check/log.h"
#include "tools/symbols/symbolizer.h"

namespace uma::tools {

// A place in a program's code. A kernel's has no module. Its texts may hold any byte.
struct Location {
  SourceLine source;
  std::string module;
  uint64_t offset = 0;

  bool is_known() const { return !module.empty() || !source.file.empty(); }
  // The same for all instructions of a line, and empty if it is not known.
  std::string key() const;
  // These two are fit to print: "sum (/src/a.c:12)" and "a.c:12".
  std::string text() const;
  std::string brief() const;
};

// What a step was programmed with, as far as its stack and its process's libraries tell.
enum class Interface : uint8_t { kUma, kOpenShmem, kMpi, kCuda, kNvshmem };

struct LocatedStep : check::Step {
  int rank = -1;
  uint64_t pid = 0;
  Interface interface = Interface::kUma;
  std::vector<Location> frames;  // innermost first
  Location location;             // the innermost of the user's, if there is one
  Location caller;               // the next line of the user's
  std::string kernel;            // of a warp

  bool is_warp() const { return actor == check::Actor::kWarp; }
};

// It stands for all findings of its kind at its lines.
struct LocatedFinding {
  const check::Finding* found;  // the first of them
  std::vector<LocatedStep> steps;
  std::optional<LocatedStep> made;  // the allocation
  std::string buffer_name;
  uint64_t count = 0;
  std::set<int> ranks;
  std::vector<LocatedFinding> consequences;

  check::Finding::Kind kind() const { return found->kind; }
  bool is_warning() const { return found->is_warning(); }
  const LocatedStep& first() const { return steps.front(); }
  const LocatedStep& last() const { return steps.back(); }
  // Null if it has no such step.
  const LocatedStep* step(check::Step::Role role) const;
};

// "ns::sum" of "void ns::sum<4>(float*)".
std::string bare_name(std::string_view function);

// The run must outlive it, and its results.
class Locator {
 public:
  explicit Locator(const CheckedRun& run) : run_(run) {}

  LocatedStep locate(const check::Step& step);
  LocatedFinding locate(const check::Finding& finding);

 private:
  const CheckedRun::Process& process(uint32_t number) const;
  Location in_host_code(const CheckedRun::Process& process, uint64_t address);

  const CheckedRun& run_;
  Symbolizer symbolizer_;
  std::map<std::pair<std::string, uint64_t>, SourceLine> known_lines_;
};

}  // namespace uma::tools
