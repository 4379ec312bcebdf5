#include "node/managed/sites.h"

#include <fmt/core.h>

namespace uma::node::managed {

using namespace coherence;

std::shared_ptr<Replica> Sites::replica_of(const Name& name, const Description& description) {
  if (const auto entry = replicas_.find(name); entry != replicas_.end()) return entry->second;
  if (description.bytes == 0 || description.bytes > kMaxDeviceBytes ||
      description.bytes % kPageBytes != 0 || name.site.node() != commons_.context.id) {
    throw Failure(UMA_ERROR_PROTOCOL, "a managed allocation's description is malformed");
  }
  std::shared_ptr<MemoryFile> file;
  if (description.is_private != 0) {
    file = std::make_shared<MemoryFile>(description.bytes);
  } else if (file = files_[{description.channel, name.site}].lock(); !file) {
    std::erase_if(files_, [](const auto& entry) { return entry.second.expired(); });
    file = std::make_shared<MemoryFile>(commons_.context.topology.window.bytes);
    files_[{description.channel, name.site}] = file;
  }
  auto replica = std::make_shared<Replica>(commons_, name, description, std::move(file));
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
  commons_.context.require_route(home);
  auto finish = [=, this, done = std::move(done)](const Letter& answer) {
    Description description{};
    if (!answer.ok() || !Reader(answer.body).read(description)) {
      const Member& member = commons_.context.members[home];
      return done(nullptr, letter_of(answer.ok()   ? Failure(UMA_ERROR_PROTOCOL, "a short answer")
                                     : member.lost ? Failure(answer.status(), member.why)
                                                   : Failure(answer.status(), answer.sentence())));
    }
    std::shared_ptr<Replica> replica;
    try {
      replica = replica_of({home, answer.message.allocation, site}, description);
    } catch (const Failure& failure) {
      return done(nullptr, letter_of(failure));
    }
    done(replica, answer);
  };
  commons_.exchange.call(home, {.kind = Kind::kOpen, .site = site}, std::move(finish),
                         bytes_of(credentials));
}

void Sites::serve(const Letter& letter) {
  try {
    obey(letter);
  } catch (const Failure& failure) {
    commons_.exchange.refuse(letter, failure.status(), failure.what());
  }
}

void Sites::obey(const Letter& letter) {
  Exchange& exchange = commons_.exchange;
  const Message& message = letter.message;
  const Name name{letter.from, message.allocation, message.site};
  if (Description description{};
      message.kind == Kind::kOffer && Reader(letter.body).read(description)) {
    replica_of(name, description);
  }
  const auto entry = replicas_.find(name);
  if (entry == replicas_.end()) {
    if (message.kind != Kind::kWaiting) exchange.refuse(letter, UMA_ERROR_NOT_MAPPED, "");
    return;
  }
  Replica& replica = *entry->second;
  switch (message.kind) {
    case Kind::kWaiting:
      return handlers_.on_waiting(replica, letter);
    case Kind::kEnd:
      return end(name, Failure(UMA_ERROR_NOT_MAPPED, "the memory has been freed"),
                 [&exchange, call = Letter{letter.from, message}] { exchange.answer(call); });
    case Kind::kExplain: {
      const Client* late = replica.late_with(message.block);
      const std::string why =
          late == nullptr ? ""
                          : fmt::format("{} on node {} does not give it up, and may be stopped",
                                        late->name(), commons_.context.id);
      return exchange.answer(letter, {}, bytes_of_text(why));
    }
    default:
      replica.holder().obey(letter);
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
