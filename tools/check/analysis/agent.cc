#include "tools/check/analysis/agent.h"

#include <algorithm>
#include <utility>

namespace uma::check {
namespace {

constexpr uint64_t kMaxClusterBlocks = 64;
constexpr size_t kMaxCommits = 1024;

uint8_t member_at_zero(const Event& striped) {
  return static_cast<uint8_t>(striped.warp + 1 - striped.place / striped.word);
}

}  // namespace

// A warp has no state of its own until it synchronizes, and most never do.
Agent::Agent(Process& process, Root& root, const Event& event, Time now)
    : process_(process),
      root_(root),
      event_(event),
      is_lenient_(event.actor == Actor::kStream ||
                  (event.actor != Actor::kWarp && !process.is_strict)),
      own_{{root.number}, now},
      past_(&root.launch) {
  if (event.actor == Actor::kStream) {
    member_ = &root.own;
    if (!member_->past) member_->past.emplace();
  } else if (event.actor != Actor::kWarp) {
    own_.key.group = (event.actor == Actor::kThread ? event.agent : event.block) + 1;
    member_ = &root.members[own_.key.group];
  } else {
    own_.key.group = event.block + 1;
    own_.key.member =
        event.has(kStriped) ? striped_member(event.word, member_at_zero(event)) : event.warp + 1U;
    const auto known = root.clusters.find(event.block / root.cluster_blocks);
    if (known == root.clusters.end()) return;
    cluster_ = known->second.get();
    Block& its = block();
    synced_ = {{root.number, Stage::kIssued, own_.key.group}, its.synced};
    if (its.past) past_ = &*its.past;
    if (event.warp < its.warps.size() && !event.has(kStriped)) member_ = &its.warps[event.warp];
  }
  if (member_ != nullptr && member_->past) past_ = &*member_->past;
}

Agent Agent::for_part(const Event& part) const { return {process_, root_, part, own_.time}; }

Cluster& Agent::cluster() {
  if (cluster_ != nullptr) return *cluster_;
  auto& cluster = root_.clusters[event_.block / root_.cluster_blocks];
  if (!cluster) cluster = std::make_unique<Cluster>(std::vector<Block>(root_.cluster_blocks));
  return *(cluster_ = cluster.get());
}

Block& Agent::block() { return cluster().blocks[event_.block % root_.cluster_blocks]; }

Member& Agent::member() {
  if (member_ != nullptr) return *member_;
  std::vector<Member>& warps = block().warps;
  warps.resize(event_.warp + size_t{1});
  return *(member_ = &warps.back());
}

Past& Agent::change_past() {
  std::optional<Past>& past = member().past;
  if (!past) past = *past_;
  past_ = &*past;
  return *past;
}

Origin Agent::origin() const {
  const bool is_warp = event_.actor == Actor::kWarp;
  const bool is_small = event_.bytes <= kWordBytes;
  return {.stack = event_.stack,
          .flags = event_.flags & ~kStriped,
          .agent = event_.agent,
          .root = root_.number,
          .process_root = process_.threads.number,
          .device = event_.device != 0 ? event_.device : root_.device,
          .cluster_blocks = root_.cluster_blocks,
          .process = event_.process,
          .actor = event_.actor,
          .scope = event_.scope,
          .space = event_.space,
          .writes = event_.kind == Kind::kWrite,
          .is_word = !is_warp && is_small && !event_.has(kData),
          .is_small = is_small};
}

Access Agent::access(Site& site) const {
  Access access{.time = own_.time,
                .address = event_.address,
                .site = &site,
                .group = own_.key.group,
                .bytes = static_cast<uint32_t>(std::min<uint64_t>(event_.bytes, UINT32_MAX)),
                .alias = static_cast<uint16_t>(tag_of_word(event_.address - event_.place) >> 16),
                .member = static_cast<uint8_t>(own_.key.member)};
  if (event_.has(kStriped)) {
    access.is_striped = true;
    access.address -= event_.place;
    access.tag = event_.word;
  } else if (event_.has(kSignalled)) {
    access.tag = tag_of_word(event_.word);
  } else if (event_.has(kAsync)) {
    access.tag =
        tag_of_groups(event_.block % root_.cluster_blocks, event_.warp, event_.has(kAsyncProxy));
  }
  return access;
}

Clock Agent::snapshot() const {
  Clock clock = past_->clock;
  clock.join(synced_);
  clock.join(own_);
  return clock;
}

// `common` has most of what each sibling knows, so the result usually shares its storage.
Clock Agent::shared_view() const {
  Clock clock = root_.common;
  clock.join(past_->clock);
  return clock;
}

Clock Agent::published() const {
  if (!is_lenient_) return snapshot();
  Clock clock = shared_view();
  clock.join(Moment{{root_.number}, own_.time});
  return clock;
}

void Agent::learn(const Clock& clock) {
  if (clock.empty()) return;
  change_past().clock.join(clock);
  if (is_lenient_) root_.common.join(past_->clock);
}

void Agent::learn(const Moment& moment) {
  Clock clock;
  clock.join(moment);
  learn(clock);
}

void Agent::release(Scope scope) {
  if (is_lenient_) return;
  const Clock clock = snapshot();
  for (const Scope narrower : kScopes) {
    if (reaches(scope, narrower)) change_past().released[narrower] = clock;
  }
}

void Agent::acquire(Scope scope) {
  if (member_ == nullptr) return;
  for (const Scope narrower : kScopes) {
    if (reaches(scope, narrower)) learn(std::exchange(member_->pending[narrower], {}));
  }
  if (!member_->past) return;
  for (Hearing& hearing : member_->past->hearings) {
    hearing.was_fenced |= hearing.poll.moment().key == own_.key;
  }
}

void Agent::fence_proxies() {
  Clock clock = snapshot();
  if (event_.has(kAsyncProxy)) clock.advance_to(Stage::kAsyncFenced);
  if (event_.has(kAliasProxy)) clock.advance_to(Stage::kAliasFenced);
  learn(clock);
}

void Agent::quiet() {
  Clock clock = snapshot();
  clock.advance_to(Stage::kQuieted);
  learn(clock);
}

Message Agent::compose(const Access& write, const Clock& landed) const {
  Message message{.write = write, .teaches_own_past = is_lenient_, .block_synced = synced_.time};
  message.known = is_lenient_ ? shared_view() : past_->clock;
  const bool releases = is_lenient_ || event_.has(kReleases);
  const Clock all = !releases ? Clock() : is_lenient_ ? message.known : snapshot();
  const Clock& fenced = past_->released[Scope::kBlock];
  message.released = releases ? all : fenced.empty() ? past_->released[Scope::kSystem] : fenced;
  for (const Scope scope : kScopes) {
    const auto domain = write.domain(scope);
    if (!domain || !reaches(event_.scope, scope)) continue;
    Clock clock = releases ? all : past_->released[scope];
    clock.join(landed);
    message.lesson.add(*domain, clock);
  }
  return message;
}

void Agent::receive(const Access& read, const Sighting& sighting) {
  const bool acquires = is_lenient_ || event_.has(kAcquires);
  for (const Scope scope : kScopes) {
    if (!reaches(event_.scope, scope)) continue;
    const Clock clock = sighting.lesson.of(read.domain(scope));
    if (acquires) {
      learn(clock);
    } else if (!clock.empty()) {
      member().pending[scope].join(clock);
    }
  }
  if (sighting.seen || sighting.not_counted) {
    change_past().hear({read, sighting.seen, sighting.not_counted, acquires, sighting.is_stale});
  }
}

// Between two kernels, a stream acquires and releases in every scope and for every proxy.
void Agent::launch() {
  end_kernel();
  root_.device = event_.device;
  root_.cluster_blocks = std::clamp<uint64_t>(event_.value, 1, kMaxClusterBlocks);
  root_.launch = {published(), {}, past_->hearings};
  root_.launch.clock.advance_to(Stage::kAsyncFenced);
  root_.launch.clock.advance_to(Stage::kAliasFenced);
  // The kernel's own blocks know all that already.
  for (const Scope scope : {Scope::kSystem, Scope::kGpu})
    root_.launch.released[scope] = root_.launch.clock;
}

void Agent::end_kernel() {
  for (const auto& [group, member] : std::exchange(root_.members, {})) retire(member);
  for (const auto& [number, cluster] : std::exchange(root_.clusters, {})) retire(*cluster);
  Past& past = change_past();
  past.join(std::exchange(root_.ended, {}));
  cover_kernel(past.clock);
  root_.launch = {};
}

void Agent::retire(const Member& member) {
  if (!member.past && std::ranges::all_of(member.pending, &Clock::empty)) return;
  if (member.past) root_.ended.join({member.past->clock, {}, member.past->hearings});
  for (const Clock& pending : member.pending) root_.ended.clock.join(pending);
  cover_kernel(root_.ended.clock);  // which drops the entries of its blocks and warps
}

void Agent::cover_kernel(Clock& clock) const {
  for (const Stage stage : {Stage::kIssued, Stage::kAsyncFenced, Stage::kAliasFenced,
                            Stage::kQuieted, Stage::kSignalled}) {
    clock.join(Moment{{root_.number, stage}, own_.time});
  }
}

void Agent::retire(const Cluster& cluster) {
  for (const Block& block : cluster.blocks) {
    retire(Member{block.past});
    for (const Member& warp : block.warps) retire(warp);
  }
}

void Agent::end_block() {
  if (event_.actor == Actor::kBlock) {
    retire(root_.members.extract(own_.key.group).mapped());
  } else if (cluster_ != nullptr) {
    retire(*cluster_);
    root_.clusters.erase(event_.block / root_.cluster_blocks);
  }
}

// It passes on the warps' releases too: programs often let all threads fence, and one signal.
void Agent::sync_block() {
  Block& its = block();
  its.synced = own_.time;
  std::optional<Past> joined;
  for (Member& warp : its.warps) {
    if (!warp.past) continue;
    if (joined) joined->join(*warp.past);
    if (!joined) joined = std::move(warp.past);
    warp.past.reset();
  }
  if (joined) its.past = std::move(joined);
}

void Agent::pass_barrier() {
  Cluster::Barrier& barrier = cluster().barriers[event_.address];
  if (event_.kind == Kind::kBarrierArrive) {
    barrier.gathering.join(*past_);
    barrier.gathering.clock.join(synced_);
    barrier.gathering.clock.join(own_);
  } else if (event_.kind == Kind::kBarrierComplete) {
    barrier.completed = std::exchange(barrier.gathering, {});
  } else {
    change_past().join(barrier.completed);
  }
}

void Agent::commit_group() {
  std::vector<Time>& commits = member().commits[event_.address != 0];
  if (commits.size() == kMaxCommits) commits.erase(commits.begin());
  commits.push_back(own_.time);
}

void Agent::wait_groups() {
  std::vector<Time>& commits = member().commits[event_.address != 0];
  if (commits.size() <= event_.value) return;
  const auto unfinished = commits.end() - static_cast<ptrdiff_t>(event_.value);
  const uint32_t blocks = root_.cluster_blocks;
  const uint32_t tag = tag_of_groups(event_.block % blocks, event_.warp, event_.address != 0);
  learn(Moment{{root_.number, Stage::kSignalled, event_.block / blocks + 1, tag}, unfinished[-1]});
  commits.erase(commits.begin(), unfinished);
}

}  // namespace uma::check
