#include "base/random.h"

#include <sys/random.h>

#include <cerrno>

#include "base/failure.h"

namespace uma {
namespace {

class SystemRandom final : public Random {
 public:
  void fill(MutableBytes bytes) override {
    while (!bytes.empty()) {
      const ssize_t size = getrandom(bytes.data(), bytes.size(), 0);
      if (size < 0 && errno != EINTR) throw_errno("cannot get random bytes");
      if (size > 0) bytes = bytes.subspan(static_cast<size_t>(size));
    }
  }
};

}  // namespace

Random& system_random() {
  static SystemRandom random;
  return random;
}

}  // namespace uma
