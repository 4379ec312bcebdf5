#include "net/link/key_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "base/failure.h"
#include "base/fd.h"

namespace uma {

ClusterKey load_key(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  std::array<char, 4 * sizeof(ClusterKey::Digest)> text{};
  const ssize_t size =
      file && fstat(file.get(), &status) == 0 ? read(file.get(), text.data(), text.size()) : -1;
  if (size < 0) throw_errno("cannot read the key file " + path);
  if ((status.st_mode & (S_IROTH | S_IWOTH)) != 0) {
    throw Failure(UMA_ERROR_ACCESS_DENIED,
                  "the key file " + path + " is open to all users; run chmod 600 on it");
  }
  if (const auto key = ClusterKey::from_text({text.data(), static_cast<size_t>(size)})) return *key;
  throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                "the key file " + path + " does not hold 64 hexadecimal digits");
}

void save_key(const ClusterKey& key, const std::string& path) {
  const std::string line = key.to_text() + "\n";
  std::string temporary = path + ".XXXXXX";
  const Fd file(mkostemp(temporary.data(), O_CLOEXEC));  // with mode 0600
  if (file && write(file.get(), line.data(), line.size()) == std::ssize(line) &&
      rename(temporary.c_str(), path.c_str()) == 0) {
    return;
  }
  const int error = errno;
  if (file) unlink(temporary.c_str());
  errno = error;
  throw_errno("cannot write the key file " + path);
}

}  // namespace uma
