// libuma reads these variables when a process starts.
#include "tools/check/environment.h"

#include <filesystem>

#include "base/failure.h"
#include "protocol/check/files.h"
#include "protocol/check/scheduler.h"
#include "tools/launch/installation.h"

namespace uma::tools {

// It comes before libuma, and before the MPI layer.
void preload_order_library(Environment& environment) {
  std::filesystem::path library = installed_library();
  library.replace_filename("libuma_order.so");
  if (!exists(library)) throw_errno("this installation is incomplete: " + library.string());
  // LD_PRELOAD splits at spaces. Such a folder is put on the search path for libuma's sake.
  if (library.string().find(' ') != std::string::npos) library = library.filename();
  std::string& preload = environment["LD_PRELOAD"];
  preload += (preload.empty() ? "" : ":") + library.string();
}

void ask_to_shake(Environment& environment, uint64_t seed, const Folder& folder) {
  environment[check::kBoardVariable] = folder.file("schedule-" + std::to_string(seed));
  environment[check::kSeedVariable] = std::to_string(seed);
}

void ask_to_log(Environment& environment, const Folder& folder) {
  environment[check::kFolderVariable] = folder.path();
  // The kernel cannot copy between processes from memory that traps. With "none" in place of
  // "emulated", Open MPI 4 would have no transport left for windows.
  environment.insert(
      {{"OMPI_MCA_btl_vader_single_copy_mechanism", "emulated"}, {"OMPI_MCA_smsc", "^cma"}});
}

}  // namespace uma::tools
