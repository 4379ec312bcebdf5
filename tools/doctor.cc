// uma doctor: tries what a fabric needs of this host, and says what to do about each failure.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "tools/cluster/host_list.h"
#include "tools/cluster/network.h"
#include "tools/commands.h"
#include "tools/launch/files.h"
#include "tools/launch/installation.h"
#include "tools/launch/job.h"
#include "tools/launch/manager.h"
#include "tools/options/fabric_options.h"
#include "tools/options/manager_options.h"
#include "tools/text/table.h"
#include "topology/quantity.h"

namespace uma::tools {
namespace {

struct DoctorArguments {
  FabricOptions fabric;
  std::string dir;
  std::string hosts_file;
  bool links_only = false;
};

enum class Verdict { kOk, kNote, kFailed };

class Report {
 public:
  // The remedy is shown unless all is well.
  void add(Verdict verdict, const std::string& subject, const std::string& finding,
           const std::string& remedy = {}) {
    const char* marks[] = {"ok", "note", "FAILED"};
    Cells cells{marks[static_cast<int>(verdict)], subject, ""};
    std::istringstream lines(finding + (verdict == Verdict::kOk ? "" : "\n" + remedy));
    while (std::getline(lines, cells[2])) {
      if (!cells[2].empty()) fmt::print("{}\n", table_.line(std::exchange(cells, Cells(3))));
    }
    std::fflush(stdout);
    failures_ += verdict == Verdict::kFailed ? 1 : 0;
  }
  size_t failures() const { return failures_; }

 private:
  TextTable table_{{{.width = 6}, {.width = 18}, {}}, 1};
  size_t failures_ = 0;
};

Verdict ok_or(bool well, Verdict otherwise) { return well ? Verdict::kOk : otherwise; }

struct Probe {
  bool passed;
  std::string output;
};

// `fabric` is a topology, for a private fabric, or the folder of a standing one.
template <class Fabric>
Probe run_probe(const Fabric& fabric, const Words& arguments, const std::string& backend = {}) {
  const Fd capture(memfd_create("probe", MFD_CLOEXEC));
  Job job{.command = {installed_program("uma"), "probe"}, .ranks = 1, .deadline = 60s};
  job.command.insert(job.command.end(), arguments.begin(), arguments.end());
  job.output = job.errors = capture.get();
  job.name_failures = false;
  if (!backend.empty()) {
    job.environment["UMA_TRAP"] = backend;
    job.environment["UMA_DEVICE"] = "0";
    job.environment.erase("UMA_CHANNEL");
  }
  const int status = run_job(job, fabric);
  std::string output = read_file(fmt::format("/proc/self/fd/{}", capture.get())).value_or("");
  if (output.starts_with("uma: ")) output.erase(0, 5);
  if (output.empty()) output = status == 0 ? "nothing to try" : fmt::format("status {}", status);
  return {status == 0, output};
}

void check_limit(Report& report, const char* subject, rlim_t value, rlim_t wanted,
                 const std::string& remedy) {
  report.add(ok_or(value >= wanted, Verdict::kNote), subject,
             value == RLIM_INFINITY ? "unlimited" : std::to_string(value), remedy);
}

rlimit limit_of(decltype(RLIMIT_AS) resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return limit;
}

void check_limits(Report& report, const Topology& topology) {
  report.add(ok_or(limit_of(RLIMIT_AS).rlim_cur > topology.window.bytes, Verdict::kFailed),
             "address space", "each program reserves " + format_size(topology.window.bytes),
             "Lift `ulimit -v`, or shrink the window: --window 1GiB@0x800000000");
  check_limit(report, "descriptors", limit_of(RLIMIT_NOFILE).rlim_max, 4096,
              "Fabrics of hundreds of nodes need more: raise `ulimit -Hn`");
  check_limit(report, "processes", limit_of(RLIMIT_NPROC).rlim_cur, 4096,
              "Each rank takes two: raise `ulimit -u` for large jobs");
  const std::string mappings = read_file("/proc/sys/vm/max_map_count").value_or("");
  if (const auto count = parse_whole(mappings.substr(0, mappings.find('\n')))) {
    check_limit(report, "mappings", *count, 65530, "Try `sysctl vm.max_map_count=65530`");
  }
  if (topology.medium == "verbs" || topology.medium == "ucx") {
    check_limit(
        report, "locked bytes", limit_of(RLIMIT_MEMLOCK).rlim_cur, 64 * kMiB,
        "RDMA pins its buffers: try `ulimit -l unlimited`, or Docker's --ulimit memlock=-1");
  }
}

// Only the medium in use has to work.
void check_media(Report& report, const Topology& topology) {
  for (const char* name : {"verbs", "ucx"}) {
    const VerbsSpec& verbs = topology.verbs;
    try {
      Loop loop;
      media::open(loop, {name, verbs.device, static_cast<int>(verbs.port), verbs.gid_index});
      report.add(Verdict::kOk, fmt::format("medium {}", name), "available");
    } catch (const Failure& failure) {
      report.add(topology.medium == name ? Verdict::kFailed : Verdict::kNote,
                 fmt::format("medium {}", name), failure.what());
    }
  }
}

void check_trap(Report& report, Topology topology) {
  topology.nodes = {{}, {}};
  topology.trunks.clear();
  const Probe fallback = run_probe(topology, {}, "sigsegv");
  const Probe preferred = run_probe(topology, {}, "userfaultfd");
  report.add(ok_or(preferred.passed, fallback.passed ? Verdict::kNote : Verdict::kFailed),
             "trap userfaultfd", preferred.output,
             fallback.passed ? "Programs will use the sigsegv trap, which behaves the same. In a "
                               "container, --device /dev/userfaultfd enables this one"
                             : "");
  report.add(ok_or(fallback.passed, Verdict::kFailed), "trap sigsegv", fallback.output,
             "Mend the failures above first. UMA_LOG=debug shows what the daemons do");
}

void check_hosts(Report& report, const std::string& file) {
  const Words hosts = load_host_list(file);
  for (const std::string& host : hosts) {
    const Words addresses = resolve(host);
    report.add(ok_or(!addresses.empty(), Verdict::kFailed), "host " + host,
               addresses.empty() ? "has no address" : addresses[0],
               "Correct the name, or list the host by its address");
  }
  const unsigned own = find_own_host(hosts);
  report.add(Verdict::kOk, "this host",
             fmt::format("is host {}, on {}", own, listen_address(hosts, own)));
}

void check_daemons(Report& report, const Folder& folder) {
  std::string late;
  try {
    for (const auto& line : daemons_not_up(Manager(folder).status())) late += line + "\n";
  } catch (const Failure& failure) {
    late = failure.what();
  }
  report.add(ok_or(late.empty(), Verdict::kFailed), "daemons",
             late.empty() ? "all up, for the fabric in " + folder.path() : late,
             "Run `uma up` or `uma up --repair` on that host, and read the logs in its folder");
}

void check_standing_fabric(Report& report, const Folder& folder) {
  if (access(folder.key_file().c_str(), R_OK) == 0) check_daemons(report, folder);
  if (!folder.has_live_node()) return;
  const Probe links = run_probe(folder, {"--links"});
  report.add(ok_or(links.passed, Verdict::kFailed), "links", links.output,
             "Every node must reach every switch, on any port: check firewalls and --interface");
}

// A check that cannot even be made is one more failure, and the others still run.
void attempt(Report& report, const char* subject, const std::function<void()>& check) {
  try {
    check();
  } catch (const Failure& failure) {
    report.add(Verdict::kFailed, subject, failure.what());
  }
}

int doctor(const DoctorArguments& options) {
  const Topology topology = options.fabric.topology();
  Report report;
  if (!options.links_only) {
    check_limits(report, topology);
    attempt(report, "trap", [&] { check_trap(report, topology); });
  }
  if (!options.hosts_file.empty()) {
    attempt(report, "hosts", [&] { check_hosts(report, options.hosts_file); });
  }
  attempt(report, "fabric", [&] {
    const Folder folder = Folder::standing(options.dir);
    if (options.links_only && !folder.has_live_node()) {
      throw Failure(UMA_ERROR_NO_FABRIC, "no node runs in " + folder.path());
    }
    check_standing_fabric(report, folder);
  });
  // Last, because these libraries may start threads, and the checks above fork.
  if (!options.links_only) check_media(report, topology);
  if (report.failures() > 0) say(counted(report.failures(), "check") + " failed");
  return report.failures() > 0 ? kExitFailure : 0;
}

}  // namespace

void declare_doctor(Command uma) {
  Command command = uma.subcommand("doctor", "Test this host, and a standing fabric's links");
  auto& options = command.make<DoctorArguments>();
  declare_dir(command, options.dir);
  command.flag("--links", options.links_only, "Test only the links from this host to the others");
  command.text("--hosts", "FILE", options.hosts_file, "Check this host list too");
  options.fabric.declare(command);
  command.action([&options] { return doctor(options); });
}

}  // namespace uma::tools
