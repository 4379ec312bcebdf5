// uma topology: checks a topology, and prints it with every setting spelt out.
#include <fmt/core.h>

#include "tools/commands.h"
#include "tools/options/fabric_options.h"

namespace uma::tools {

void declare_topology(Command uma) {
  Command command = uma.subcommand("topology", "Print the topology that the fabric options give");
  auto& fabric = command.make<FabricOptions>();
  fabric.declare(command);
  command.action([&fabric] {
    fmt::print("{}", to_text(fabric.topology()));
    return 0;
  });
}

}  // namespace uma::tools
