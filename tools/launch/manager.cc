// Finds the manager through a folder or an address, and waits for its fabric.
#include "tools/launch/manager.h"

#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "net/link/key_file.h"
#include "net/messages/membership.h"
#include "net/messages/status.h"
#include "tools/launch/files.h"

namespace uma::tools {
namespace {

constexpr size_t kMaxDaemonsNamed = 8;

ClusterKey key_of(const Folder& folder) {
  if (access(folder.key_file().c_str(), R_OK) == 0) return load_key(folder.key_file());
  if (errno == EACCES) {
    throw Failure(UMA_ERROR_ACCESS_DENIED,
                  fmt::format("only the owner of the fabric in {} can do this", folder.path()));
  }
  throw Failure(UMA_ERROR_NO_FABRIC,
                fmt::format("no fabric runs in {}; start one with `uma up`", folder.path()));
}

}  // namespace

media::Address read_address(const std::string& path) {
  const auto text = read_file(path);
  if (!text) throw_errno("cannot read " + path);
  return media::Address::parse(text->substr(0, text->find_last_not_of('\n') + 1));
}

Manager::Manager(const Folder& folder)
    : address_([path = folder.address_file()] { return read_address(path); }),
      key_(key_of(folder)) {}

Manager::Manager(const media::Address& address, const std::string& key_file)
    : address_([address] { return address; }), key_(load_key(key_file)) {}

Json Manager::status(Duration limit) const { return call(AsJson<messages::GetStatus>{}, limit); }

std::unique_ptr<control::Client> Manager::connect(Loop& loop,
                                                  control::Client::Handlers handlers) const {
  handlers.address = address_;
  return std::make_unique<control::Client>(loop, key_, handlers);
}

void Manager::wait_until_ready(Loop& loop, Duration limit,
                               const std::function<void()>& check) const {
  bool ready = false;
  std::optional<Failure> refusal;
  const auto on_reply = [&](const control::Outcome& reply) {
    ready = reply.ok();
    if (!ready && reply.answered) refusal.emplace(reply.status, reply.sentence);
  };
  const auto ask = [&](control::Channel& channel) {
    channel.call(messages::WaitReady{}, on_reply);
  };
  const auto on_attempt_failed = [&](const Failure& failure) {
    if (failure.status() == UMA_ERROR_ACCESS_DENIED) refusal = failure;
  };
  const control::Client client(loop, key_, {address_, ask, {}, on_attempt_failed});
  const TimePoint deadline = Clock::now() + limit;
  while (!loop.run_until([&] { return ready; }, std::min(deadline, Clock::now() + 50ms))) {
    check();
    if (refusal) throw Failure(*refusal);
    if (Clock::now() < deadline) continue;
    throw Failure(UMA_ERROR_TIMEOUT, fmt::format("the fabric is not ready after {:g} s: {}",
                                                 to_seconds(limit), explain_delay()));
  }
}

std::string Manager::explain_delay() const {
  std::vector<std::string> late;
  try {
    late = daemons_not_up(status(2s));
  } catch (const Failure& failure) {
    return failure.what();
  }
  if (late.empty()) return "every daemon runs, but some node cannot link to some switch";
  std::string list = late[0];
  for (size_t i = 1; i < std::min(late.size(), kMaxDaemonsNamed); ++i) list += ", " + late[i];
  if (late.size() <= kMaxDaemonsNamed) return list;
  return fmt::format("{}, and {} more", list, late.size() - kMaxDaemonsNamed);
}

std::vector<std::string> daemons_not_up(const Json& status) {
  std::vector<std::string> sentences;
  const auto scan = [&](const char* list, const char* kind, const char* number) {
    for (const Json& daemon : status.at(list)) {
      const std::string state = daemon.at("state");
      if (state == "up") continue;
      sentences.push_back(fmt::format("{}-{} {} {}", kind, daemon.at(number).get<unsigned>(),
                                      state == "left" ? "has" : "is", state));
    }
  };
  scan("switches", "switch", "plane");
  scan("nodes", "node", "id");
  return sentences;
}

}  // namespace uma::tools
