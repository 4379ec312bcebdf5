// How the wrappers of one job find each other, with nothing in common but a folder.
#pragma once

#include "tools/cluster/meeting_host.h"
#include "tools/launch/folder.h"
#include "tools/launch/process.h"

namespace uma::tools {

// Rank 0 listens on any free port, and leaves the address and a new key in a private folder, which
// it removes once all have met. The rest goes over the network: shared file systems are slow to
// show changes, and do not show deaths.
class Meeting {
 public:
  struct Config {
    std::string job;
    unsigned rank;
    unsigned size;
    std::string shared_dir;
    std::string listen;  // Rank 0's address.
    Duration limit;      // On each wait but the last.
    // Called many times a second during every wait. It throws to give up.
    std::function<void()> check;
  };

  // Returns once this rank has reached rank 0. All three throw a Failure.
  Meeting(Loop& loop, Config config);
  // Every rank's value, in rank order.
  Words gather(const std::string& value);
  // Returns when every rank has left or ended.
  void leave();

  const ClusterKey& key() const { return key_; }

 private:
  // Removes the folder when it goes.
  class Notice {
   public:
    Notice(Folder folder, const ClusterKey& key, const media::Address& address);
    ~Notice();

   private:
    Folder folder_;
  };

  void connect();
  void try_to_connect();
  bool wait(const std::function<bool()>& done, TimePoint deadline);
  control::Channel& channel_to_host();

  Loop& loop_;
  Config config_;
  Folder folder_;
  ClusterKey key_;
  std::optional<MeetingHost> host_;
  std::optional<Notice> notice_;
  std::optional<control::Client> client_;
  std::optional<Words> values_;
  std::optional<std::string> refusal_;
  bool closed_ = false;
};

}  // namespace uma::tools
