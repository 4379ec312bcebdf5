#include "tools/check/analysis/analysis.h"

#include <utility>

#include "protocol/fabric/address.h"

namespace uma::check {
namespace {

// The most that one access changes atomically.
constexpr uint64_t kWordBytes = 16;

uint32_t gpu_of(const Event& event) { return FabricAddress{event.place}.port().value; }

bool is_delayed(const Written& written) { return (written.flags & (kPosted | kCached)) != 0; }

Finding::Kind unfinished(const Written& written) {
  return (written.flags & kCached) != 0 ? Finding::kMissingRelease : Finding::kMissingFence;
}

bool has_witness(const Written& written, uint32_t process) {
  return std::ranges::find(written.witnesses, process, &Moment::process) != written.witnesses.end();
}

// On x86 a release store is a plain one, so these pairs are how locks and flags work.
bool may_race(const Written& earlier, const Event& event) {
  if ((earlier.flags & event.flags & kAtomic) != 0) return true;
  if (!earlier.is_word || event.bytes > kWordBytes) return false;
  return earlier.is_flag_word || event.has(kAtomic) ||
         (event.has(kInstruction) && earlier.value == event.value);
}

// A loop of stores becomes one range, as long as nobody can have learned of only a part of it.
bool continues(const Written& last, const Written& next) {
  return last.moment.process == next.moment.process && last.moment.time + 1 == next.moment.time &&
         last.step.stack == next.step.stack && last.flags == next.flags &&
         last.grant == next.grant && !last.was_read && last.is_word == next.is_word &&
         !last.is_flag_word && !next.is_flag_word && last.fence.gate == next.fence.gate &&
         next.signal.gate == nullptr;
}

}  // namespace

void Analysis::take(const Event& event) {
  if (event.process >= kMaxProcesses) return;
  const auto [place, is_new] = processes_.try_emplace(event.process);
  Process& self = place->second;
  if (is_new) self.clock = self.acquired = Clock(event.process);
  self.clock.tick();
  switch (event.kind) {
    case Kind::kRead:
    case Kind::kWrite:
    case Kind::kRefused:
      return event.has(kMulticast) ? access_copies(self, event) : access(self, event);
    case Kind::kPlainMulticast:
      return findings_.add({Finding::kPlainMulticast, event.address, {Step::of_access(event)}});
    case Kind::kFence:
      ++self.fences;
      return;
    case Kind::kFree:
      lifetimes_.drop(event, self.clock);
      [[fallthrough]];
    case Kind::kQuiet:
      return self.quiets.push_back(self.clock.now().time);
    case Kind::kExit:
      lifetimes_.drop(event, self.clock);
      [[fallthrough]];
    case Kind::kRelease:
      self.quiets.push_back(self.clock.now().time);
      return self.releases.push_back(self.clock.now().time);
    case Kind::kAcquire:
      self.acquired = self.clock;
      return;
    case Kind::kArrive: {
      Attendance& attendance = self.seats[{event.address, event.value}];
      attendance.is_waiting = true;
      const Round fresh{Clock(), event.bytes};
      return rounds_.try_emplace({event.address, ++attendance.rounds}, fresh)
          .first->second.clock.join(self.clock);
    }
    case Kind::kDepart:
      return depart(self, event.address, event.value);
    case Kind::kSignal:
      return signals_[event.address].join(self.clock);
    case Kind::kObserve:
      return self.clock.join(signals_[event.address]);
    case Kind::kAllocate:
      if (event.place + event.bytes <= event.place) return;
      shadow_.erase(event.place, event.place + event.bytes);
      return lifetimes_.allocate(event);
    case Kind::kImport:
      return lifetimes_.import(event);
    case Kind::kBind:
      groups_[event.value][{gpu_of(event), event.word}] = {event.address, event.place, event.bytes};
      return;
    case Kind::kUnbind:
      groups_[event.value].erase({gpu_of(event), event.word});
      return;
    case Kind::kStart:
      return;
  }
}

// Rounds are counted, or a fast rank's next arrival would pass for this one.
void Analysis::depart(Process& self, uint64_t team, uint64_t rank) {
  Attendance& attendance = self.seats[{team, rank}];
  const auto round = rounds_.find({team, attendance.rounds});
  if (!std::exchange(attendance.is_waiting, false) || round == rounds_.end()) return;
  self.clock.join(round->second.clock);
  if (--round->second.yet_to_depart == 0) rounds_.erase(round);
}

void Analysis::access(Process& self, const Event& event) {
  if (event.place + event.bytes <= event.place) return;
  lifetimes_.access(event);
  // A message may be sent or received at any point of such a call.
  if (event.has(kOutside)) self.clock.join(signals_[kOutsideKey]);
  if (event.kind == Kind::kRead) read(self, event);
  if (event.kind == Kind::kWrite) write(self, event);
  if (event.has(kOutside)) signals_[kOutsideKey].join(self.clock);
}

void Analysis::access_copies(Process& self, const Event& event) {
  for (const auto& [where, binding] : groups_[event.value]) {
    const uint64_t offset = where.second;
    const uint64_t begin = std::max(event.address, offset);
    const uint64_t end = std::min(event.address + event.bytes, offset + binding.bytes);
    Event copy = event;
    copy.place = binding.place + (begin - offset);
    copy.address = binding.address + (begin - offset);
    copy.bytes = end - begin;
    if (begin < end) access(self, copy);
  }
}

bool Analysis::has_landed(const Written& written, const Clock& clock) const {
  if (!is_delayed(written)) return clock.knows(written.moment);
  const uint32_t writer = written.moment.process;
  const Process& process = processes_.at(writer);
  const auto& releases = (written.flags & kCached) != 0 ? process.releases : process.quiets;
  const auto release = std::ranges::upper_bound(releases, written.moment.time);
  if (release != releases.end() && clock.knows({writer, *release})) return true;
  for (const Ticket& ticket : {written.fence, written.signal}) {
    if (ticket.gate != nullptr && ticket.gate->has_landed(ticket.number, clock)) return true;
  }
  return std::ranges::any_of(written.witnesses, [&](Moment read) { return clock.knows(read); });
}

void Analysis::report(Finding::Kind kind, const Process& self, const Event& event, uint64_t place,
                      const Written& written) {
  Finding finding = lifetimes_.about(kind, event, place - event.place);
  finding.steps = {written.step};
  const auto flag = self.newest_seen.find(written.moment.process);
  if (kind != Finding::kWriteRace && flag != self.newest_seen.end() &&
      flag->second.time > written.moment.time) {
    finding.steps.push_back(flag->second.step);
    finding.steps.back().role = Step::kFlag;
  }
  finding.steps.push_back(Step::of_access(event));
  findings_.add(std::move(finding));
}

void Analysis::check_read(Process& self, const Event& event, uint64_t place,
                          const Written& written) {
  if (event.has(kVague | kAtomic) || has_witness(written, event.process)) return;
  if (!self.clock.knows(written.moment)) {
    // It met the write by polling, which in a cache needs an acquire each time round.
    if (event.has(kCached) && event.has(kRepeated)) {
      report(Finding::kMissingAcquire, self, event, place, written);
    }
  } else if (!has_landed(written, self.clock)) {
    // A signal is there to be polled.
    if ((written.flags & kAtomic) == 0) report(unfinished(written), self, event, place, written);
  } else if (event.has(kCached) && !has_landed(written, self.acquired)) {
    report(Finding::kMissingAcquire, self, event, place, written);
  }
}

void Analysis::read(Process& self, const Event& event) {
  const uint64_t end = event.place + event.bytes;
  if (event.has(kRepeated)) self.spins.insert(event.stack);
  // What one part of a read teaches comes too late for its other parts.
  for (auto range = shadow_.from(event.place); shadow_.starts_before(range, end); ++range) {
    const Written* written = &range->second;
    const bool is_own = written->moment.process == event.process;
    if (!is_own) check_read(self, event, std::max(range->first, event.place), *written);
    const bool is_news = is_own
                             ? (written->flags & kPosted) != 0 && !has_landed(*written, self.clock)
                             : !has_landed(*written, self.clock);
    if (!is_news || has_witness(*written, event.process)) continue;
    if (written->step.bytes > kWordBytes || written->end - range->first > kWordBytes) {
      shadow_.cut(end);
      range = shadow_.cut(std::max(range->first, event.place));
    }
    range->second.witnesses.push_back(self.clock.now());
  }
  // Or `++*counter` would order itself after every other rank's.
  if (event.has(kUpdate)) return;
  for (auto range = shadow_.from(event.place); shadow_.starts_before(range, end); ++range) {
    Written& written = range->second;
    if (written.moment.process != event.process) {
      written.was_read = true;
      Seen& seen = self.newest_seen[written.moment.process];
      if (seen.time < written.moment.time) seen = {written.step, written.moment.time};
    }
    self.clock.join(written.lesson.clock);
    for (const Ticket& ticket : written.lesson.landed) {
      ticket.gate->witness(self.clock.now(), ticket.number);
    }
  }
}

void Analysis::check_write(Process& self, const Event& event, uint64_t place,
                           const Written& written) {
  if (written.moment.process == event.process || may_race(written, event)) return;
  // Interleaved and virtually managed memory is not logged when it is allocated.
  if (written.grant != event.grant && written.grant != 0 && event.grant != 0) return;
  if (!self.clock.knows(written.moment)) {
    report(Finding::kWriteRace, self, event, place, written);
  } else if (!has_landed(written, self.clock)) {
    report(unfinished(written), self, event, place, written);
  }
}

void Analysis::take_tickets(Process& self, const Event& event, Written& written) {
  if (event.has(kCached)) return;
  if (event.has(kPosted)) {
    written.fence = {&self.fence_gates[gpu_of(event)], self.fences};
    if (self.fences > 0) written.lesson.add(written.fence);
  } else if (self.fences > 0) {
    // It waits, and so for what was fenced before it.
    self.fence_gates[gpu_of(event)].witness(written.moment, self.fences);
  }
  if (!event.has(kSignalled)) return;
  Gate& gate = self.signal_gates[event.word];
  if (event.has(kAtomic)) {
    written.lesson.add({&gate, ++gate.next_ticket});
  } else {
    written.signal = {&gate, gate.next_ticket};
  }
}

void Analysis::write(Process& self, const Event& event) {
  Written fresh{.end = event.place + event.bytes,
                .grant = event.grant,
                .step = Step::of_access(event),
                .moment = self.clock.now(),
                .flags = event.flags,
                .is_word = event.bytes <= kWordBytes,
                .is_flag_word = event.has(kAtomic),
                .value = event.has(kInstruction) ? std::optional(event.value) : std::nullopt,
                .lesson = {self.clock}};
  take_tickets(self, event, fresh);
  for (auto range = shadow_.from(event.place); shadow_.starts_before(range, fresh.end); ++range) {
    const Written& old = range->second;
    check_write(self, event, std::max(range->first, event.place), old);
    fresh.is_flag_word |= fresh.is_word && old.is_flag_word;
    fresh.lesson.clock.join(old.lesson.clock);
    for (const Ticket& ticket : old.lesson.landed) fresh.lesson.add(ticket);
  }
  shadow_.erase(event.place, fresh.end);
  Written* last = shadow_.ending_at(event.place);
  if (last == nullptr || !continues(*last, fresh)) {
    return shadow_.put(event.place, std::move(fresh));
  }
  last->end = fresh.end;
  last->moment = fresh.moment;
  if (last->value != fresh.value) last->value.reset();
  last->lesson.clock.join(fresh.lesson.clock);
  for (const Ticket& ticket : fresh.lesson.landed) last->lesson.add(ticket);
}

std::vector<Finding> Analysis::finish() {
  lifetimes_.finish();
  std::vector<Finding> findings = findings_.take();
  // A load that spins is a wait, and may well start before the write lands.
  std::erase_if(findings, [&](const Finding& finding) {
    const Step& last = finding.steps.back();
    return finding.kind == Finding::kMissingFence && last.role == Step::kRead &&
           processes_.at(last.process).spins.contains(last.stack);
  });
  return findings;
}

}  // namespace uma::check
