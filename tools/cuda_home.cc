// uma cuda-home: prints the folder that build systems can take for a CUDA toolkit.
#include <fmt/core.h>
#include <unistd.h>

#include "base/failure.h"
#include "tools/commands.h"
#include "tools/launch/installation.h"

namespace uma::tools {

void declare_cuda_home(Command uma) {
  uma.subcommand("cuda-home", "Print the folder to use as CUDA_HOME").action([] {
    const std::string compiler = cuda_home() + "/bin/nvcc";
    if (access(compiler.c_str(), X_OK) != 0) {
      throw_errno("this installation is incomplete: " + compiler);
    }
    fmt::print("{}\n", cuda_home());
    return 0;
  });
}

}  // namespace uma::tools
