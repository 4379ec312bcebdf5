#include "node/memory/watchers.h"

#include <uma/memory.h>

namespace uma::node {

Watchers::Watchers(const Context& context) : context_(context) {
  context.manager.serve<messages::Revoke>(
      [this](const messages::Revoke& request, const control::Responder<control::Done>& responder) {
        const auto entry = watched_.find(request.extent.base);
        if (entry == watched_.end() || entry->second.layout.extent.key != request.extent.key) {
          return responder.reply({});
        }
        revoke(request.extent.base, [responder] { responder.reply({}); });
      });
}

void Watchers::lookup(Program& program, const program::LookupRecord& record, OnLayout done) {
  const ChannelId channel = program.identity().channel;
  if (auto entry = watched_.upper_bound(record.address); entry != watched_.begin()) {
    const Watched& known = (--entry)->second;
    if (record.address < known.layout.extent.end() && known.channel == channel &&
        (known.layout.extent.flags & UMA_PRIVATE) == 0) {
      watch(program, known.layout);
      return done(known.layout, nullptr);
    }
  }

  const messages::Lookup request{record.address, channel, record.key, context_.id};
  auto finish = [this, weak = program.weak_from_this(),
                 done = std::move(done)](const control::Reply<Layout>& reply) {
    const auto asker = weak.lock();
    if (!asker) return;
    if (!reply.ok()) {
      const Failure failure(reply.status, reply.sentence);
      return done({}, &failure);
    }
    const Layout& layout = reply.result;
    watch(*asker, layout);
    done(layout, nullptr);
  };
  // The node's own memory is found without the manager.
  context_.call_node(context_.id, request,
                     [this, request, finish](const control::Reply<Layout>& own) {
                       if (own.status != UMA_ERROR_NOT_MAPPED) return finish(own);
                       context_.manager.call(messages::Locate{request}, finish);
                     });
}

void Watchers::watch(Program& program, const Layout& layout) {
  const program::Extent& extent = layout.extent;
  // A revocation that was lost with the manager leaves an entry that the wrapped window reuses.
  if (const auto old = watched_.find(extent.base);
      old != watched_.end() && old->second.layout.extent.key != extent.key) {
    revoke(extent.base, [] {});
  }
  watched_.try_emplace(extent.base, Watched{layout, program.identity().channel})
      .first->second.programs.insert(&program);
  by_program_[&program].insert(extent.base);
}

void Watchers::revoke(VirtualAddress base, std::function<void()> done) {
  const Watched watched = std::move(watched_.extract(base).mapped());
  const auto left = std::make_shared<size_t>(watched.programs.size() + 1);
  const auto one_less = [left, done = std::move(done)](uma_status) {
    if (--*left == 0) done();
  };
  for (Program* program : watched.programs) {
    by_program_[program].erase(base);
    program->send_notice({program::Notice::kRevoke, watched.layout.extent}, {}, one_less);
  }
  one_less(UMA_OK);
}

void Watchers::on_program_gone(Program& program) {
  const auto entry = by_program_.extract(&program);
  if (entry.empty()) return;
  for (const VirtualAddress base : entry.mapped()) {
    const auto watched = watched_.find(base);
    watched->second.programs.erase(&program);
    if (watched->second.programs.empty()) watched_.erase(watched);
  }
}

std::vector<program::Extent> Watchers::extents() const {
  std::vector<program::Extent> all;
  all.reserve(watched_.size());
  for (const auto& [base, watched] : watched_) all.push_back(watched.layout.extent);
  return all;
}

void Watchers::on_node_lost(NodeId node) {
  std::vector<VirtualAddress> dead;
  for (const auto& [base, watched] : watched_) {
    if (watched.layout.extent.address.node() == node) dead.push_back(base);
  }
  for (const VirtualAddress base : dead) revoke(base, [] {});
}

}  // namespace uma::node
