// Points programs at the fabric, preloads libuma, and gives mpirun defaults that suit an emulator.
#include "tools/launch/job_environment.h"

#include <fmt/core.h>

#include "base/random.h"
#include "tools/launch/files.h"
#include "tools/launch/installation.h"
#include "tools/launch/instrumentation.h"

namespace uma::tools {
namespace {

std::string joined(const std::string& first, const std::string& second) {
  return first.empty() || second.empty() ? first + second : first + ":" + second;
}

void preload(Environment& environment, std::string library) {
  // LD_PRELOAD splits at spaces; the search path does not.
  if (library.find(' ') != std::string::npos) {
    const size_t slash = library.rfind('/');
    std::string& search_path = environment["LD_LIBRARY_PATH"];
    search_path = joined(library.substr(0, slash), search_path);
    library.erase(0, slash + 1);
  }
  environment["LD_PRELOAD"] = joined(environment["LD_PRELOAD"], library);
}

void preload_libraries(Environment& environment, const Job& job) {
  preload(environment, installed_library());
  // Ranks that `uma run` starts itself are no MPI job.
  if (job.ranks == 0) preload(environment, installed_hosts_library());
  if (wants_mpi_layer(environment)) preload(environment, installed_mpi_library());
  // ASan refuses to start unless it was loaded first. The user's own options come later, and win.
  environment["ASAN_OPTIONS"] = joined("verify_asan_link_order=0", environment["ASAN_OPTIONS"]);
}

// The user's own options come later, and win.
void add_tools_defaults(Environment& environment, const Instrumentation& tools,
                        const Folder& scratch) {
  if (tools.valgrind) {
    // Without it, valgrind can crash when it resumes after a fault.
    environment["VALGRIND_OPTS"].insert(0, "--px-default=allregs-at-each-insn ");
  }
  if (tools.thread_sanitizer) {
    // TSan cannot see libuma's own synchronization.
    const std::string file = scratch.file("tsan.supp");
    write_file(file, "called_from_lib:libuma.so.0\n");
    environment["TSAN_OPTIONS"] =
        joined(fmt::format("suppressions=\"{}\"", file), environment["TSAN_OPTIONS"]);
  }
}

// A GPU's rank needs no core of its own. With its files in `scratch`, a killed mpirun leaves none.
void add_mpirun_defaults(Environment& environment, const Folder& scratch) {
  environment.insert({
      {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
      {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
      {"OMPI_MCA_mpi_yield_when_idle", "1"},
      {"OMPI_MCA_hwloc_base_binding_policy", "none"},
      {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
      {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
      // Open MPI 5 would map its job's data and the host's topology at addresses in a wide window.
      {"PMIX_MCA_gds", "hash"},
      {"PMIX_MCA_pmix_hwloc_hole_kind", "none"},
      {"OMPI_MCA_orte_tmpdir_base", scratch.path()},
      {"OMPI_MCA_btl_vader_backing_directory", scratch.path()},
  });
}

std::string new_job_name() {
  uint64_t number = 0;
  system_random().fill(std::as_writable_bytes(std::span(&number, 1)));
  return fmt::format("run-{:016x}", number);
}

}  // namespace

Environment job_environment(const Job& job, const Folder& fabric, const Folder& scratch) {
  Environment environment = job.environment;
  environment["UMA_DIR"] = fabric.path();
  if (job.preload) preload_libraries(environment, job);
  // It comes last, so that the user's own libnccl is found first.
  environment["LD_LIBRARY_PATH"] = joined(environment["LD_LIBRARY_PATH"], cuda_home() + "/lib64");
  add_tools_defaults(environment, find_instrumentation(job), scratch);
  if (job.ranks > 0) {
    environment["UMA_JOB"] = new_job_name();
    environment["UMA_SIZE"] = std::to_string(job.ranks);
  } else if (job.may_be_launcher) {
    add_mpirun_defaults(environment, scratch);
  }
  return environment;
}

bool wants_mpi_layer(const Environment& environment) {
  const auto setting = environment.find("UMA_MPI");
  return setting != environment.end() && !setting->second.empty() && setting->second != "off";
}

void set_rank(Environment& environment, unsigned rank) {
  environment["UMA_RANK"] = environment["UMA_LOCAL_RANK"] = std::to_string(rank);
}

}  // namespace uma::tools
