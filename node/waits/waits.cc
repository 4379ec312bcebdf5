// A program writes its notes at any time, so each is copied, and dropped if it changed meanwhile.
#include "node/waits/waits.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "net/messages/waits.h"
#include "node/collective/jobs.h"

namespace uma::node {
namespace {

// Beyond this many, the oldest is forgotten.
constexpr size_t kMaxEnded = 1024;

// By a signal or a debugger.
bool is_stopped(int pid) {
  std::string stat;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), stat);
  const size_t state = stat.rfind(") ");
  return state != std::string::npos && (stat[state + 2] == 'T' || stat[state + 2] == 't');
}

template <size_t kBytes>
std::string text_of(const char (&field)[kBytes]) {
  return {field, strnlen(field, kBytes)};
}

void read_note(const program::WaitNote& note, std::vector<messages::ThreadWait>& waits) {
  const uint32_t version = note.version;
  const int64_t since_ns = note.since_ns;
  const int64_t until_ns = note.until_ns;
  if (since_ns <= 0) return;
  messages::ThreadWait wait{printable(text_of(note.what))};
  if (const std::string call = text_of(note.set_up_call); !call.empty())
    wait.set_up_call = printable(call);
  if (const std::string module = text_of(note.module); !module.empty()) {
    wait.module = printable(module);
    wait.offset = note.module_offset;
    wait.what += fmt::format(", in {}+{:#x}", *wait.module, *wait.offset);
  }
  std::atomic_thread_fence(std::memory_order_acquire);
  const int64_t now_ns = Clock::now().time_since_epoch() / 1ns;
  if (version % 2 != 0 || note.version != version) return;
  if (since_ns > now_ns || (until_ns != 0 && until_ns < now_ns)) return;
  wait.seconds = to_seconds((now_ns - since_ns) * 1ns);
  waits.push_back(std::move(wait));
}

class WaitService : public Service {
 public:
  explicit WaitService(const Context& context) : node_(context.id) {}

  bool serves(RecordKind /*kind*/) const override { return false; }
  bool on_record(Program& /*program*/, const RecordHeader& /*header*/, Bytes /*body*/) override {
    return true;
  }

  void on_program_attached(Program& program) override {
    programs_.insert(&program);
    const messages::RankIdentity who = identify(program);
    std::erase_if(ended_, [&](const messages::EndedRank& ended) {
      return ended.rank == who.rank && ended.job == who.job;
    });
  }

  void on_program_gone(Program& program) override {
    programs_.erase(&program);
    if (program.identity().size < 2) return;
    if (ended_.size() == kMaxEnded) ended_.pop_front();
    ended_.push_back({identify(program), !program.is_leaving()});
  }

  void explain_waits(messages::NodeWaits& node) const override {
    node.ended.assign(ended_.begin(), ended_.end());
    for (const Program* program : programs_) {
      const Identity& identity = program->identity();
      node.programs.push_back({identify(*program), identity.size, printable(identity.channel_name),
                               identity.user, identity.incarnation,
                               std::to_string(Jobs::key_of(identity)), is_stopped(identity.pid),
                               program->is_checked()});
      for (const program::WaitNote& note : program->wait_notes())
        read_note(note, node.programs.back().waits);
    }
  }

 private:
  messages::RankIdentity identify(const Program& program) const {
    const Identity& identity = program.identity();
    return {node_, job_label(identity), identity.rank, identity.pid};
  }

  NodeId node_;
  std::set<const Program*> programs_;
  std::deque<messages::EndedRank> ended_;
};

}  // namespace

std::unique_ptr<Service> make_wait_service(const Context& context) {
  return std::make_unique<WaitService>(context);
}

void answer_survey(int socket, uint32_t user, const messages::NodeWaits& waits) {
  if (user != geteuid() && user != 0)
    throw Failure(UMA_ERROR_ACCESS_DENIED, "only the owner of the fabric may see who waits");
  const std::string text = control::Document::of(waits).text();
  const Fd file = make_sealed_memfd("uma-waits", text.size());
  if (write(file.get(), text.data(), text.size()) != std::ssize(text))
    throw_errno("the node cannot write its survey");
  send_message(socket, bytes_of(program::Welcome{.version = program::kVersion}),
               std::array{file.get()});
}

}  // namespace uma::node
