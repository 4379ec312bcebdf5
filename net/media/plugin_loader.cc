// Finds and loads a medium's plug-in, so that a host without its libraries can run the others.
#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "net/media/built_in.h"
#include "net/media/plugin.h"

namespace uma::media {
namespace {

std::filesystem::path plugin_folder() {
  if (const char* folder = secure_getenv("UMA_PLUGIN_DIR")) return folder;
  std::error_code ignored;
  const auto program = std::filesystem::read_symlink("/proc/self/exe", ignored);
  return (program.parent_path() / UMA_PLUGINS_FROM_BIN).lexically_normal();
}

}  // namespace

const Plugin& load_plugin(const std::string& name) {
  const bool verbs = name == "verbs";
  const std::string path = plugin_folder() / (name + ".so");
  const auto unavailable = [&](const std::string& why) {
    return Failure(UMA_ERROR_UNSUPPORTED, "the " + name + " medium is not available: " + why);
  };
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
    throw unavailable(path + " is missing; install " +
                      (verbs ? "libibverbs-dev and librdmacm-dev" : "libucx-dev") +
                      " and build UMA again");
  }
  // It is never unloaded: its libraries start threads and register exit handlers.
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw unavailable(std::string(dlerror()) + "; install " +
                      (verbs ? "libibverbs1, librdmacm1 and ibverbs-providers" : "libucx0"));
  }
  const void* plugin = dlsym(library, "uma_medium_plugin_1");
  if (plugin == nullptr) throw unavailable(path + " belongs to another release of UMA");
  return *static_cast<const Plugin*>(plugin);
}

}  // namespace uma::media
