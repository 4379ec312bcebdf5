#include "node/managed/sites.h"

#include <fmt/core.h>

namespace uma::node::managed {

using namespace coherence;

std::shared_ptr<Replica> Sites::replica_of(const Name& name, const Description& description) {
  if (const auto entry = replicas_.find(name); entry != replicas_.end()) return entry->second;
  if (description.bytes == 0 || description.bytes > kMaxDeviceBytes ||
      description.bytes % kPageBytes != 0 || name.site.node() != parts_.context.id) {
    throw Failure(UMA_ERROR_PROTOCOL, "a managed allocation's description is malformed");
  }
  std::shared_ptr<MemoryFile> file;
  if (description.is_private != 0) {
    file = std::make_shared<MemoryFile>(description.bytes);
  } else if (file = files_[{description.channel, name.site}].lock(); !file) {
    std::erase_if(files_, [](const auto& entry) { return entry.second.expired(); });
    file = std::make_shared<MemoryFile>(parts_.context.topology.window.bytes);
    files_[{description.channel, name.site}] = file;
  }
  auto replica = std::make_shared<Replica>(parts_, name, description, std::move(file));
  return replicas_[name] = std::move(replica);
}

std::vector<std::shared_ptr<Replica>> Sites::replicas() const {
  std::vector<std::shared_ptr<Replica>> all;
  all.reserve(replicas_.size());
  for (const auto& [name, replica] : replicas_) all.push_back(replica);
  return all;
}

void Sites::open(PortId site, const Credentials& credentials, OnOpened done) {
  const NodeId home = credentials.address.node();
  parts_.context.require_route(home);
  auto finish = [=, this, done = std::move(done)](const ReceivedMessage& answer) {
    Description description{};
    if (!answer.ok() || !Reader(answer.body).read(description)) {
      const Member& member = parts_.context.members[home];
      return done(nullptr, refusal_of(answer.ok()   ? Failure(UMA_ERROR_PROTOCOL, "a short answer")
                                      : member.lost ? Failure(answer.status(), member.why)
                                                    : Failure(answer.status(), answer.sentence())));
    }
    std::shared_ptr<Replica> replica;
    try {
      replica = replica_of({home, answer.message.allocation, site}, description);
    } catch (const Failure& failure) {
      return done(nullptr, refusal_of(failure));
    }
    done(replica, answer);
  };
  parts_.exchange.call(home, {.kind = Kind::kOpen, .site = site}, std::move(finish),
                       bytes_of(credentials));
}

void Sites::serve(const ReceivedMessage& incoming) {
  try {
    obey(incoming);
  } catch (const Failure& failure) {
    parts_.exchange.refuse(incoming, failure.status(), failure.what());
  }
}

void Sites::obey(const ReceivedMessage& incoming) {
  Exchange& exchange = parts_.exchange;
  const Message& message = incoming.message;
  const Name name{incoming.from, message.allocation, message.site};
  if (Description description{};
      message.kind == Kind::kOffer && Reader(incoming.body).read(description)) {
    replica_of(name, description);
  }
  const auto entry = replicas_.find(name);
  if (entry == replicas_.end()) {
    if (message.kind != Kind::kWaiting) exchange.refuse(incoming, UMA_ERROR_NOT_MAPPED, "");
    return;
  }
  Replica& replica = *entry->second;
  switch (message.kind) {
    case Kind::kWaiting:
      return handlers_.on_waiting(replica, incoming);
    case Kind::kEnd:
      return end(
          name, Failure(UMA_ERROR_NOT_MAPPED, "the memory has been freed"),
          [&exchange, call = ReceivedMessage{incoming.from, message}] { exchange.answer(call); });
    case Kind::kExplain: {
      const Client* late = replica.late_with(message.block);
      const std::string why =
          late == nullptr ? ""
                          : fmt::format("{} on node {} does not give it up, and may be stopped",
                                        late->name(), parts_.context.id);
      return exchange.answer(incoming, {}, bytes_of_text(why));
    }
    default:
      replica.holder().obey(incoming);
  }
}

void Sites::end(const Name& name, const Failure& why, std::function<void()> done) {
  const std::shared_ptr<Replica> replica = replicas_.extract(name).mapped();
  replica->end(why, std::move(done));
  handlers_.on_ended(*replica);
}

void Sites::on_node_lost(NodeId node, const std::string& why) {
  const Failure failure(UMA_ERROR_NODE_LOST, "the managed memory's home is gone: " + why);
  for (auto entry = replicas_.lower_bound({node});
       entry != replicas_.end() && entry->first.home == node;
       entry = replicas_.lower_bound({node})) {
    end(Name(entry->first), failure, [] {});
  }
}

}  // namespace uma::node::managed
