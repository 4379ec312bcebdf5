// Calls to a fabric's manager.
#pragma once

#include <functional>

#include "net/control/channel_ends.h"
#include "tools/launch/folder.h"

namespace uma::tools {

using control::AsJson;
using control::Json;

// Long enough for a thousand daemons on a busy machine.
inline constexpr Duration kStartLimit = 120s;
inline constexpr Duration kCallLimit = 10s;

// The address in a file that a daemon wrote. Throws a Failure.
media::Address read_address(const std::string& path);

class Manager {
 public:
  // These two throw a Failure if there is no fabric, or its key cannot be read.
  explicit Manager(const Folder& folder);
  Manager(const media::Address& address, const std::string& key_file);

  // Fails at once if the manager is not there.
  template <control::CallMessage M>
  typename M::Result call(const M& message, Duration limit = kCallLimit) const {
    return control::call_once(address_(), key_, message, limit);
  }
  // What `uma status --json` prints.
  Json status(Duration limit = kCallLimit) const;
  // Dials, and dials again after every break. It fills in the handlers' address.
  std::unique_ptr<control::Client> connect(Loop& loop, control::Client::Handlers handlers) const;

  // Keeps dialling until every daemon is up and linked, or else throws a Failure that names those
  // that are not. `check` is called many times a second, and throws to give up.
  void wait_until_ready(Loop& loop, Duration limit, const std::function<void()>& check) const;

 private:
  std::string explain_delay() const;

  std::function<media::Address()> address_;
  ClusterKey key_;
};

// "node-2 is lost", for each daemon in a status that is not up.
std::vector<std::string> daemons_not_up(const Json& status);

}  // namespace uma::tools
