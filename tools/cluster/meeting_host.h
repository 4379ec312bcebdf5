// Rank 0's side of the meeting of one job's wrappers.
#pragma once

#include <list>
#include <optional>

#include "net/control/channel_ends.h"

namespace uma::tools {

// A wrapper that is merely slow must not be taken for gone: its node would stop.
inline constexpr Duration kMeetingSilence = 10min;

// Serves "gather", which gives every rank all the ranks' values, and "leave".
class MeetingHost {
 public:
  MeetingHost(Loop& loop, const std::string& listen, const ClusterKey& key, unsigned size);

  media::Address address() const { return server_.address(); }
  // Those that the current gather waits for.
  std::vector<unsigned> missing() const;
  // Whether every rank has called "leave", or is gone.
  bool all_left() const;

 private:
  struct Guest {
    std::string value;
    std::optional<control::Responder> waiting;
    bool left = false;
  };

  void admit(std::unique_ptr<control::Channel> channel);
  void gather(Guest& guest, const std::string& value, const control::Responder& responder);
  void lose(unsigned rank);

  std::vector<Guest> guests_;
  std::optional<Failure> broken_;
  std::list<std::unique_ptr<control::Channel>> channels_;
  control::Server server_;
};

}  // namespace uma::tools
