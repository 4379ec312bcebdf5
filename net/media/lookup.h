// Finds a host's addresses without holding up the loop.
#pragma once

#include "net/media/sockets.h"

namespace uma::media {

// It may be destroyed at any time, from its callback too.
class Lookup {
 public:
  struct Result {
    std::vector<SocketAddress> addresses;
    std::string error;  // why there is none
  };

  // `on_done` is called once, from the loop. Throws a Failure if the process has no room for it.
  Lookup(Loop& loop, const Address& address, std::function<void(Result)> on_done);

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
  Watch watch_;
};

}  // namespace uma::media
