// uma-fabricd: the fabric manager.
#include <cstdio>
#include <fstream>

#include "base/host.h"
#include "fabricd/daemon.h"

namespace uma::fabricd {
namespace {

// Readers see all of it or none.
void write_address(const std::string& path, media::Address address) {
  if (address.host == "0.0.0.0" || address.host == "::") address.host = host_name();
  const std::string draft = path + ".new";
  if (!(std::ofstream(draft) << address.to_string() << '\n'
                             << std::flush) ||
      std::rename(draft.c_str(), path.c_str()) != 0) {
    throw_errno("cannot write " + path);
  }
}

bool serve(Loop& loop, const control::DaemonOptions& options) {
  Daemon daemon(loop, options, load_topology(options.topology));
  if (!options.address_file.empty())
    write_address(options.address_file, daemon.registry().address());
  loop.run();
  return false;
}

}  // namespace
}  // namespace uma::fabricd

int main(int argc, char** argv) {
  return uma::control::daemon_main(uma::control::Daemon::kManager, argc, argv, uma::fabricd::serve);
}
