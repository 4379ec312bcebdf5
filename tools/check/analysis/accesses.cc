#include "tools/check/analysis/accesses.h"

#include "base/bytes.h"
#include "tools/check/analysis/ordering.h"

namespace uma::check {
namespace {

// A cell keeps this many unordered reads, and as many writes, of one stream or process.
constexpr size_t kMaxUnordered = 8;
// Two lines that have raced this often are no longer searched for a better reason.
constexpr uint64_t kExplanations = 64;
constexpr uint64_t kPieceBytes = 16 * kMiB;

// Whether all that would race with `earlier` also races with `later`, which comes after it.
bool stands_for(const Site& later, const Site& earlier) {
  if (earlier.writes && !later.writes) return false;
  if (!later.is_strong()) return true;
  if (earlier.has(kData)) return false;
  if (!later.is_warp() && !later.has(kAtomic) && !earlier.is_warp()) return true;
  return earlier.is_strong() && reaches(earlier.scope, later.scope);
}

// Forgetting an access can hide a race. Forgetting a witness would invent one, if its writes
// stayed.
void add(Cell& cell, const Access& access) {
  const auto is_alike = [&](const Access& other) {
    return other.site->root == access.site->root && other.site->writes == access.site->writes;
  };
  auto& accesses = cell.accesses;
  if (accesses.size() >= kMaxUnordered &&
      std::ranges::count_if(accesses, is_alike) >= ptrdiff_t{kMaxUnordered}) {
    auto victim = accesses.begin();
    for (size_t skipped = access.time % kMaxUnordered; !is_alike(*victim) || skipped-- > 0;) {
      ++victim;
    }
    const Access dropped = *victim;
    accesses.erase(victim);
    const auto was_seen = [&](const Access& other) {
      return dropped.is_witness && other.site->writes && other.time < dropped.time;
    };
    accesses.erase(std::remove_if(accesses.begin(), accesses.end(), was_seen), accesses.end());
  }
  accesses.push_back(access);
}

}  // namespace

void Accesses::take(Agent& agent, const Event& event) {
  if (event.bytes == 0 || event.bytes > kMaxDeviceBytes || event.place > ~event.bytes) return;
  const bool in_fabric = event.space == Space::kFabric || event.space == Space::kMulticast;
  const Spot spot = in_fabric ? lifetimes_.access(event) : Spot{};
  if (spot.is_freed) return;
  Site& site = sites_.of(agent.origin());
  site.note_range(event.place, event.bytes);
  site.polls |= event.has(kRepeated);
  Visit visit{agent, event, agent.access(site), spot};
  if (!event.has(kStriped)) {
    visit.access.address = event.address;
    visit.access.bytes = static_cast<uint32_t>(std::min<uint64_t>(event.bytes, UINT32_MAX));
  }

  Shadow& shadow = in_fabric                     ? fabric_
                   : event.space == Space::kHost ? agent.process().host_memory
                                                 : agent.cluster().shared_memory;
  for (uint64_t done = 0; done < event.bytes && (done == 0 || has_room_()); done += kPieceBytes) {
    pass_over(visit, shadow, event.place + done,
              event.place + std::min(event.bytes, done + kPieceBytes));
  }
  if (site.is_warp() && event.has(kAtomic | kSignalled)) learn_from_outside(visit);
  for (const Sighting& sighting : sightings_) agent.receive(visit.access, sighting);
  sightings_.clear();
}

void Accesses::pass_over(Visit& visit, Shadow& shadow, uint64_t begin, uint64_t end) {
  const Site& site = *visit.access.site;
  const bool marks_flag = site.is_word && visit.event.has(kAtomic | kRepeated);
  std::vector<std::pair<uint64_t, uint64_t>> left;
  shadow.update(begin, end, [&](Cell& cell, uint64_t place) {
    if (needs_stripes_apart(visit, cell, place)) {
      left.emplace_back(place, place + (cell.end - cell.begin));
      return;
    }
    cell.is_flag |= marks_flag;
    site.writes ? write(visit, cell, place) : read(visit, cell, place);
  });
  for (const auto& [from, to] : left) {
    shadow.unstripe(from, to);
    (this->*(visit.access.is_striped ? &Accesses::take_stripes : &Accesses::pass_over))(
        visit, shadow, from, to);
  }
}

bool Accesses::needs_stripes_apart(const Visit& visit, const Cell& cell, uint64_t place) {
  const Access& later = visit.access;
  return std::ranges::any_of(cell.accesses, [&](const Access& earlier) {
    return (earlier.is_striped || later.is_striped) &&
           (earlier.site->writes || later.site->writes) &&
           (!has_completed(earlier, place, visit.agent, visit.event.process) ||
            find_stale_view({visit.agent, earlier, later, cell, place}));
  });
}

void Accesses::take_stripes(Visit& visit, Shadow& shadow, uint64_t begin, uint64_t end) {
  for (uint64_t next = 0; begin < end; begin = next) {
    const Event part = stripe_of(visit.event, begin);
    Agent agent = visit.agent.for_part(part);
    Spot spot = visit.spot;
    spot.offset += part.place - visit.event.place;
    Visit its{agent, part, agent.access(*visit.access.site), spot};
    next = std::min(end, part.place + part.bytes);
    pass_over(its, shadow, begin, next);
  }
}

// The edges whose other end is not an access in the recording.
void Accesses::learn_from_outside(Visit& visit) {
  Agent& agent = visit.agent;
  const Event& event = visit.event;
  Root& threads = agent.process().threads;
  if (event.has(kSignalled)) {
    std::vector<uint64_t>& barriers = agent.cluster().copy_barriers;
    if (std::ranges::count(barriers, event.word) == 0) barriers.push_back(event.word);
  } else if (event.space == Space::kHost && event.kind == Kind::kWrite) {
    threads.common.join(agent.snapshot());
  } else if (event.space == Space::kHost && (sightings_.empty() || !event.has(kValued))) {
    agent.learn(threads.common);
    agent.learn(Moment{{threads.number}, visit.access.time});
  } else if (event.space == Space::kShared && event.kind == Kind::kRead &&
             std::ranges::count(agent.cluster().copy_barriers, event.place) != 0) {
    Access copies = visit.access;
    copies.tag = tag_of_word(event.place);
    agent.learn(copies.signalled());
  }
}

void Accesses::read(Visit& visit, Cell& cell, uint64_t place) {
  Agent& agent = visit.agent;
  const Event& event = visit.event;
  Access access = visit.access;
  Site& site = *access.site;
  if (!event.has(kCopied | kVague)) require_written(visit, cell, place);

  bool is_news = false;
  Time unordered_write = 0;
  for (const Access& earlier : cell.accesses) {
    if (!earlier.site->writes) continue;
    const bool is_complete = has_completed(earlier, place, agent, event.process);
    if (!is_complete && !is_witnessed(earlier, cell, agent)) {
      is_news = true;
      if (!agent.knows(earlier.moment())) unordered_write = earlier.time;
    }
    // Reading its own posted write back tells a process that it has landed.
    is_news |= earlier.site->has(kPosted) && earlier.site->process == event.process &&
               !is_witnessed(earlier, cell, agent);
  }
  // The same load before and after a write that nothing announced is a poll.
  if (site.is_word && std::ranges::any_of(cell.accesses, [&](const Access& earlier) {
        return earlier.site == &site && earlier.time < unordered_write;
      })) {
    cell.is_flag = site.polls = true;
  }
  for (const Access& earlier : cell.accesses) {
    if (earlier.site->writes && !event.has(kVague)) {
      compare(visit, {agent, earlier, access, cell, place});
    }
  }

  // `++*counter` would otherwise order itself after every other rank's.
  const bool learns = site.has(kAtomic) || (!site.is_warp() && !site.has(kUpdate));
  if (learns && cell.message) {
    if (cell.message != visit.last_before) {
      Sighting sighting = sight(cell.message, event, agent.past().clock);
      visit.last_before = cell.message;
      visit.last_after = sighting.seen;
      if (sighting.seen || sighting.not_counted) sightings_.push_back(std::move(sighting));
    }
    is_news &= visit.last_after == cell.message;
  }
  access.is_witness = learns && is_news;
  if (event.has(kVague)) return;

  const auto is_replaced = [&](const Access& earlier) {
    return !earlier.is_witness && stands_for(site, *earlier.site) &&
           has_completed(earlier, place, agent, event.process);
  };
  cell.accesses.erase(std::remove_if(cell.accesses.begin(), cell.accesses.end(), is_replaced),
                      cell.accesses.end());
  add(cell, access);
}

void Accesses::write(Visit& visit, Cell& cell, uint64_t place) {
  const Access& access = visit.access;
  if (visit.event.operation != Operation::kSet) require_written(visit, cell, place);
  decltype(cell.accesses) kept;
  bool keeps_write = false;
  bool is_reused = false;
  for (const Access& earlier : cell.accesses) {
    is_reused |= earlier.site->writes && earlier.site->stack == access.site->stack;
    const bool is_over = compare(visit, {visit.agent, earlier, access, cell, place});
    if (is_over && !(earlier.is_witness && keeps_write)) continue;
    keeps_write |= earlier.site->writes;
    kept.push_back(earlier);
    kept.back().is_witness &= keeps_write;
  }
  cell.accesses = std::move(kept);
  add(cell, access);
  const Site& site = *access.site;
  cell.message = site.is_warp() && !site.has(kAtomic) ? nullptr : message_for(visit, cell);
  cell.was_written = true;
  cell.is_reused = is_reused;
  cell.is_flag &= site.is_small;
}

MessagePtr Accesses::message_for(Visit& visit, const Cell& cell) {
  const Site& site = *visit.access.site;
  const MessagePtr last = site.is_strong() ? cell.message : nullptr;
  if (visit.last_after && visit.last_before == last) return visit.last_after;
  if (!visit.composed) visit.composed = visit.agent.compose(visit.access, landed_before(visit));
  visit.last_before = last;
  const bool was_zero = !cell.was_written && visit.spot.allocation && !visit.spot.is_undefined;
  return visit.last_after =
             append(*visit.composed, visit.event, last, visit.agent.is_lenient(), was_zero);
}

Clock Accesses::landed_before(Visit& visit) {
  const Event& event = visit.event;
  const Process& process = visit.agent.process();
  Clock landed;
  if (event.actor == Actor::kWarp || event.has(kCached)) return landed;
  landed.join(
      Moment{{process.threads.number, Stage::kLanded, gpu_group_of(event.place)}, process.fenced});
  // A write that waits has also waited for what was fenced before it.
  if (!event.has(kPosted)) visit.agent.learn(landed);
  if (event.has(kSignalled) && event.has(kAtomic)) landed.join(visit.access.signalled());
  if (event.has(kInWindow))
    landed.join(Moment{{process.threads.number, Stage::kLanded, kWindowGroup}, visit.access.time});
  return landed;
}

bool Accesses::compare(Visit& visit, const Pair& pair) {
  const auto& [agent, earlier, later, cell, place] = pair;
  const Event& event = visit.event;
  if (has_completed(earlier, place, agent, event.process)) {
    if (const auto kind = find_stale_view(pair)) report(visit, pair, kind, false);
    return stands_for(*later.site, *earlier.site);
  }
  if (is_witnessed(earlier, cell, agent)) return true;
  // It met the write by polling, which in a cache needs an acquire each time round.
  if (event.has(kCached) && event.has(kRepeated) && earlier.site->process != event.process &&
      !agent.knows(earlier.moment())) {
    report(visit, pair, Finding::kMissingAcquire, false);
    return false;
  }
  const Judgement judgement =
      judge(pair, event.has(kValued) ? std::optional(event.value) : std::nullopt);
  if (judgement == Judgement::kFlags) return false;
  report(visit, pair, std::nullopt, judgement == Judgement::kFaultUnlessPoll);
  return judgement == Judgement::kFault;
}

void Accesses::report(const Visit& visit, const Pair& pair, std::optional<Finding::Kind> kind,
                      bool may_be_poll) {
  const std::pair<const Site*, const Site*> sites{pair.earlier.site, pair.later.site};
  if (const auto known = reported_.find(sites); known != reported_.end()) {
    Finding* kept = known->second;
    if (kept == nullptr) return;
    if (!is_bare_race(*kept) || kept->count >= kExplanations) {
      ++kept->count;
      return;
    }
  }
  Finding finding = kind ? explain(pair, *kind) : explain(pair);
  finding.may_be_poll = may_be_poll;
  Lifetimes::locate(finding, visit.spot, visit.event, pair.place - visit.event.place);
  reported_[sites] = findings_.add(std::move(finding));
}

// A load of a whole vector or structure may take its padding along, so all of one must be
// unwritten.
void Accesses::require_written(Visit& visit, const Cell& cell, uint64_t place) {
  const Event& event = visit.event;
  if (!visit.spot.is_undefined && event.space != Space::kShared) return;
  const uint64_t before = visit.unwritten;
  visit.unwritten = cell.was_written ? 0 : before + (cell.end - cell.begin);
  const bool has_lanes = event.kind == Kind::kRead && !event.has(kValued) && event.value != 0;
  const uint64_t enough = std::min(event.bytes, has_lanes ? event.value : kWordBytes);
  if (before >= enough || visit.unwritten < enough) return;
  const Access read =
      visit.access.is_striped ? visit.access.stripe_at(place - before) : visit.access;
  Finding finding{.kind = Finding::kUninitializedRead, .steps = {read.step(Step::kRead)}};
  Lifetimes::locate(finding, visit.spot, event, place - before - event.place);
  findings_.add(std::move(finding));
}

std::vector<Step> Accesses::polls() const {
  std::vector<Step> polls;
  for (const Site& site : sites_.all()) {
    if (!site.polls || site.is_warp()) continue;
    polls.push_back({.role = Step::kRead, .process = site.process, .stack = site.stack});
  }
  return polls;
}

}  // namespace uma::check
