// Tells the manager which ranks of a job have ended, so that none waits for one that never
// attached.
#pragma once

#include "net/messages/teams.h"
#include "tools/launch/manager.h"

namespace uma::tools {

class EndedRanks {
 public:
  EndedRanks(Loop& loop, const Folder& fabric, std::string job);

  void add(unsigned rank);

 private:
  void tell();

  Loop& loop_;
  const Folder& fabric_;
  messages::RanksEnded news_;
  std::unique_ptr<control::Client> manager_;
  Timer timer_;
};

}  // namespace uma::tools
