#include "tools/check/locator.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "tools/text/text.h"

namespace uma::tools {
namespace {

// A job wrote it, so it may lack its end.
template <size_t kSize>
std::string text_of(const char (&field)[kSize]) {
  return {field, strnlen(field, kSize)};
}

std::string file_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool is_mpi_layer(const std::string& module) { return module.find("/uma/mpi-") != module.npos; }

bool is_users(const Location& location) {
  return !is_library_header(location.source.file) && !is_mpi_layer(location.module);
}

Location in_kernel(const CheckedRun::Process& process, uint64_t number) {
  const auto found = process.labels.find(number);
  if (found == process.labels.end()) return {};
  const check::Label& label = found->second;
  return {{demangled(text_of(label.name).c_str()),
           std::filesystem::path(text_of(label.file)).lexically_normal(),
           static_cast<int>(label.line)}};
}

// A process lists the modules that were on its stack at some event.
Interface interface_of(const CheckedRun::Process& process, bool is_warp) {
  const auto uses = [&](std::string_view library) {
    return std::ranges::any_of(process.modules, [&](const check::Module& module) {
      return file_name(text_of(module.path)).starts_with(library);
    });
  };
  if (uses("libuma_nvshmem.")) return Interface::kNvshmem;
  if (is_warp || uses("libuma_cuda.")) return Interface::kCuda;
  if (uses("libuma_shmem.")) return Interface::kOpenShmem;
  const auto is_mpi = [](const check::Module& module) {
    return is_mpi_layer(text_of(module.path));
  };
  return std::ranges::any_of(process.modules, is_mpi) ? Interface::kMpi : Interface::kUma;
}

}  // namespace

std::string Location::key() const {
  if (!source.file.empty()) return fmt::format("{}:{}", source.file, source.line);
  return module.empty() ? "" : fmt::format("{}+{:#x}", module, offset);
}

std::string Location::text() const {
  // A template's arguments can fill a screen, and would push the line out of sight.
  constexpr size_t kMaxFunctionColumns = 120;
  const std::string function = printable(
      source.function.size() > kMaxFunctionColumns ? bare_name(source.function) : source.function);
  const std::string place = printable(key(), PATH_MAX);
  if (function.empty() || place.empty()) return function + place;
  return fmt::format("{} ({})", function, place);
}

std::string Location::brief() const { return printable(file_name(key())); }

const LocatedStep* LocatedFinding::step(check::Step::Role role) const {
  const auto found_step = std::ranges::find(steps, role, &LocatedStep::role);
  return found_step != steps.end() ? &*found_step : nullptr;
}

std::string bare_name(std::string_view function) {
  std::string name;
  int depth = 0;
  for (const char c : function) {
    if (c == '<' || c == '(') ++depth;
    if (depth == 0) name += c;
    if ((c == '>' || c == ')') && depth > 0) --depth;
  }
  if (name.ends_with(" const")) name.resize(name.rfind(' '));
  name.erase(0, name.rfind(' ') + 1);
  return name.starts_with("::") ? name.substr(2) : name;
}

const CheckedRun::Process& Locator::process(uint32_t number) const {
  static const CheckedRun::Process kUnknown;
  const auto found = run_.processes.find(number);
  return found != run_.processes.end() ? found->second : kUnknown;
}

Location Locator::in_host_code(const CheckedRun::Process& process, uint64_t address) {
  for (const check::Module& module : process.modules) {
    if (address < module.start || address >= module.end || module.path[0] == '\0') continue;
    const std::string path = text_of(module.path);
    const uint64_t offset = address - module.start + module.file_offset;
    const auto [line, is_new] = known_lines_.try_emplace({path, offset});
    if (is_new) line->second = symbolizer_.find(path, offset);
    return {line->second, path, offset};
  }
  return {};
}

LocatedStep Locator::locate(const check::Step& step) {
  const CheckedRun::Process& owner = process(step.process);
  LocatedStep located{step, owner.rank, owner.pid};
  for (const uint64_t entry : step.stack) {
    if (entry == 0) continue;
    Location frame = located.is_warp() ? in_kernel(owner, entry) : in_host_code(owner, entry);
    if (located.is_warp()) located.kernel = bare_name(frame.source.function);
    if (frame.is_known() || !frame.source.function.empty()) {
      located.frames.push_back(std::move(frame));
    }
  }
  located.interface = interface_of(owner, located.is_warp());
  if (located.frames.empty()) return located;

  const auto end = located.frames.end();
  const auto own = std::find_if(located.frames.begin(), end, is_users);
  located.location = own != end ? *own : located.frames.front();
  const auto caller = std::find_if(own, end, [&](const Location& frame) {
    return is_users(frame) && frame.source.line != 0 && frame.key() != own->key();
  });
  if (caller != end) located.caller = *caller;
  return located;
}

LocatedFinding Locator::locate(const check::Finding& finding) {
  LocatedFinding located{.found = &finding, .count = finding.count};
  for (const check::Step& step : finding.steps) {
    located.ranks.insert(located.steps.emplace_back(locate(step)).rank);
  }
  if (const auto& allocation = finding.allocation) {
    located.made = locate(allocation->made);
    const auto& labels = process(allocation->namer).labels;
    if (const auto label = labels.find(allocation->name); label != labels.end()) {
      located.buffer_name = text_of(label->second.name);
    }
  }
  return located;
}

}  // namespace uma::tools
