// Knows each launcher's variables.
#include "base/launcher.h"

#include <unistd.h>

#include <charconv>
#include <climits>
#include <cstdlib>
#include <fstream>
#include <random>

#include "base/failure.h"

namespace uma {
namespace {

struct Launcher {
  const char* sign;  // Set by this launcher alone.
  const char* rank;
  const char* size;
  const char* local_rank;
  std::string (*name_job)();
  bool (*starts_ranks)() = nullptr;  // Null: whenever its variables are set.
};

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

template <class... Names>
std::string variables(Names... names) {
  return (... + ("/" + variable(names)));
}

std::ifstream open_proc(pid_t pid, const char* file) {
  return std::ifstream("/proc/" + std::to_string(pid) + "/" + file);
}

pid_t parent_of(pid_t pid) {
  std::ifstream status = open_proc(pid, "status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("PPid:")) return std::stoi(line.substr(5));
  }
  return 0;
}

// MPICH names its jobs in no variable, but every proxy is told where the one mpiexec listens.
std::string name_mpich_job() {
  for (pid_t pid = getppid(); pid > 0; pid = parent_of(pid)) {
    std::ifstream words = open_proc(pid, "cmdline");
    for (std::string word; std::getline(words, word, '\0');) {
      if (word == "--control-port" && std::getline(words, word, '\0')) return "mpich/" + word;
    }
  }
  return "mpich" + variables("PMI_JOBID", "SLURM_JOB_ID", "SLURM_STEP_ID");
}

// Open MPI 4 has only 16 bits of job ID, but a random key for each job besides.
std::string name_open_mpi_job() {
  return "ompi" + variables("PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid",
                            "OMPI_MCA_orte_precondition_transports");
}

std::string name_torch_job() {
  return "torch" + variables("TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT", "MASTER_ADDR",
                             "MASTER_PORT");
}

std::string name_slurm_job() { return "slurm" + variables("SLURM_JOB_ID", "SLURM_STEP_ID"); }

// Slurm gives the shell of salloc, a batch script and a login the step IDs from 0xfffffff0 up,
// which some versions print as negative. They have the whole allocation's size, and are no ranks.
bool is_srun_step() {
  constexpr unsigned long kFirstSpecialStep = 0xffff'fff0;
  return std::strtoul(variable("SLURM_STEP_ID").c_str(), nullptr, 0) < kFirstSpecialStep;
}

// Innermost first: srun may start mpirun's daemons or torchrun, and any of them `uma run`. A batch
// script has Slurm's rank and size, but no step.
constexpr Launcher kLaunchers[] = {
    {"UMA_RANK", "UMA_RANK", "UMA_SIZE", "UMA_LOCAL_RANK", [] { return std::string("uma"); }},
    {"TORCHELASTIC_RUN_ID", "RANK", "WORLD_SIZE", "LOCAL_RANK", name_torch_job},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_RANK", name_open_mpi_job},
    {"MPI_LOCALRANKID", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", name_mpich_job},
    {"SLURM_STEP_ID", "SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID", name_slurm_job,
     is_srun_step},
    // Other launchers that imitate these.
    {"PMI_RANK", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", name_mpich_job},
    {"WORLD_SIZE", "RANK", "WORLD_SIZE", "LOCAL_RANK", name_torch_job},
};

int number_in(const char* name, int min, int max) {
  const std::string text = variable(name);
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && *end == '\0' && number >= min && number <= max) return number;
  throw Failure(UMA_ERROR_INVALID_ARGUMENT, std::string(name) + " must be a number from " +
                                                std::to_string(min) + " to " + std::to_string(max) +
                                                ", not \"" + text + "\"");
}

std::optional<LauncherGroup> find_torch_group() {
  for (const char* name : {"GROUP_RANK", "GROUP_WORLD_SIZE", "LOCAL_WORLD_SIZE"}) {
    if (variable(name).empty()) return std::nullopt;
  }
  const int count = number_in("GROUP_WORLD_SIZE", 1, INT_MAX);
  return LauncherGroup{number_in("GROUP_RANK", 0, count - 1), count,
                       number_in("LOCAL_WORLD_SIZE", 1, INT_MAX)};
}

JobIdentity ask_launchers() {
  for (const Launcher& launcher : kLaunchers) {
    if (variable(launcher.sign).empty() || variable(launcher.rank).empty()) continue;
    if (launcher.starts_ranks != nullptr && !launcher.starts_ranks()) continue;
    const int size = number_in(launcher.size, 1, INT_MAX);
    const int rank = number_in(launcher.rank, 0, size - 1);
    const bool has_local = !variable(launcher.local_rank).empty();
    return {launcher.name_job(), rank, size,
            has_local ? number_in(launcher.local_rank, 0, INT_MAX) : rank,
            launcher.name_job == name_torch_job ? find_torch_group() : std::nullopt};
  }
  // A process ID alone would be the same in two containers.
  static const unsigned nonce = std::random_device()();
  return {"alone/" + std::to_string(getpid()) + "/" + std::to_string(nonce)};
}

}  // namespace

JobIdentity find_job_identity() {
  JobIdentity identity = ask_launchers();
  if (std::string job = variable("UMA_JOB"); !job.empty()) identity.job = std::move(job);
  return identity;
}

}  // namespace uma
