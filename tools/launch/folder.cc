// Chooses the folder, and refuses one that another user could have planted.
#include "tools/launch/folder.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/failure.h"
#include "base/fd.h"
#include "tools/launch/process.h"

namespace uma::tools {

Folder::Folder(const std::string& path) : path_(std::filesystem::absolute(path)) {
  while (path_.size() > 1 && path_.ends_with('/')) path_.pop_back();
}

Folder Folder::standing(const std::string& option) {
  const std::string named = option.empty() ? variable_or("UMA_DIR", "") : option;
  if (!named.empty()) return Folder(named);
  Folder folder(fmt::format("/tmp/uma-{}", geteuid()));
  struct stat info{};
  if (lstat(folder.path_.c_str(), &info) == 0 &&
      (!S_ISDIR(info.st_mode) || info.st_uid != geteuid())) {
    throw Failure(UMA_ERROR_ACCESS_DENIED,
                  folder.path_ + " is not a folder of yours; name another one in UMA_DIR");
  }
  return folder;
}

Folder Folder::make_private() {
  const std::string parent = variable_or("TMPDIR", "/tmp");
  std::string path = parent + "/uma-run-XXXXXX";
  if (mkdtemp(path.data()) == nullptr)
    throw_errno("cannot make a folder in " + parent + " (TMPDIR)");
  return Folder(path);
}

void Folder::check_owner() const {
  struct stat info{};
  if (stat(path_.c_str(), &info) != 0) throw_errno("cannot use " + path_);
  if (!S_ISDIR(info.st_mode) || info.st_uid != geteuid()) {
    throw Failure(UMA_ERROR_ACCESS_DENIED, path_ + " is not a folder of yours");
  }
  if ((info.st_mode & S_IWOTH) != 0) {
    throw Failure(UMA_ERROR_ACCESS_DENIED,
                  fmt::format("any user could replace the key in {}; try chmod o-w on it", path_));
  }
}

bool Folder::has_live_node() const {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(path_, error)) {
    const bool is_node = entry.path().filename().string().starts_with("node-");
    if (is_node && connect_unix(entry.path())) return true;
  }
  return false;
}

}  // namespace uma::tools
