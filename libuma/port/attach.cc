#include "libuma/port/attach.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <optional>
#include <ranges>
#include <thread>

#include "base/failure.h"
#include "base/launcher.h"
#include "protocol/program/devices.h"

namespace uma::lib {
namespace {

using program::Hello;
using std::to_string;

// Until a node has told the real one.
constexpr Duration kDefaultPeerTimeout = 5s;
constexpr Duration kRetryInterval = 10ms;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<int> parse_number(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

std::string fabric_dir() {
  std::string dir = variable("UMA_DIR");
  if (!dir.empty()) return dir;
  dir = "/tmp/uma-" + to_string(geteuid());
  struct stat facts{};
  if (lstat(dir.c_str(), &facts) == 0 && (!S_ISDIR(facts.st_mode) || facts.st_uid != geteuid())) {
    throw Failure(UMA_ERROR_ACCESS_DENIED, dir + " is not this user's own folder; set UMA_DIR");
  }
  return dir;
}

// A node that was killed leaves its socket, so the others' ranks keep their places.
std::vector<NodeId> nodes_in(const std::string& dir) {
  std::vector<NodeId> nodes;
  std::error_code error;
  for (const auto& file : std::filesystem::directory_iterator(dir, error)) {
    const std::string stem = file.path().stem();
    const int number = parse_number(stem.substr(stem.find('-') + 1)).value_or(-1);
    const auto node = static_cast<NodeId>(number);
    if (number >= 0 && file.path().filename() == program::socket_name(node)) nodes.push_back(node);
  }
  if (error == std::errc::permission_denied) {
    throw Failure(UMA_ERROR_ACCESS_DENIED, "this user may not read the fabric's folder " + dir);
  }
  if (nodes.empty()) {
    throw Failure(UMA_ERROR_NO_FABRIC, "no fabric is running in " + dir +
                                           "; start the program with `uma run`, or run `uma up`");
  }
  std::ranges::sort(nodes);
  return nodes;
}

KeptFd keep(Fd fd) {
  KeptFd kept(std::move(fd));
  if (!kept) throw_errno("cannot take the node's descriptors");
  return kept;
}

// One exchange with a node. Whatever may get better by waiting is UMA_ERROR_NO_FABRIC.
class NodeExchange {
 public:
  NodeExchange(const std::string& dir, NodeId node, const Hello& hello, Duration patience)
      : node_(node),
        patience_(patience),
        socket_(connect_unix(dir + "/" + program::socket_name(node))) {
    if (!socket_ || !send_message(socket_.get(), bytes_of(hello))) {
      if (errno == EMFILE || errno == EACCES) throw_errno("cannot reach node " + to_string(node));
      throw trouble("is not running; see `uma status`");
    }
  }

  FabricFacts read_welcome(std::vector<Fd>& fds) {
    std::vector<std::byte> message(sizeof welcome_ + kMaxNodes * sizeof(program::NodeEntry));
    Reader reader(receive(message, fds));
    if (!reader.read(welcome_) || welcome_.version != program::kVersion) {
      throw Failure(UMA_ERROR_PROTOCOL, "libuma and uma-node are from different releases");
    }
    if (welcome_.status != UMA_OK)
      throw Failure(static_cast<uma_status>(welcome_.status), sentence());
    std::vector<program::NodeEntry> nodes;
    for (program::NodeEntry entry{}; reader.read(entry);) nodes.push_back(entry);
    return {static_cast<uma_probe_state>(welcome_.probe_state),
            node_,
            GpuList(std::move(nodes)),
            welcome_.cluster,
            welcome_.window_base,
            welcome_.window_bytes,
            std::chrono::nanoseconds(welcome_.peer_timeout_ns),
            static_cast<uma_gpu_model>(welcome_.gpu_model)};
  }

  void require_probed() const {
    if (welcome_.probe_state == UMA_PROBE_NOT_STARTED) throw trouble("cannot reach the manager");
    if (welcome_.probe_state == UMA_PROBE_IN_PROGRESS)
      throw trouble("cannot reach a switch; see `uma status`");
    if (welcome_.probe_state != UMA_PROBE_DONE)
      throw trouble("was refused by the manager: " + sentence());
  }

  std::vector<KeptFd> read_slabs() {
    std::vector<KeptFd> slabs(kHostDevice + 1);
    for (size_t count = 0; count < welcome_.slab_count;) {
      program::SlabMessage message{};
      std::vector<Fd> fds;
      receive(writable_bytes_of(message), fds);
      if (fds.empty()) throw trouble("sent no memory");
      for (Fd& fd : fds) slabs.at(message.first_gpu++) = keep(std::move(fd));
      count += fds.size();
    }
    return slabs;
  }

  KeptFd take_socket() { return keep(std::move(socket_)); }

 private:
  Failure trouble(const std::string& what) const {
    return {UMA_ERROR_NO_FABRIC, "node " + to_string(node_) + " " + what};
  }
  std::string sentence() const {
    return {welcome_.sentence, strnlen(welcome_.sentence, sizeof welcome_.sentence)};
  }

  Bytes receive(MutableBytes buffer, std::vector<Fd>& fds) const {
    pollfd wanted{socket_.get(), POLLIN, 0};
    for (const TimePoint deadline = Clock::now() + patience_; poll(&wanted, 1, 100) <= 0;) {
      if (Clock::now() > deadline) throw trouble("does not answer: it is stopped or overloaded");
    }
    const ptrdiff_t size = receive_message(socket_.get(), buffer, &fds);
    if (size < 0 && errno == EMFILE) throw_errno("cannot take the node's descriptors");
    if (size <= 0) throw trouble("closed the connection");
    return buffer.first(size);
  }

  NodeId node_;
  Duration patience_;
  Fd socket_;
  program::Welcome welcome_{};
};

// Any node knows the whole fabric. `first` spreads the ranks of a job over them.
FabricFacts describe(const std::string& dir, const std::vector<NodeId>& nodes, size_t first) {
  for (size_t i = 0;; ++i) {
    try {
      NodeExchange visit(dir, nodes[(first + i) % nodes.size()],
                         {program::kVersion, Hello::kDescribe}, kDefaultPeerTimeout);
      std::vector<Fd> none;
      FabricFacts fabric = visit.read_welcome(none);
      if (fabric.devices.count() != 0 || i + 1 == nodes.size()) return fabric;
    } catch (const Failure& failure) {
      if (failure.status() != UMA_ERROR_NO_FABRIC || i + 1 == nodes.size()) throw;
    }
  }
}

// Elastic torchrun starts its ranks again after a node has died, and they must not wait for that
// node. A process looks once, so that its own place stays the same.
std::vector<NodeId> without_dead(const std::string& dir, const std::vector<NodeId>& nodes) {
  static const std::vector<NodeId> dead = [&] {
    std::vector<NodeId> refusing;
    std::ranges::copy_if(nodes, std::back_inserter(refusing), [&](NodeId node) {
      return !connect_unix(dir + "/" + program::socket_name(node)) && errno == ECONNREFUSED;
    });
    return refusing;
  }();
  std::vector<NodeId> live;
  std::ranges::set_difference(nodes, dead, std::back_inserter(live));
  return live.empty() ? nodes : live;
}

// Each of several torchruns gets a node of its own if there are enough. If not, and they must all
// be on this host, their ranks take its GPUs in order.
PortId place_in_group(const std::vector<PortId>& here, const JobIdentity& job,
                      const LauncherGroup& group, bool is_only_host) {
  const auto is_first = [](PortId port) { return port.device() == 0; };
  std::vector<PortId> firsts;
  std::ranges::copy_if(here, std::back_inserter(firsts), is_first);
  const NodeId node = firsts[group.index % firsts.size()].node();
  const auto gpus = std::ranges::count(here, node, &PortId::node);
  if (group.ranks <= gpus && (group.count <= std::ssize(firsts) || !is_only_host))
    return PortId::of(node, job.local_rank % gpus);
  return here[(is_only_host ? job.rank : job.local_rank) % here.size()];
}

PortId choose_gpu(const std::string& dir, const GpuList& devices, const std::vector<NodeId>& nodes,
                  const JobIdentity& job) {
  if (const std::string wanted = variable("UMA_DEVICE"); !wanted.empty()) {
    const std::optional<int> device = parse_number(wanted);
    if (!device)
      throw Failure(UMA_ERROR_INVALID_ARGUMENT, "UMA_DEVICE=" + wanted + " is not a number");
    const PortId port = devices.port_of(*device);
    if (std::ranges::binary_search(nodes, port.node())) return port;
    throw Failure(UMA_ERROR_NO_FABRIC, "UMA_DEVICE=" + wanted + " is on node " +
                                           to_string(port.node()) +
                                           ", which is not running on this host");
  }
  std::vector<PortId> here;
  for (const NodeId node : job.group ? without_dead(dir, nodes) : nodes) {
    const unsigned gpus = node < devices.nodes().size() ? devices.nodes()[node].gpus : 0;
    for (unsigned gpu = 0; gpu < gpus; ++gpu) here.push_back(PortId::of(node, gpu));
  }
  if (here.empty()) throw Failure(UMA_ERROR_NO_FABRIC, "no node on this host has a GPU");
  if (!job.group) return here[job.local_rank % here.size()];
  const auto is_here = [&](int device) {
    return std::ranges::binary_search(nodes, devices.port_of(device).node());
  };
  return place_in_group(here, job, *job.group,
                        std::ranges::all_of(std::views::iota(0, devices.count()), is_here));
}

void copy_name(const std::string& name, const char* what, std::span<char> place) {
  if (name.size() >= place.size()) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  std::string(what) + " is longer than " + to_string(place.size() - 1) + " bytes");
  }
  name.copy(place.data(), name.size());
}

// The facts, and this process's GPU once they include the devices.
std::pair<FabricFacts, PortId> find_place(const std::string& dir, const JobIdentity& job) {
  const std::vector<NodeId> nodes = nodes_in(dir);
  FabricFacts fabric = describe(dir, nodes, job.local_rank);
  const PortId port = fabric.devices.count() != 0 ? choose_gpu(dir, fabric.devices, nodes, job)
                                                  : PortId::of(fabric.node);
  return {std::move(fabric), port};
}

Attachment try_attach(const std::string& dir, const JobIdentity& job, Hello hello,
                      Duration& timeout) {
  const auto [known, port] = find_place(dir, job);
  if (known.devices.count() != 0) timeout = known.peer_timeout;
  hello.gpu = port.device();
  // A node that has no topology yet is only asked why.
  if (known.devices.count() == 0) hello.purpose = Hello::kDescribe;
  NodeExchange visit(dir, port.node(), hello, timeout);
  std::vector<Fd> fds;
  FabricFacts fabric = visit.read_welcome(fds);
  visit.require_probed();
  if (fds.size() != 2) throw Failure(UMA_ERROR_NO_FABRIC, "the node has only just started");
  std::vector<KeptFd> slabs = visit.read_slabs();
  return {hello.incarnation, {job.rank, job.size, port}, std::move(fabric), visit.take_socket(),
          std::move(fds[0]), keep(std::move(fds[1])),    std::move(slabs)};
}

}  // namespace

GpuList::GpuList(std::vector<program::NodeEntry> nodes) : nodes_(std::move(nodes)) {
  for (size_t node = 0; node < nodes_.size(); ++node) {
    for (unsigned gpu = 0; gpu < nodes_[node].gpus; ++gpu) {
      ports_.push_back(PortId::of(static_cast<NodeId>(node), gpu));
    }
  }
}

PortId GpuList::port_of(int device) const {
  if (device >= 0 && device < count()) return ports_[device];
  throw Failure(UMA_ERROR_UNKNOWN_DEVICE, "there is no device " + to_string(device) +
                                              "; the fabric has 0 to " + to_string(count() - 1));
}

int GpuList::index_of(PortId port) const {
  const auto place = std::ranges::lower_bound(ports_, port);
  return place != ports_.end() && *place == port ? static_cast<int>(place - ports_.begin()) : -1;
}

Attachment attach(uint32_t incarnation) {
  const JobIdentity job = find_job_identity();
  Hello hello{program::kVersion,
              Hello::kAttach,
              0,
              static_cast<uint32_t>(job.rank),
              static_cast<uint32_t>(job.size),
              incarnation};
  copy_name(job.job, "the job's name (UMA_JOB)", hello.job);
  copy_name(variable("UMA_CHANNEL"), "UMA_CHANNEL", hello.channel);

  const std::string dir = fabric_dir();
  Duration timeout = kDefaultPeerTimeout;
  for (const TimePoint start = Clock::now();; std::this_thread::sleep_for(kRetryInterval)) {
    try {
      return try_attach(dir, job, hello, timeout);
    } catch (const Failure& failure) {
      if (failure.status() != UMA_ERROR_NO_FABRIC || Clock::now() - start > timeout) throw;
    }
  }
}

FabricFacts probe() {
  const std::string dir = fabric_dir();
  auto [fabric, port] = find_place(dir, find_job_identity());
  return port.node() == fabric.node ? std::move(fabric) : describe(dir, {port.node()}, 0);
}

}  // namespace uma::lib
