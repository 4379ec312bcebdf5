// Reads and writes with plain system calls, so that each failure keeps its errno.
#include "tools/launch/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "base/failure.h"
#include "base/fd.h"

namespace uma::tools {
namespace {

bool write_all(int fd, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, text.data(), text.size()));
    if (count < 0) return false;
    text.remove_prefix(count);
  }
  return true;
}

}  // namespace

std::optional<std::string> read_file(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string text;
  char block[4 * kKiB];
  while (text.size() < kMaxFileBytes) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), block, sizeof block));
    if (count < 0) return std::nullopt;
    if (count == 0) break;
    text.append(block, count);
  }
  return text;
}

void write_file(const std::string& path, std::string_view text) {
  const std::string draft = path + ".new";
  const Fd file(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0644));
  if (!file || !write_all(file.get(), text) || rename(draft.c_str(), path.c_str()) != 0) {
    throw_errno("cannot write " + path);
  }
}

void write_error(std::string_view text) { write_all(STDERR_FILENO, text); }

void say(std::string_view sentence) { write_error(fmt::format("uma: {}\n", sentence)); }

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace uma::tools
