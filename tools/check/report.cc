#include "tools/check/report.h"

#include <fmt/core.h>
#include <uma/memory.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "tools/launch/files.h"
#include "tools/symbols/symbolizer.h"

namespace uma::tools {
namespace {

using check::Finding;
using check::Step;
using Object = nlohmann::ordered_json;

constexpr size_t kMaxShown = 32;

struct Wording {
  const char* key;
  const char* title;
  const char* advice;
};

// By Finding::Kind.
constexpr Wording kWordings[] = {
    {"missing_fence", "a flag overtook its data (missing fence)",
     "a posted write may land after later ones: send the flag with uma_store_release or "
     "uma_put_signal, or call uma_quiet before it (uma_fence, if both go to one GPU)"},
    {"missing_release", "stale cached read (missing release)",
     "the write may still be in its writer's cache: call uma_fence_release after it, or send the "
     "flag with uma_store_release"},
    {"missing_acquire", "stale cached read (missing acquire)",
     "the reader may have an older copy: call uma_fence_acquire before the read, or read the flag "
     "with uma_wait or uma_load_acquire"},
    {"write_race", "write race: two ranks write the same bytes with nothing ordering them",
     "order them with a barrier, a flag or a lock, or use atomics"},
    {"use_after_free", "use after free",
     "free memory only after a barrier, or let each user hold an import"},
    {"out_of_bounds", "out of bounds: an access past the requested size", nullptr},
    {"plain_multicast", "a plain load or store on a multicast pointer",
     "PTX leaves this undefined: use uma_multimem_store or uma_multimem_load_reduce"},
    {"forgotten_import", "leak: memory is kept alive at exit by a forgotten import",
     "call uma_free on each pointer that uma_import gave"},
};

// By Step::Role.
constexpr const char* kRoles[] = {"write",    "read",   "access", "flag",
                                  "allocate", "import", "free",   "exit"};
constexpr const char* kModes[] = {"direct", "posted", "cached", "managed"};

const char* mode_of(const check::Allocation& allocation) {
  const size_t mode = allocation.flags & UMA_MODE_MASK;
  return mode < std::size(kModes) ? kModes[mode] : "unknown";
}

std::string hex(uint64_t address) { return fmt::format("{:#x}", address); }

std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return text;
}

struct Location {
  SourceLine source;
  std::string module;
  uint64_t offset = 0;

  std::string text() const {
    return module.empty() ? "" : printable(describe(source, module, offset));
  }
};

// A wrapper that was not inlined, in the system's headers or UMA's.
bool is_in_header(const Location& location) {
  return location.source.file.starts_with("/usr/include/") ||
         location.source.file.ends_with("/uma/uma.hpp");
}

class Writer {
 public:
  explicit Writer(const CheckedRun& run) : run_(run) {}

  CheckReport write() {
    CheckReport report;
    Object findings = Object::array();
    const std::vector<Group> groups = merge();
    for (const Group& group : groups) {
      report.errors += !group.first->is_warning();
      findings.push_back(to_json(group));
      if (findings.size() <= kMaxShown) report.text += to_text(group);
    }
    if (groups.size() > kMaxShown) {
      report.text += fmt::format("uma: and {} more; --json lists all\n", groups.size() - kMaxShown);
    }
    report.text += summary(report.errors, groups.size() - report.errors);
    const Object whole = {{"errors", report.errors},
                          {"warnings", groups.size() - report.errors},
                          {"processes", run_.processes.size()},
                          {"events", run_.events},
                          {"complete", run_.why_cut.empty()},
                          {"findings", std::move(findings)}};
    report.json = whole.dump(2, ' ', false, Object::error_handler_t::replace) + "\n";
    return report;
  }

 private:
  struct Group {
    const Finding* first;
    uint64_t count = 0;
    std::set<int> ranks;
  };

  std::vector<Group> merge() {
    std::vector<Group> groups;
    std::map<std::tuple<Finding::Kind, std::string, std::string>, size_t> index;
    for (const Finding& finding : run_.findings) {
      std::string first = locate(finding.steps.front()).text();
      std::string last = locate(finding.steps.back()).text();
      if (finding.kind == Finding::kWriteRace && last < first) std::swap(first, last);
      const auto [entry, is_new] = index.try_emplace({finding.kind, first, last}, groups.size());
      if (is_new) groups.push_back({&finding});
      Group& group = groups[entry->second];
      group.count += finding.count;
      for (const Step& step : finding.steps) group.ranks.insert(process_of(step).rank);
    }
    std::ranges::stable_partition(groups, [](const Group& g) { return !g.first->is_warning(); });
    return groups;
  }

  const CheckedRun::Process& process_of(const Step& step) const {
    static const CheckedRun::Process kUnknown;
    const auto found = run_.processes.find(step.process);
    return found != run_.processes.end() ? found->second : kUnknown;
  }

  Location locate(const Step& step) {
    Location innermost;
    for (const uint64_t address : step.stack) {
      for (const check::Module& module : process_of(step).modules) {
        if (address < module.start || address >= module.end || module.path[0] == '\0') continue;
        const uint64_t offset = address - module.start + module.file_offset;
        Location location{symbolizer_.find(module.path, offset), module.path, offset};
        if (!is_in_header(location)) return location;
        if (innermost.module.empty()) innermost = std::move(location);
      }
    }
    return innermost;
  }

  std::string line(const Step& step, const std::string& deed) {
    const std::string where = locate(step).text();
    return fmt::format("uma:   rank {} {}{}{}\n", process_of(step).rank, deed,
                       where.empty() ? "" : " in ", where);
  }

  static std::string deed_of(const Step& step) {
    const std::string bytes = counted(step.bytes, "byte");
    switch (step.role) {
      case Step::kWrite:
        return "writes " + bytes;
      case Step::kRead:
        return "reads " + bytes;
      case Step::kAccess:
        return "accesses it";
      case Step::kFlag:
        return "then writes the flag at " + hex(step.address);
      case Step::kAllocate:
        return "allocated it";
      case Step::kImport:
        return "holds the import that it made";
      case Step::kFree:
        return "frees it";
      case Step::kExit:
        break;
    }
    return "exits or finalizes with its reference";
  }

  std::string to_text(const Group& group) {
    const Finding& finding = *group.first;
    const Wording& wording = kWordings[finding.kind];
    std::string text =
        fmt::format("uma: {}: {}\numa:   at {}", finding.is_warning() ? "warning" : "error",
                    wording.title, hex(finding.address));
    if (const auto& allocation = finding.allocation) {
      text += fmt::format(", offset {} of the allocation at {}: {} of {} memory", finding.offset,
                          hex(allocation->made.address), counted(allocation->made.bytes, "byte"),
                          mode_of(*allocation));
      if (allocation->device >= 0) text += fmt::format(" on device {}", allocation->device);
    }
    text += "\n";
    if (finding.allocation) {
      text += line(finding.allocation->made, deed_of(finding.allocation->made));
    }
    for (const Step& step : finding.steps) text += line(step, deed_of(step));
    if (group.count > 1) {
      std::string ranks;
      for (const int rank : group.ranks)
        ranks += (ranks.empty() ? "" : ", ") + std::to_string(rank);
      text += fmt::format("uma:   seen {} times, with rank{} {}\n", group.count,
                          group.ranks.size() > 1 ? "s" : "", ranks);
    }
    if (wording.advice != nullptr) text += fmt::format("uma:   {}\n", wording.advice);
    return text;
  }

  Object to_json(const Step& step) {
    const Location location = locate(step);
    Object object = {{"action", kRoles[step.role]},
                     {"rank", process_of(step).rank},
                     {"pid", process_of(step).pid}};
    if (step.address != 0) object["address"] = hex(step.address);
    if (step.bytes != 0) object["bytes"] = step.bytes;
    if (!location.source.function.empty()) object["function"] = location.source.function;
    if (!location.source.file.empty()) {
      object["file"] = location.source.file;
      object["line"] = location.source.line;
    }
    if (!location.module.empty()) {
      object["module"] = location.module;
      object["offset"] = hex(location.offset);
    }
    return object;
  }

  Object to_json(const Group& group) {
    const Finding& finding = *group.first;
    Object object = {{"kind", kWordings[finding.kind].key},
                     {"severity", finding.is_warning() ? "warning" : "error"},
                     {"message", kWordings[finding.kind].title},
                     {"address", hex(finding.address)},
                     {"count", group.count},
                     {"ranks", group.ranks},
                     {"steps", Object::array()}};
    for (const Step& step : finding.steps) object["steps"].push_back(to_json(step));
    if (const auto& allocation = finding.allocation) {
      object["allocation"] = {{"base", hex(allocation->made.address)},
                              {"bytes", allocation->made.bytes},
                              {"offset", finding.offset},
                              {"mode", mode_of(*allocation)},
                              {"device", allocation->device},
                              {"made", to_json(allocation->made)}};
    }
    return object;
  }

  std::string summary(size_t errors, size_t warnings) const {
    if (run_.processes.empty()) return "uma: check: no process called uma_init\n";
    std::string text;
    if (!run_.why_cut.empty()) {
      text = fmt::format("uma: only the start of the run was checked: {}\n", run_.why_cut);
    }
    const std::string outcome =
        errors + warnings == 0 ? "no findings"
                               : counted(errors, "error") + ", " + counted(warnings, "warning");
    return text + fmt::format("uma: check: {} in {}\n", outcome, counted(run_.events, "event"));
  }

  const CheckedRun& run_;
  Symbolizer symbolizer_;
};

}  // namespace

CheckReport write_check_report(const CheckedRun& run) { return Writer(run).write(); }

}  // namespace uma::tools
