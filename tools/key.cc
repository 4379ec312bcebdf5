// uma key: makes a cluster key, for fabrics whose hosts are started one by one.
#include <unistd.h>

#include "base/failure.h"
#include "net/link/key_file.h"
#include "protocol/link/cluster_key.h"
#include "tools/commands.h"

namespace uma::tools {

void declare_key(Command uma) {
  Command command = uma.subcommand("key", "Make a cluster key, unless FILE holds one");
  auto& file = command.make<std::string>();
  command.text("file", "FILE", file, "Where to keep it");
  command.action([&file] {
    if (file.empty()) throw Failure(UMA_ERROR_INVALID_ARGUMENT, "name a file: uma key FILE");
    if (access(file.c_str(), F_OK) != 0) save_key(ClusterKey::generate(system_random()), file);
    load_key(file);
    return 0;
  });
}

}  // namespace uma::tools
