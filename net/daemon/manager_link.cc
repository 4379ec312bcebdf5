#include "net/daemon/manager_link.h"

#include <unistd.h>

#include <fstream>

#include "base/host.h"
#include "base/log/log.h"
#include "net/chaos/link_faults.h"
#include "net/chaos/victim.h"
#include "net/messages/chaos.h"

namespace uma::control {
namespace {

constexpr Duration kRetryInterval = 20ms;
constexpr Duration kJoinInterval = 250ms;

}  // namespace

struct ManagerLink::RetriedCall {
  std::string method;
  Document params;
  OnRawReply on_reply;
  TimePoint deadline;
  std::string not_ready;  // the manager's last reason
};

ManagerLink::ManagerLink(Loop& loop, const DaemonOptions& options, messages::Role role,
                         Handlers handlers)
    : loop_(loop),
      options_(options),
      role_(role),
      handlers_(std::move(handlers)),
      retry_timer_(loop, [this] { retry(); }),
      join_timer_(loop, [this] { join(); }),
      client_(loop, options.key,
              {.address = [this] { return address(); },
               .on_up = [this](Channel&) { join(); },
               .channel = {.on_call = std::bind_front(&ManagerLink::dispatch_call, this),
                           .on_notification =
                               std::bind_front(&ManagerLink::dispatch_notification, this),
                           .on_close =
                               [this](const Failure& reason) {
                                 log::info("lost the manager: {}", reason.what());
                                 joined_ = false;
                               }},
               .on_attempt_failed =
                   [this](const Failure& reason) {
                     if (reason.status() == UMA_ERROR_ACCESS_DENIED ||
                         reason.status() == UMA_ERROR_PROTOCOL) {
                       note_refusal(reason.what());
                     }
                   },
               .wrap_medium =
                   std::bind_front(chaos::with_link_faults, std::ref(loop), chaos::kControlWire)}) {
  serve<messages::Obey>([&loop](const messages::Obey& message) {
    chaos::inflict_on_self(loop, message.order);
    return messages::Struck{};
  });
  if (!options.manager.empty()) address();  // a misspelt one is reported now
}

ManagerLink::~ManagerLink() {
  if (joined_ && !must_start_over_) notify(messages::Leave{});
}

media::Address ManagerLink::address() const {
  std::string text = options_.manager;
  if (text.empty() && !std::getline(std::ifstream(options_.manager_file), text)) {
    throw Failure(UMA_ERROR_NO_MANAGER, "cannot read " + options_.manager_file);
  }
  return media::Address::parse(text);
}

void ManagerLink::join() {
  join_timer_.cancel();
  if (client_.channel() == nullptr) return;
  messages::Join message{
      .role = role_, .number = options_.number, .pid = getpid(), .host = host_name()};
  if (topology_) message.topology = topology_text_;
  handlers_.describe(message);
  client_.channel()->call(message, std::bind_front(&ManagerLink::finish_join, this));
}

void ManagerLink::finish_join(const Reply<messages::Admission>& reply) {
  if (!reply.answered) return;
  if (reply.status == UMA_ERROR_STALE_HANDLE) return start_over(reply.sentence);
  if (!reply.ok()) {
    note_refusal(reply.sentence);
    join_timer_.set_after(kJoinInterval);
    return;
  }
  if (!topology_) {
    topology_text_ = reply.result.topology;
    topology_ = with_bays(parse_topology(topology_text_));
  }
  client_.channel()->set_dead_after(topology_->peer_timeout);
  joined_ = true;
  refusal_.clear();
  // A daemon that cannot set itself up must end, and the channel would only log the exception.
  try {
    handlers_.on_joined();
  } catch (const Failure& failure) {
    loop_.post([failure] { throw Failure(failure); });
  }
  retry();
}

void ManagerLink::start_over(const std::string& reason) {
  log::warning("starting over: {}", reason);
  must_start_over_ = true;
  loop_.stop();
}

void ManagerLink::note_refusal(const std::string& sentence) {
  if (std::exchange(refusal_, sentence) != sentence) log::error("cannot join: {}", sentence);
}

void ManagerLink::call_raw(const std::string& method, const Document& params, OnRawReply on_reply) {
  send(std::make_shared<RetriedCall>(
      RetriedCall{method, params, std::move(on_reply), loop_.now() + topology_->peer_timeout}));
}

void ManagerLink::send(const std::shared_ptr<RetriedCall>& call) {
  if (!joined_ || client_.channel() == nullptr) return postpone(call);
  client_.channel()->call_raw(call->method, call->params, [this, call](const RawReply& reply) {
    if (reply.answered && reply.status != UMA_ERROR_NOT_READY) return call->on_reply(reply);
    call->not_ready = reply.answered ? reply.sentence : "";
    postpone(call);
  });
}

void ManagerLink::postpone(const std::shared_ptr<RetriedCall>& call) {
  postponed_.push_back(call);
  if (retry_timer_.deadline() == kNever) retry_timer_.set_after(kRetryInterval);
}

void ManagerLink::retry() {
  for (const auto& call : std::exchange(postponed_, {})) {
    if (loop_.now() < call->deadline) {
      send(call);
    } else if (!call->not_ready.empty()) {
      call->on_reply({{UMA_ERROR_NODE_LOST, call->not_ready}});
    } else {
      call->on_reply({{UMA_ERROR_NO_MANAGER,
                       fmt::format("the manager has not answered for {:g} s; see `uma status`",
                                   to_seconds(topology_->peer_timeout))}});
    }
  }
}

media::Config medium_of(const Topology& topology, const std::string& name) {
  return {name, topology.verbs.device, static_cast<int>(topology.verbs.port),
          topology.verbs.gid_index};
}

EndpointConfig endpoint_of(const Topology& topology, const ClusterKey& key, uint64_t salt) {
  EndpointConfig config{.key = key};
  config.plain = topology.trusted_network ? PlainLinks::kAnywhere : PlainLinks::kOnThisHost;
  config.link.dead_after = topology.peer_timeout;
  config.link.faults = {.drop = topology.faults.drop,
                        .corrupt = topology.faults.corrupt,
                        .seed = topology.faults.seed * 0x9E37'79B9'7F4A'7C15 + salt};
  return config;
}

}  // namespace uma::control
