// Every rank's side of the meeting, rank 0's included.
#include "tools/cluster/meeting.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/fd.h"
#include "net/link/key_file.h"
#include "tools/cluster/network.h"
#include "tools/launch/files.h"
#include "tools/launch/manager.h"

namespace uma::tools {
namespace {

constexpr Duration kPause = 50ms;
constexpr const char* kHostGone = "rank 0 ended before the fabric was up";

// A job's name may hold anything. With no key, this is a plain hash.
Folder folder_for(const Meeting::Config& config) {
  uint64_t hash = 0;
  const auto digest =
      ClusterKey().hash("job folder", bytes_at(config.job.data(), config.job.size()));
  std::memcpy(&hash, digest.data(), sizeof hash);
  return Folder(fmt::format("{}/.uma-wrap-{}-{:016x}", config.shared_dir, geteuid(), hash));
}

}  // namespace

Meeting::Notice::Notice(Folder folder, const ClusterKey& key, const media::Address& address)
    : folder_(std::move(folder)) {
  if (mkdir(folder_.path().c_str(), 0700) != 0 && errno != EEXIST) {
    throw_errno("cannot make " + folder_.path() + " (--shared-dir)");
  }
  folder_.check_owner();
  save_key(key, folder_.key_file());
  write_file(folder_.address_file(), address.to_string() + "\n");
}

Meeting::Notice::~Notice() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_.path(), ignored);
}

Meeting::Meeting(Loop& loop, Config config)
    : loop_(loop), config_(std::move(config)), folder_(folder_for(config_)) {
  if (config_.rank == 0) {
    key_ = ClusterKey::generate(system_random());
    host_.emplace(loop, config_.listen, key_, config_.size);
    notice_.emplace(folder_, key_, host_->address());
  }
  connect();
}

Words Meeting::gather(const std::string& value) {
  values_.reset();
  channel_to_host().call(GatherValues{{config_.rank, config_.size}, value},
                         [this](const auto& reply) {
                           if (reply.ok()) values_ = reply.result;
                           if (!reply.ok()) refusal_ = reply.answered ? reply.sentence : kHostGone;
                         });
  // Rank 0 gives up first, since only it can say who is missing.
  const TimePoint deadline = Clock::now() + config_.limit + (host_ ? 0s : 10s);
  wait([this] { return values_ || refusal_; }, deadline);
  notice_.reset();
  if (values_) return *values_;
  if (refusal_) throw Failure(UMA_ERROR_RANK_LOST, *refusal_);
  const std::vector<unsigned> missing = host_ ? host_->missing() : std::vector<unsigned>{0};
  throw Failure(UMA_ERROR_TIMEOUT,
                fmt::format("{} did not arrive in {:g} s, rank {} first; every host must share {} "
                            "(--shared-dir) and reach {} (--interface)",
                            counted(missing.size(), "rank"), to_seconds(config_.limit),
                            missing.empty() ? 0 : missing[0], config_.shared_dir, config_.listen));
}

void Meeting::leave() {
  if (closed_) return;
  channel_to_host().call(LeaveMeeting{{config_.rank, config_.size}},
                         [this](const control::Outcome&) { closed_ = true; });
  wait([this] { return host_ ? host_->all_left() : closed_; }, kNever);
}

void Meeting::connect() {
  const TimePoint deadline = Clock::now() + config_.limit;
  for (;;) {
    try {
      return try_to_connect();
    } catch (const Failure& failure) {
      client_.reset();
      if (Clock::now() >= deadline) {
        throw Failure(UMA_ERROR_TIMEOUT,
                      fmt::format("rank {} on {} cannot reach rank 0: {}; check --shared-dir and "
                                  "--interface",
                                  config_.rank, host_name(), failure.what()));
      }
    }
    wait([] { return false; }, Clock::now() + kPause);
  }
}

// The files are read again each time: they may be an earlier job's, with the same name.
void Meeting::try_to_connect() {
  // Opening a folder makes NFS forget that a name in it was missing.
  for (const std::string& path : {config_.shared_dir, folder_.path()}) {
    Fd(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)).reset();
  }
  folder_.check_owner();
  const media::Address address = read_address(folder_.address_file());
  key_ = load_key(folder_.key_file());
  const auto failure = std::make_shared<std::optional<Failure>>();
  client_.emplace(
      loop_, key_,
      control::Client::Handlers{
          .address = [address] { return media::Address(address); },
          .on_up = [](control::Channel& channel) { channel.set_dead_after(kMeetingSilence); },
          .channel = {.on_close =
                          [this](const Failure&) {
                            closed_ = true;
                            client_.reset();
                          }},
          .on_attempt_failed = [failure](const Failure& reason) { *failure = reason; }});
  wait([&] { return closed_ || client_->channel() != nullptr || *failure; },
       Clock::now() + config_.limit);
  if (closed_ || client_->channel() != nullptr) return;
  throw Failure(UMA_ERROR_TIMEOUT,
                *failure ? (*failure)->what() : address.to_string() + " is silent");
}

bool Meeting::wait(const std::function<bool()>& done, TimePoint deadline) {
  while (!loop_.run_until(done, std::min(deadline, Clock::now() + kPause))) {
    config_.check();
    if (Clock::now() >= deadline) return false;
  }
  return true;
}

control::Channel& Meeting::channel_to_host() {
  if (closed_) throw Failure(UMA_ERROR_RANK_LOST, kHostGone);
  return *client_->channel();
}

}  // namespace uma::tools
