// A fabric is named by its folder, or by its manager's address and its key.
#include "tools/options/manager_options.h"

#include "base/failure.h"

namespace uma::tools {

void declare_dir(Command command, std::string& target) {
  command.text("--dir", "DIR", target, "The fabric's folder (UMA_DIR, or /tmp/uma-<uid>)");
}

void ManagerOptions::declare(Command command) {
  declare_dir(command, dir);
  command.text("--manager", "HOST:PORT", address, "Ask this manager instead");
  command.text("--key-file", "FILE", key_file, "The cluster key, with --manager");
}

Manager ManagerOptions::find() const {
  if (address.empty() != key_file.empty()) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, "--manager and --key-file go together");
  }
  if (address.empty()) return Manager(Folder::standing(dir));
  return {media::Address::parse(address), key_file};
}

}  // namespace uma::tools
