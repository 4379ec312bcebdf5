// The report as SARIF 2.1.0, from which a code host marks the lines of a pull request.
#include <fmt/core.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "tools/check/advice.h"
#include "tools/check/kinds.h"
#include "tools/check/report.h"
#include "tools/check/wording.h"

namespace uma::tools {
namespace {

namespace fs = std::filesystem;
using Object = nlohmann::ordered_json;

constexpr const char* kSchema =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
constexpr const char* kRootName = "SRCROOT";

fs::path without_links(const fs::path& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(path, error);
  return error ? path.lexically_normal() : resolved;
}

// Empty if there is none.
fs::path working_tree_of(const fs::path& path) {
  if (!path.is_absolute()) return {};
  std::error_code error;
  for (fs::path folder = without_links(path);; folder = folder.parent_path()) {
    if (fs::exists(folder / ".git", error)) return folder;
    if (!folder.has_relative_path()) return {};
  }
}

fs::path find_root(const CheckReport& report, const fs::path& folder) {
  std::error_code error;
  const fs::path start = without_links(fs::absolute(folder, error));
  fs::path root = working_tree_of(start);
  for (const LocatedFinding& finding : report.causes) {
    if (root.empty()) root = working_tree_of(finding.last().location.source.file);
  }
  return root.empty() ? start : root;
}

std::string percent_encoded(const std::string& path) {
  constexpr std::string_view kPlain = "/-._~";
  std::string uri;
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain = (byte < 0x80 && std::isalnum(byte) != 0) || kPlain.find(c) != kPlain.npos;
    uri += is_plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

// In a message, braces make a placeholder and brackets a link.
Object message(const std::string& text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '{' || c == '}') escaped += c;
    if (c == '[' || c == ']' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return {{"text", escaped}};
}

std::string explain(const LocatedFinding& finding) {
  std::string text = title_of(finding);
  const auto add = [&](const std::string& line) { text += line.empty() ? "" : "\n" + line; };
  add(describe_memory(finding));
  for (const LocatedStep& step : finding.steps) add(describe_step(step, finding));
  if (const std::string edge = describe_missing_edge(finding); !edge.empty()) {
    add("missing: " + edge);
  }
  for (const std::string& line : advise(finding)) add(line);
  return text;
}

// The line that most likely has to change.
const LocatedStep& step_to_fix(const LocatedFinding& finding) {
  using check::Finding;
  using check::Step;
  const LocatedStep* step = nullptr;
  switch (finding.kind()) {
    case Finding::kMissingFence:
    case Finding::kMissingRelease:
    case Finding::kWrongScope:
      step = finding.step(Step::kFlag);
      break;
    case Finding::kMissingAcquire:
    case Finding::kStaleSignal:
      step = finding.step(Step::kPoll);
      break;
    default:
      break;
  }
  return step != nullptr ? *step : finding.last();
}

class Writer {
 public:
  explicit Writer(fs::path root) : root_(std::move(root)) {}

  Object result(const LocatedFinding& finding) const {
    Object related = Object::array();
    const auto relate = [&](const LocatedStep& step, const std::string& text) {
      if (!step.location.is_known()) return;
      Object entry = location(step.location, text);
      entry["id"] = related.size() + 1;
      related.push_back(std::move(entry));
    };
    Object flow = Object::array();
    if (finding.made) relate(*finding.made, describe_step(*finding.made, finding));
    for (const LocatedStep& step : finding.steps) {
      relate(step, describe_step(step, finding));
      flow.push_back({{"location", location(step.location, describe_step(step, finding))}});
    }
    for (const LocatedFinding& consequence : finding.consequences) {
      relate(consequence.last(), "probably from the same cause: " + describe_briefly(consequence));
    }
    const Object thread_flow = {{"locations", std::move(flow)}};
    const Object code_flow = {{"threadFlows", Object::array({thread_flow})}};
    return {{"ruleId", kKindNames.at(finding.kind()).key},
            {"ruleIndex", static_cast<int>(finding.kind())},
            {"level", severity_of(finding)},
            {"message", message(explain(finding))},
            {"locations", Object::array({location(main_location(finding), title_of(finding))})},
            {"relatedLocations", std::move(related)},
            {"codeFlows", Object::array({code_flow})},
            {"occurrenceCount", finding.count}};
  }

  std::string root_uri() const { return "file://" + percent_encoded(root_ / ""); }

 private:
  // Empty for a file that is not under the root.
  fs::path relative(const fs::path& file) const {
    const fs::path path = file.is_absolute() ? without_links(file).lexically_relative(root_)
                                             : file.lexically_normal();
    return path.empty() || *path.begin() == ".." ? fs::path() : path;
  }

  // A pull request can only show a line of its own repository.
  const Location& main_location(const LocatedFinding& finding) const {
    std::vector<const Location*> choices;
    for (const LocatedStep* step : {&step_to_fix(finding), &finding.last(), &finding.first()}) {
      choices.insert(choices.end(), {&step->location, &step->caller});
    }
    if (finding.made) choices.push_back(&finding.made->location);
    for (const Location* choice : choices) {
      if (!relative(choice->source.file).empty()) return *choice;
    }
    for (const Location* choice : choices) {
      if (choice->is_known()) return *choice;
    }
    return *choices.front();
  }

  Object artifact(const std::string& file) const {
    // GitHub refuses a whole log if one location has no file.
    const fs::path inside = file.empty() ? "." : relative(file);
    if (inside.empty()) return {{"uri", "file://" + percent_encoded(without_links(root_ / file))}};
    return {{"uri", percent_encoded(inside)}, {"uriBaseId", kRootName}};
  }

  Object location(const Location& place, const std::string& text) const {
    const SourceLine& source = place.source;
    Object physical = {
        {"artifactLocation", artifact(source.file.empty() ? place.module : source.file)}};
    if (source.line > 0) physical["region"] = {{"startLine", source.line}};
    return {{"physicalLocation", std::move(physical)}, {"message", message(text)}};
  }

  fs::path root_;
};

Object tool() {
  Object rules = Object::array();
  for (const KindName& kind : kKindNames) {
    rules.push_back({{"id", kind.key}, {"shortDescription", message(kind.title)}});
  }
  return {{"driver", {{"name", "uma"}, {"rules", std::move(rules)}}}};
}

Object invocation(const CheckedRun& run) {
  std::string trouble;
  if (!run.why_cut.empty()) trouble = "only the start of the run was checked: " + run.why_cut;
  if (run.processes.empty()) trouble = "no process called uma_init";
  Object object = {{"executionSuccessful", trouble.empty()}};
  if (!trouble.empty()) {
    object["toolExecutionNotifications"].push_back(
        {{"level", "error"}, {"message", message(trouble)}});
  }
  return object;
}

}  // namespace

std::string to_sarif(const CheckReport& report, const std::string& folder) {
  const Writer writer(find_root(report, folder));
  Object results = Object::array();
  for (const LocatedFinding& cause : report.causes) results.push_back(writer.result(cause));
  const Object run = {{"tool", tool()},
                      {"invocations", Object::array({invocation(*report.run)})},
                      {"originalUriBaseIds", {{kRootName, {{"uri", writer.root_uri()}}}}},
                      {"results", std::move(results)},
                      {"properties", {{"suppressed", report.suppressed}}}};
  const Object whole = {{"$schema", kSchema}, {"version", "2.1.0"}, {"runs", Object::array({run})}};
  return whole.dump(2, ' ', false, Object::error_handler_t::replace) + "\n";
}

}  // namespace uma::tools
