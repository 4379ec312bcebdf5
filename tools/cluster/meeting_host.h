// Rank 0's side of the meeting of one job's wrappers.
#pragma once

#include <list>
#include <optional>

#include "net/control/channel_ends.h"
#include "net/control/methods.h"

namespace uma::tools {

// A wrapper that is merely slow must not be taken for gone: its node would stop.
inline constexpr Duration kMeetingSilence = 10min;

struct MeetingSeat {
  unsigned rank = 0;
  unsigned size = 0;
  UMA_FIELDS(rank, size)
};

// Gives every rank all the ranks' values.
struct GatherValues {
  static constexpr auto kMethod = "gather";
  using Result = std::vector<std::string>;

  MeetingSeat seat;
  std::string value;
  UMA_FIELDS(seat, value)
};

// It is never answered: the meeting ends once every rank has called it.
struct LeaveMeeting {
  static constexpr auto kMethod = "leave";
  using Result = control::Done;

  MeetingSeat seat;
  UMA_FIELDS(seat)
};

class MeetingHost {
 public:
  MeetingHost(Loop& loop, const std::string& listen, const ClusterKey& key, unsigned size);

  media::Address address() const { return server_.address(); }
  // Those that the current gather waits for.
  std::vector<unsigned> missing() const;
  // Whether every rank has left, or is gone.
  bool all_left() const;

 private:
  struct Guest {
    std::string value;
    std::optional<control::RawResponder> waiting;
    bool left = false;
  };

  // The rank behind a channel, once it has said.
  using Caller = std::optional<unsigned>;

  Guest& guest_at(Caller& caller, const MeetingSeat& seat);
  void admit(std::unique_ptr<control::Channel> channel);
  void gather(Guest& guest, const std::string& value, const control::RawResponder& responder);
  void lose(unsigned rank);

  control::Methods<Caller&> methods_;
  std::vector<Guest> guests_;
  std::optional<Failure> broken_;
  std::list<std::unique_ptr<control::Channel>> channels_;
  control::Server server_;
};

}  // namespace uma::tools
