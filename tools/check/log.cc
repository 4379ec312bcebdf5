#include "tools/check/log.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <fstream>
#include <thread>

#include "base/failure.h"
#include "tools/check/analysis/analysis.h"
#include "tools/launch/files.h"

namespace uma::tools {
namespace {

using check::LogHeader;

constexpr int kPipeBytes = kMiB;
constexpr size_t kEventsPerRead = 2048;
// A reader that waited on the pipe would be woken, at the writer's cost, for each event.
constexpr auto kNap = std::chrono::microseconds(500);
constexpr int kIdleMilliseconds = 5;

Fd open_file(const std::string& path, int flags) {
  Fd fd(open(path.c_str(), O_RDWR | O_CLOEXEC | flags));
  if (!fd) throw_errno("cannot open " + path);
  return fd;
}

LogHeader& header_in(const Mapping& mapping) {
  return *reinterpret_cast<LogHeader*>(mapping.data());
}

void cut(LogHeader& header, int reason) {
  uint32_t none = 0;
  std::atomic_ref(header.cut).compare_exchange_strong(none, reason);
}

void end_recording(LogHeader& header) {
  cut(header, ECANCELED);
  std::atomic_ref(header.is_over) = 1;
}

uint64_t resident_bytes() {
  uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * kPageBytes;
}

std::string explain_cut(int error) {
  if (error == ECANCELED) return {};
  if (error == EFBIG) return "the analysis reached its limit of memory; raise --check-limit";
  if (error == EUSERS) {
    return "uma_init was called more than " + std::to_string(check::kMaxProcesses) + " times";
  }
  return std::string("the log could not be written: ") + strerror(error);
}

// Gives each record of the file to the process that it names.
template <Plain Record>
void distribute(const std::string& path, CheckedRun& run,
                const std::function<void(CheckedRun::Process&, Record&)>& give) {
  std::ifstream file(path, std::ios::binary);
  for (Record record{}; file.read(reinterpret_cast<char*>(&record), sizeof record);) {
    const auto owner = run.processes.find(static_cast<uint32_t>(record.process));
    if (owner != run.processes.end()) give(owner->second, record);
  }
}

}  // namespace

CheckLog::CheckLog(const Folder& folder, uint64_t max_bytes) : folder_(folder) {
  const LogHeader header;
  write_file(folder.file(check::kModulesName), "");
  write_file(folder.file(check::kLabelsName), "");
  write_file(folder.file(check::kHeaderName),
             {reinterpret_cast<const char*>(&header), sizeof header});
  header_file_ = open_file(folder.file(check::kHeaderName), 0);
  header_ = Mapping(header_file_.get(), sizeof header);
  if (flock(header_file_.get(), LOCK_EX) != 0) throw_errno("cannot lock the log of --check");
  const std::string pipe = folder.file(check::kEventsName);
  if (mkfifo(pipe.c_str(), 0600) != 0) throw_errno("cannot make " + pipe + "; set TMPDIR");
  events_ = open_file(pipe, O_NONBLOCK);
  fcntl(events_.get(), F_SETPIPE_SZ, kPipeBytes);  // a smaller one is only slower
  result_ = std::async(std::launch::async, [this, max_bytes] {
    try {
      return analyze(max_bytes);
    } catch (...) {
      cut(header_in(header_), ENOMEM);  // or the ranks would wait for room in the pipe for ever
      throw;
    }
  });
}

CheckLog::~CheckLog() { end_recording(header_in(header_)); }

bool CheckLog::is_asked_to_finish() const { return std::atomic_ref(header_in(header_).is_over); }

void CheckLog::ask_to_finish(const Folder& folder) {
  const Fd file(open(folder.file(check::kHeaderName).c_str(), O_RDWR | O_CLOEXEC));
  if (!file) return;  // it has reported, and cleaned up
  end_recording(header_in(Mapping(file.get(), sizeof(LogHeader))));
  flock(file.get(), LOCK_SH);
}

CheckedRun CheckLog::analyze(uint64_t max_bytes) const {
  LogHeader& header = header_in(header_);
  CheckedRun run;
  std::vector<check::Event> events(kEventsPerRead);
  const uint64_t most_resident = resident_bytes() + max_bytes;
  const auto has_room = [&] {
    if (run.why_cut.empty() && resident_bytes() > most_resident) {
      run.why_cut = explain_cut(EFBIG);
      cut(header, EFBIG);
    }
    return run.why_cut.empty();
  };
  check::Analysis analysis(has_room);
  for (;;) {
    const bool is_over = is_asked_to_finish();
    const ssize_t bytes = read(events_.get(), events.data(), events.size() * sizeof events[0]);
    if (bytes <= 0 && is_over) break;
    if (bytes <= 0) {
      std::this_thread::sleep_for(kNap);
      pollfd readable{events_.get(), POLLIN};
      poll(&readable, 1, kIdleMilliseconds);
      continue;
    }
    // Once it is cut, the pipe is still emptied, so that no writer is left waiting.
    for (const check::Event& event : std::span(events).first(bytes / sizeof events[0])) {
      if (!run.why_cut.empty()) break;
      if (event.kind == check::Kind::kStart) {
        run.processes[event.process] = {static_cast<int>(event.address), event.value};
      }
      analysis.take(event);
      ++run.events;
    }
    has_room();
  }
  run.verdict = analysis.finish();
  if (run.why_cut.empty()) run.why_cut = explain_cut(static_cast<int>(header.cut));
  return run;
}

CheckedRun CheckLog::finish() {
  end_recording(header_in(header_));
  CheckedRun run = result_.get();
  distribute<check::Module>(folder_.file(check::kModulesName), run, [](auto& owner, auto& module) {
    module.path[sizeof module.path - 1] = '\0';
    owner.modules.push_back(module);
  });
  distribute<check::Label>(folder_.file(check::kLabelsName), run, [](auto& owner, auto& label) {
    label.name[sizeof label.name - 1] = label.file[sizeof label.file - 1] = '\0';
    owner.labels[label.number] = label;
  });
  return run;
}

}  // namespace uma::tools
