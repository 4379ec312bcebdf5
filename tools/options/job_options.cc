// --mpi and its kin switch libuma_mpi on through the job's variables.
#include "tools/options/job_options.h"

#include "base/failure.h"
#include "tools/launch/job_environment.h"
#include "topology/quantity.h"

namespace uma::tools {
namespace {

void declare_mpi_options(Command command, Environment& environment) {
  const auto switch_on = [&environment](const std::string& value) {
    if (!value.empty() && value != "shared") {
      throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                    "--mpi stands alone, or is --mpi=shared; it cannot be " + quote(value));
    }
    environment["UMA_MPI"] = value.empty() ? "on" : value;
  };
  const auto ask_for_summary = [&environment](const std::string& value) {
    if (!value.empty()) throw Failure(UMA_ERROR_INVALID_ARGUMENT, "--mpi-summary takes no value");
    environment["UMA_MPI_SUMMARY"] = "1";
    if (!wants_mpi_layer(environment)) environment["UMA_MPI"] = "on";
  };
  command.flag("--mpi", switch_on,
               "Run MPI's collectives and shared windows on the fabric; with --mpi=shared, "
               "MPI_COMM_TYPE_SHARED spans it too");
  command.flag("--mpi-summary", ask_for_summary, "--mpi, and say at the end what ran where");
}

}  // namespace

void declare_job(Command command, Job& job) {
  command.seconds("--deadline", job.deadline, "Then say what the ranks wait for, and exit 124");
  declare_mpi_options(command, job.environment);
  command.program(job.command);
}

}  // namespace uma::tools
