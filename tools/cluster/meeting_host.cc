// Holds each rank's call until the last one arrives.
#include "tools/cluster/meeting_host.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace uma::tools {

using control::Json;

MeetingHost::MeetingHost(Loop& loop, const std::string& listen, const ClusterKey& key,
                         unsigned size)
    : guests_(size),
      server_(loop, {listen}, key, [this](auto channel) { admit(std::move(channel)); }) {}

std::vector<unsigned> MeetingHost::missing() const {
  std::vector<unsigned> ranks;
  for (unsigned rank = 0; rank < guests_.size(); ++rank) {
    if (!guests_[rank].waiting) ranks.push_back(rank);
  }
  return ranks;
}

bool MeetingHost::all_left() const { return std::ranges::all_of(guests_, &Guest::left); }

void MeetingHost::admit(std::unique_ptr<control::Channel> channel) {
  const auto rank = std::make_shared<std::optional<unsigned>>();
  const auto on_call = [this, rank](const std::string& method, const Json& params,
                                    const control::Responder& responder) {
    const unsigned claimed = params.at("rank");
    if (params.at("size") != guests_.size() || claimed >= guests_.size()) {
      throw Failure(UMA_ERROR_MISMATCH, "the ranks disagree on the job's size");
    }
    *rank = claimed;
    if (method == "gather") return gather(guests_[claimed], params.at("value"), responder);
    // The answer is the end of the meeting.
    guests_[claimed].waiting = responder;
    guests_[claimed].left = true;
  };
  const auto on_close = [this, rank](const Failure&) {
    if (*rank) lose(**rank);
  };
  channel->set_dead_after(kMeetingSilence);
  channel->set_handlers({.on_call = on_call, .on_close = on_close});
  channels_.push_back(std::move(channel));
}

void MeetingHost::gather(Guest& guest, const std::string& value,
                         const control::Responder& responder) {
  if (broken_) throw Failure(*broken_);
  if (guest.waiting) throw Failure(UMA_ERROR_MISMATCH, "two processes have the same job and rank");
  guest.value = value;
  guest.waiting = responder;
  if (!missing().empty()) return;
  Json values = Json::array();
  for (const Guest& each : guests_) values.push_back(each.value);
  for (Guest& each : guests_) std::exchange(each.waiting, std::nullopt)->reply(values);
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
