// The manager keeps no list: the news is repeated, for ranks that attach later and for a new
// manager.
#include "tools/launch/ended_ranks.h"

namespace uma::tools {
namespace {

// A job whose ranks end together is over before the first telling.
constexpr Duration kTellingInterval = 500ms;

}  // namespace

EndedRanks::EndedRanks(Loop& loop, const Folder& fabric, std::string job)
    : loop_(loop), fabric_(fabric), news_{std::move(job)}, timer_(loop, [this] { tell(); }) {}

void EndedRanks::add(unsigned rank) {
  if (rank >= collective::kMaxTeamRanks) return;
  if (news_.ranks.empty()) timer_.set_after(kTellingInterval);
  news_.ranks.push_back(rank);
}

void EndedRanks::tell() {
  if (!manager_) {
    try {
      manager_ = Manager(fabric_).connect(
          loop_, {.on_up = [this](control::Channel& channel) { channel.notify(news_); }});
    } catch (const Failure&) {
      return;  // Only the fabric's owner has its key.
    }
  } else if (control::Channel* channel = manager_->channel()) {
    channel->notify(news_);
  }
  timer_.set_after(kTellingInterval);
}

}  // namespace uma::tools
