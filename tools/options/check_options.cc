// Runs a job once or for each seed, and turns the findings into an exit status.
#include "tools/options/check_options.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "base/failure.h"
#include "base/quantity.h"
#include "tools/check/environment.h"
#include "tools/check/report.h"
#include "tools/launch/files.h"

namespace uma::tools {
namespace {

constexpr unsigned kMaxRepeats = 1'000'000;
constexpr uint64_t kDefaultLogBytes = 4 * kGiB;
constexpr uint64_t kMaxLogBytes = 256 * kGiB;

uint64_t parse_seed(const std::string& text) {
  const std::optional<uint64_t> seed = parse_whole(text);
  if (!seed) {
    refuse("--shake takes a seed, which is a whole number such as 1, not \"" + text + "\"");
  }
  return *seed;
}

uint64_t parse_limit(const std::string& text) {
  const std::optional<uint64_t> bytes = parse_size(text);
  if (!bytes || *bytes < kKiB || *bytes > kMaxLogBytes) {
    refuse("--check-limit takes a size from 1KiB to 256GiB, not \"" + text + "\"");
  }
  return *bytes;
}

std::string for_shell(const std::string& word) {
  constexpr std::string_view kSafe = "%+,-./:=@_";
  const auto is_safe = [&](unsigned char c) {
    return std::isalnum(c) != 0 || kSafe.find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_safe)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

// This command as it was typed, with one seed in place of --repeat.
std::string command_for(uint64_t seed, const Job& job) {
  Words words;
  std::ifstream typed("/proc/self/cmdline");
  for (std::string word; std::getline(typed, word, '\0');) words.push_back(word);
  const size_t options_end = words.size() - std::min(words.size(), job.command.size());
  std::string command;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string name = words[i].substr(0, words[i].find('='));
    if (i < options_end && (name == "--shake" || name == "--repeat")) {
      i += name == words[i];
      continue;
    }
    command += (i == 0 ? "" : " ") + for_shell(words[i]);
    if (i == 1) command += fmt::format(" --shake {}", seed);
  }
  return command;
}

void write_findings(const std::string& file, const std::string& json) {
  // Not by renaming, since it may be a pipe or a device.
  if (!(std::ofstream(file) << json << std::flush)) throw_errno("cannot write " + file);
}

}  // namespace

void CheckOptions::declare(Command command, const std::string& heading) {
  command = command.section(heading);
  command.flag("--check", check_, "Report missing fences, races and misuse of memory");
  command.flag("--json", json_, "Also print the findings as JSON, on standard output");
  command.text("--json-file", "FILE", json_file_, "Also write the findings there, as JSON");
  command.text("--sarif", "FILE", sarif_file_,
               "Also write them there as SARIF, for a pull request");
  command.option(
      "--suppress", "FILE",
      [this](const std::string& file) {
        if (!suppressions_) suppressions_.emplace();
        std::ranges::move(load_suppressions(file), std::back_inserter(*suppressions_));
      },
      "Leave out the findings that the file lists");
  command.option(
      "--check-limit", "SIZE", [this](const std::string& text) { log_bytes_ = parse_limit(text); },
      "The most memory that --check's analysis takes (4GiB)");
  command.option(
      "--shake", "SEED", [this](const std::string& text) { seed_ = parse_seed(text); },
      "Reorder posted writes and stall ranks, as far as the memory model allows");
  command.count("--repeat", "N", repeat_, 1, kMaxRepeats,
                "Shake with N seeds in turn, and stop at the first failure");
  command.flag("--strict", strict_,
               "Make all memory private, and give each import its own address");
}

void CheckOptions::refuse_without_job() const {
  if (strict_) refuse("--strict is for one job: give it to `uma run --attach`");
  if (!any_given()) return validate();
  refuse(
      "--check, --shake and --repeat are for one job: start the fabric with `uma up "
      "--isolate-gpus`, and give them to `uma run --attach`");
}

Topology CheckOptions::isolated(Topology topology) const {
  topology.isolate_gpus |= any_given();
  return topology;
}

void CheckOptions::require_isolated(const Folder& fabric) const {
  // Without a fabric, run_job() has the better words.
  if (!any_given() || !read_file(fabric.topology_file())) return;
  const Topology topology = load_topology(fabric.topology_file());
  const auto has_many = [](const auto& node) { return node.gpus > 1; };
  if (!topology.gpus_isolated() && std::ranges::any_of(topology.nodes, has_many)) {
    refuse("--check and --shake need a fabric that was started with `uma up --isolate-gpus`");
  }
}

void CheckOptions::validate() const {
  if (!check_ && (json_ || !json_file_.empty()))
    refuse("--json and --json-file are for the findings of --check");
  if (!check_ && log_bytes_) refuse("--check-limit is for --check");
  if (!check_ && (suppressions_ || !sarif_file_.empty()))
    refuse("--sarif and --suppress are for the findings of --check");
  for (const std::string& file : {json_file_, sarif_file_}) {
    if (!file.empty() && !Fd(open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666))) {
      throw_errno("cannot write " + file);
    }
  }
}

std::unique_ptr<CheckLog> CheckOptions::create_log(const Folder& folder) const {
  if (!check_) return nullptr;
  return std::make_unique<CheckLog>(folder, log_bytes_.value_or(kDefaultLogBytes));
}

void CheckOptions::prepare(Job& job, const Folder& folder) const {
  if (strict_) job.environment["UMA_STRICT"] = "1";
  if (seed_ || check_) preload_order_library(job.environment);
  if (seed_) ask_to_shake(job.environment, *seed_, folder);
  if (check_) ask_to_log(job.environment, folder);
}

int CheckOptions::conclude(std::unique_ptr<CheckLog> log, int status) const {
  if (!log) return status;
  const CheckedRun run = log->finish();
  const CheckReport report =
      make_check_report(run, suppressions_.value_or(std::vector<Suppression>()));
  write_error(to_text(report));
  const bool clean = report.errors == 0 && run.why_cut.empty();
  // Of many seeds, only the last to run prints, so that the output is one document.
  if (json_ && (repeat_ <= 1 || status != 0 || !clean)) fmt::print("{}", to_json(report));
  if (!json_file_.empty()) write_findings(json_file_, to_json(report));
  if (!sarif_file_.empty()) write_findings(sarif_file_, to_sarif(report, "."));
  return status != 0 || clean ? status : kExitFindings;
}

Job CheckOptions::supervised(const Job& job) const {
  Job outer = job;
  outer.supervisor = [options = *this, inner = job.supervisor](Keeper& keeper, const Job& given,
                                                               const Folder& fabric) {
    Job prepared = given;
    std::unique_ptr<CheckLog> log = options.create_log(keeper.folder());
    options.prepare(prepared, keeper.folder());
    const int status =
        inner ? inner(keeper, prepared, fabric) : supervise(keeper, prepared, fabric);
    return options.conclude(std::move(log), status);
  };
  return outer;
}

int CheckOptions::run(const Job& job, const std::function<int(const Job&)>& run_once) const {
  validate();
  if (!repeats()) return run_once(any_given() || strict_ ? supervised(job) : job);
  if (const int status = check_command(job)) return status;
  CheckOptions one = *this;
  const uint64_t first = seed_.value_or(1);
  for (unsigned i = 0; i < repeat_; ++i) {
    one.seed_ = first + i;
    one.repeat_ = repeat_ - i;
    const int status = run_once(one.supervised(job));
    if (status == 0) continue;
    say(fmt::format("seed {} ended with status {}, after {} had passed; to run it again:\n  {}",
                    first + i, status, i, command_for(first + i, job)));
    return status;
  }
  say(fmt::format("{} passed, from seed {}", counted(repeat_, "seed"), first));
  return 0;
}

}  // namespace uma::tools
