// The report as the JSON that the manual describes.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tools/check/advice.h"
#include "tools/check/kinds.h"
#include "tools/check/report.h"
#include "tools/check/wording.h"

namespace uma::tools {
namespace {

using check::Actor;
using Object = nlohmann::ordered_json;

// By Step::Role.
constexpr std::array kActions{"write",  "read", "access", "flag",  "poll",    "allocate",
                              "import", "free", "exit",   "death", "barrier", "elsewhere"};
static_assert(kActions.size() == check::Step::kElsewhere + 1);

std::string hex(uint64_t address) { return fmt::format("{:#x}", address); }

void add_location(Object& object, const Location& location) {
  if (!location.source.function.empty()) object["function"] = location.source.function;
  if (!location.source.file.empty()) {
    object["file"] = location.source.file;
    object["line"] = location.source.line;
  }
  if (!location.module.empty()) {
    object["module"] = location.module;
    object["offset"] = hex(location.offset);
  }
}

Object object_of(const LocatedStep& step) {
  Object object = {{"action", kActions.at(step.role)}, {"rank", step.rank}, {"pid", step.pid}};
  object[step.actor == Actor::kThread ? "thread" : "stream"] = step.agent;
  if (!step.kernel.empty()) object["kernel"] = step.kernel;
  if (step.actor == Actor::kBlock || step.is_warp()) object["block"] = step.block;
  if (step.is_warp()) object["warp"] = step.warp;
  if (step.address != 0) object["address"] = hex(step.address);
  if (step.bytes != 0) object["bytes"] = step.bytes;
  if (step.is_warp() && (step.flags & check::kAtomic) != 0) {
    object["ordering"] = ordering_of(step);
    object["scope"] = name_of(step.scope);
  }
  add_location(object, step.location);
  if (step.caller.is_known()) add_location(object["caller"], step.caller);
  return object;
}

Object object_of(const LocatedFinding& finding) {
  const check::Finding& found = *finding.found;
  Object object = {{"kind", kKindNames.at(found.kind).key},
                   {"severity", severity_of(finding)},
                   {"message", title_of(finding)},
                   {"address", hex(found.address)},
                   {"count", finding.count},
                   {"ranks", finding.ranks},
                   {"steps", Object::array()}};
  for (const LocatedStep& step : finding.steps) object["steps"].push_back(object_of(step));
  if (const auto& allocation = found.allocation) {
    object["allocation"] = {{"base", hex(allocation->made.address)},
                            {"bytes", allocation->made.bytes},
                            {"offset", found.offset},
                            {"mode", mode_of(*allocation)},
                            {"device", allocation->device},
                            {"made", object_of(*finding.made)}};
    if (!finding.buffer_name.empty()) object["allocation"]["name"] = finding.buffer_name;
  }
  if (finding.last().space == check::Space::kShared) object["shared_offset"] = found.offset;
  if (const std::string edge = describe_missing_edge(finding); !edge.empty()) {
    object["missing"] = edge;
  }
  object["advice"] = advise(finding);
  return object;
}

}  // namespace

std::string to_json(const CheckReport& report) {
  Object findings = Object::array();
  for (const LocatedFinding& cause : report.causes) {
    const size_t index = findings.size();
    findings.push_back(object_of(cause));
    for (const LocatedFinding& consequence : cause.consequences) {
      findings.push_back(object_of(consequence));
      findings.back()["cause"] = index;
    }
  }
  Object suppressions = Object::array();
  for (const auto& [suppression, count] : report.suppressions) {
    suppressions.push_back(
        {{"file", suppression.file}, {"line", suppression.line}, {"findings", count}});
  }
  const Object whole = {
      {"errors", report.errors},         {"warnings", report.warnings},
      {"suppressed", report.suppressed}, {"processes", report.run->processes.size()},
      {"events", report.run->events},    {"complete", report.run->why_cut.empty()},
      {"findings", std::move(findings)}, {"suppressions", std::move(suppressions)}};
  return whole.dump(2, ' ', false, Object::error_handler_t::replace) + "\n";
}

}  // namespace uma::tools
