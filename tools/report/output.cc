#include "tools/report/output.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "base/failure.h"

namespace uma::tools {
namespace {

namespace fs = std::filesystem;

fs::path real_path(const std::string& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path), error);
  return error ? fs::absolute(path) : real;
}

// Standard output may be a file that others write too, which must not be replaced.
bool is_stream(const std::string& path) {
  std::error_code ignored;
  return path == "/dev/stdout" || path == "/dev/stderr" || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/") || fs::is_other(fs::status(path, ignored));
}

}  // namespace

void check_output(const std::string& path) {
  std::error_code ignored;
  if (path.empty() || path.ends_with('/') || fs::is_directory(path, ignored)) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, "cannot write " + path + ": it names a folder");
  }
  const bool refused = access(path.c_str(), W_OK) != 0 && errno != ENOENT;
  if (refused || (!is_stream(path) && access(real_path(path).parent_path().c_str(), W_OK) != 0)) {
    throw_errno("cannot write " + path);
  }
}

void write_output(const std::string& path, const std::function<void(std::ostream&)>& fill) {
  const auto write = [&](const std::string& target, std::ios::openmode mode) {
    std::ofstream file(target, std::ios::binary | mode);
    if (file) fill(file);
    if (file) file.close();
    if (!file) throw_errno("cannot write " + path);
  };
  if (is_stream(path)) return write(path, std::ios::app);
  const std::string real = real_path(path);
  const std::string draft = fmt::format("{}.{}.new", real, getpid());
  try {
    write(draft, std::ios::trunc);
    if (rename(draft.c_str(), real.c_str()) != 0) throw_errno("cannot write " + path);
  } catch (const std::exception&) {
    unlink(draft.c_str());
    throw;
  }
}

bool is_same_file(const std::string& one, const std::string& other) {
  return real_path(one) == real_path(other);
}

}  // namespace uma::tools
