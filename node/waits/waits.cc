// A program writes its notes at any time, so each is copied, and dropped if it changed meanwhile.
#include "node/waits/waits.h"

#include <algorithm>
#include <fstream>
#include <set>

#include "net/messages/waits.h"
#include "node/collective/jobs.h"

namespace uma::node {
namespace {

// By a signal or a debugger.
bool is_stopped(int pid) {
  std::string stat;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), stat);
  const size_t state = stat.rfind(") ");
  return state != std::string::npos && (stat[state + 2] == 'T' || stat[state + 2] == 't');
}

void read_note(const program::WaitNote& note, int64_t now_ns,
               std::vector<messages::ThreadWait>& waits) {
  const uint32_t version = note.version;
  const int64_t since_ns = note.since_ns;
  const int64_t until_ns = note.until_ns;
  std::string what(note.what, strnlen(note.what, sizeof note.what));
  std::atomic_thread_fence(std::memory_order_acquire);
  if (version % 2 != 0 || note.version != version) return;
  if (since_ns <= 0 || since_ns > now_ns || (until_ns != 0 && until_ns < now_ns)) return;
  std::ranges::replace_if(what, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  waits.push_back({what, to_seconds((now_ns - since_ns) * 1ns)});
}

class WaitService : public Service {
 public:
  explicit WaitService(const Context& context) {
    context.manager.serve<messages::GetProgramWaits>(
        [this, node = context.id](messages::GetProgramWaits) { return survey(node); });
  }

  bool serves(RecordKind /*kind*/) const override { return false; }
  bool on_record(Program& /*program*/, const RecordHeader& /*header*/, Bytes /*body*/) override {
    return true;
  }
  void on_program_attached(Program& program) override { programs_.insert(&program); }
  void on_program_gone(Program& program) override { programs_.erase(&program); }

 private:
  std::vector<messages::ProgramWaits> survey(NodeId node) const {
    std::vector<messages::ProgramWaits> programs;
    for (const Program* program : programs_) {
      std::vector<messages::ThreadWait> waits;
      for (const program::WaitNote& note : program->wait_notes())
        read_note(note, Clock::now().time_since_epoch() / 1ns, waits);
      const Identity& identity = program->identity();
      programs.push_back({node, job_label(identity), identity.rank, identity.pid,
                          is_stopped(identity.pid), std::move(waits)});
    }
    return programs;
  }

  std::set<const Program*> programs_;
};

}  // namespace

std::unique_ptr<Service> make_wait_service(const Context& context) {
  return std::make_unique<WaitService>(context);
}

}  // namespace uma::node
