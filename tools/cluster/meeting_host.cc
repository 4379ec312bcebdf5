// Holds each rank's call until the last one arrives.
#include "tools/cluster/meeting_host.h"

#include <fmt/core.h>

#include <algorithm>

namespace uma::tools {

MeetingHost::MeetingHost(Loop& loop, const std::string& listen, const ClusterKey& key,
                         unsigned size)
    : guests_(size),
      server_(loop, {listen}, key, [this](auto channel) { admit(std::move(channel)); }) {
  methods_.serve<GatherValues>(
      [this](Caller& caller, const GatherValues& call, const control::RawResponder& responder) {
        gather(guest_at(caller, call.seat), call.value, responder);
      });
  methods_.serve<LeaveMeeting>(
      [this](Caller& caller, LeaveMeeting call, const control::RawResponder& responder) {
        Guest& guest = guest_at(caller, call.seat);
        guest.waiting = responder;
        guest.left = true;
      });
}

MeetingHost::Guest& MeetingHost::guest_at(Caller& caller, const MeetingSeat& seat) {
  if (seat.size != guests_.size() || seat.rank >= guests_.size()) {
    throw Failure(UMA_ERROR_MISMATCH, "the ranks disagree on the job's size");
  }
  caller = seat.rank;
  return guests_[seat.rank];
}

std::vector<unsigned> MeetingHost::missing() const {
  std::vector<unsigned> ranks;
  for (unsigned rank = 0; rank < guests_.size(); ++rank) {
    if (!guests_[rank].waiting) ranks.push_back(rank);
  }
  return ranks;
}

bool MeetingHost::all_left() const { return std::ranges::all_of(guests_, &Guest::left); }

void MeetingHost::admit(std::unique_ptr<control::Channel> channel) {
  const auto rank = std::make_shared<Caller>();
  const auto on_call = [this, rank](const auto&... call) {
    methods_.dispatch_call(*rank, call...);
  };
  const auto on_close = [this, rank](const Failure&) {
    if (*rank) lose(**rank);
  };
  channel->set_dead_after(kMeetingSilence);
  channel->set_handlers({.on_call = on_call, .on_close = on_close});
  channels_.push_back(std::move(channel));
}

void MeetingHost::gather(Guest& guest, const std::string& value,
                         const control::RawResponder& responder) {
  if (broken_) throw Failure(*broken_);
  if (guest.waiting) throw Failure(UMA_ERROR_MISMATCH, "two processes have the same job and rank");
  guest.value = value;
  guest.waiting = responder;
  if (!missing().empty()) return;
  GatherValues::Result values;
  for (const Guest& each : guests_) values.push_back(each.value);
  const auto result = control::Document::of(values);
  for (Guest& each : guests_) std::exchange(each.waiting, std::nullopt)->reply(result);
}

void MeetingHost::lose(unsigned rank) {
  guests_[rank].left = true;
  if (!broken_) {
    broken_.emplace(UMA_ERROR_RANK_LOST,
                    fmt::format("rank {} ended before the fabric was up", rank));
  }
  for (Guest& guest : guests_) {
    if (guest.waiting && !guest.left) std::exchange(guest.waiting, std::nullopt)->fail(*broken_);
  }
}

}  // namespace uma::tools
