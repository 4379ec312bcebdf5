// --check, --shake, --repeat and --strict, for the commands that run a job.
#pragma once

#include <memory>
#include <optional>

#include "tools/args/command.h"
#include "tools/check/suppressions.h"
#include "tools/launch/job.h"

namespace uma::tools {

// The job succeeded, but --check found an error or could not see all of it.
inline constexpr int kExitFindings = 66;

class CheckLog;

class CheckOptions {
 public:
  // This object must outlive the command.
  // With no heading, the help leaves them out.
  void declare(Command command, const std::string& heading = "Finding bugs");
  // For a command that runs no job. Throws a Failure that says where the options belong.
  void refuse_without_job() const;

  bool checks() const { return check_; }
  bool repeats() const { return repeat_ != 0; }

  // Both options need every GPU to be remote to the others.
  Topology isolated(Topology topology) const;
  // Throws a Failure if the options are given and a standing fabric is not like that.
  void require_isolated(const Folder& fabric) const;

  // Runs the job with `run_once`: once, or for each seed until one fails. Throws a Failure if the
  // options do not fit together.
  int run(const Job& job, const std::function<int(const Job&)>& run_once) const;

  // The parts of that, for a job that has many keepers. The log is in `folder`.
  void validate() const;
  // Null without --check.
  std::unique_ptr<CheckLog> create_log(const Folder& folder) const;
  void prepare(Job& job, const Folder& folder) const;
  // Prints the findings, and turns the job's exit status into the command's.
  int conclude(std::unique_ptr<CheckLog> log, int status) const;

 private:
  bool any_given() const { return check_ || seed_ || repeat_ != 0; }
  Job supervised(const Job& job) const;

  bool check_ = false;
  bool strict_ = false;
  std::optional<uint64_t> seed_;
  unsigned repeat_ = 0;
  bool json_ = false;
  std::string json_file_;
  std::string sarif_file_;
  std::optional<std::vector<Suppression>> suppressions_;
  std::optional<uint64_t> log_bytes_;
};

}  // namespace uma::tools
