// prometheus-cpp serves HTTP and quotes the labels. Users' names are only ever labels' values.
#include "tools/watch/metrics.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <prometheus/collectable.h>
#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>
#include <sys/socket.h>

#include <filesystem>
#include <limits>
#include <mutex>
#include <nlohmann/json.hpp>

#include "protocol/profile/latency.h"
#include "tools/launch/manager.h"
#include "tools/report/snapshot.h"
#include "tools/text/text.h"
#include "tools/watch/basis.h"
#include "topology/quantity.h"

namespace uma::tools {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricType;
using Labels = std::vector<ClientMetric::Label>;
using std::to_string;

constexpr Duration kScrapeLimit = 4s;

class Families {
 public:
  void counter(const std::string& name, const char* help, const Labels& labels, auto value) {
    add(name + "_total", help, MetricType::Counter, labels).counter = {static_cast<double>(value)};
  }
  void gauge(const std::string& name, const char* help, const Labels& labels, auto value) {
    add(name, help, MetricType::Gauge, labels).gauge = {static_cast<double>(value)};
  }
  // A pair of counters.
  void both_ways(const std::string& name, const char* help, Labels labels, uint64_t sent,
                 uint64_t received) {
    labels.push_back({"direction", "sent"});
    counter(name, help, labels, sent);
    labels.back().value = "received";
    counter(name, help, labels, received);
  }
  ClientMetric& add(const std::string& name, const char* help, MetricType type, Labels labels) {
    // The library quotes only line feeds, and a scraper refuses all of a page that is not UTF-8.
    for (ClientMetric::Label& label : labels)
      label.value = printable(label.value, std::string::npos);
    const auto [entry, is_new] = places_.try_emplace(name, families_.size());
    if (is_new) families_.push_back({"uma_" + name, help, type, {}});
    return families_[entry->second].metric.emplace_back(ClientMetric{.label = std::move(labels)});
  }

  std::vector<prometheus::MetricFamily> take() { return std::move(families_); }

 private:
  std::map<std::string, size_t> places_;
  std::vector<prometheus::MetricFamily> families_;
};

void add_node(Families& out, const Snapshot& snapshot, const Snapshot::Node& node) {
  const ClientMetric::Label id{"node", to_string(node.id)};
  out.gauge("node_up", "Whether the node is up and linked.", {id}, node.state == "up");
  if (node.links.empty()) return;
  out.gauge("node_programs", "Attached programs.", {id}, node.programs);
  out.counter("node_traps", "Instructions emulated on remote memory.", {id}, node.traps);
  for (const Snapshot::Port& port : node.ports) {
    const Labels labels{id, {"device", snapshot.name_of(port.id)}};
    out.counter("port_operations", "Operations that the device asked for.", labels,
                port.operations);
    out.both_ways("port_bytes", "Data bytes, whoever asked.", labels, port.sent, port.received);
    out.gauge("memory_used_bytes", "Allocated memory.", labels, port.used_bytes);
    out.gauge("memory_capacity_bytes", "All memory.", labels, port.capacity_bytes);
  }
  for (const Snapshot::Link& link : node.links) {
    const Labels labels{id, {"plane", to_string(link.plane)}};
    out.gauge("link_up", "Whether the plane forwards the node's packets.", labels, link.up);
    out.both_ways("link_bytes", "Bytes of whole packets.", labels, link.sent, link.received);
    out.both_ways("link_packets", "Packets.", labels, link.packets_sent, link.packets_received);
    out.counter("link_retransmits", "Frames sent again.", labels, link.retransmits);
    out.counter("link_crc_errors", "Frames that arrived damaged.", labels, link.crc_errors);
  }
}

void add_switch(Families& out, const Snapshot::Switch& plane) {
  const Labels labels{{"switch", to_string(plane.number)}};
  out.gauge("switch_up", "Whether the switch is up.", labels, plane.state == "up");
  if (plane.state != "up") return;
  out.counter("switch_packets", "Packets forwarded.", labels, plane.packets);
  out.counter("switch_bytes", "Bytes forwarded.", labels, plane.bytes);
  out.counter("switch_collective_bytes", "Bytes for the collective engine.", labels,
              plane.collective_bytes);
  out.gauge("switch_queued_bytes", "Bytes waiting for credit.", labels, plane.queued_bytes);
}

void add_operation(Families& out, const std::string& kind, const Snapshot::Operation& operation) {
  const Labels labels{{"operation", kind}};
  out.counter("operations", "Operations that programs asked for.", labels, operation.count);
  out.counter("operation_bytes", "Their data bytes.", labels, operation.bytes);
  if (operation.latency.empty()) return;
  ClientMetric::Histogram& histogram =
      out.add("operation_latency_seconds", "Estimated from samples.", MetricType::Histogram, labels)
          .histogram;
  histogram.sample_sum = static_cast<double>(operation.nanoseconds) / 1e9;
  for (size_t bucket = 0; bucket < profile::kLatencyBuckets; ++bucket) {
    if (bucket < operation.latency.size()) histogram.sample_count += operation.latency[bucket];
    // Whole doublings have round bounds.
    if (bucket % 2 != 0) continue;
    histogram.bucket.push_back({histogram.sample_count, profile::latency_bound(bucket)});
  }
  histogram.bucket.push_back({histogram.sample_count, std::numeric_limits<double>::infinity()});
}

void add_totals(Families& out, const Snapshot& snapshot) {
  for (const Snapshot::Flow& flow : snapshot.traffic) {
    out.counter(
        "traffic_bytes", "Data bytes, in the direction they travelled.",
        {{"from", snapshot.name_of_group(flow.from)}, {"to", snapshot.name_of_group(flow.to)}},
        flow.bytes);
  }
  // Gauges, since one can drop out of the busiest.
  // Two names can be spelt out alike, and no series may appear twice.
  std::map<std::string, Snapshot::Allocation> by_label;
  for (const Snapshot::Allocation& allocation : snapshot.allocations) {
    if (allocation.name.empty()) continue;
    Snapshot::Allocation& sum = by_label[printable(allocation.name, std::string::npos)];
    sum.read += allocation.read;
    sum.written += allocation.written;
  }
  for (const auto& [name, sum] : by_label) {
    const Labels labels{{"name", name}};
    out.gauge("allocation_read_bytes", "Read by the fabric.", labels, sum.read);
    out.gauge("allocation_written_bytes", "Written by the fabric.", labels, sum.written);
  }
  for (const auto& [key, value] : snapshot.managed) {
    out.gauge("managed", "Figures of managed memory.", {{"what", key}}, value);
  }
  out.counter("trap_seconds", "Time in traps, estimated from samples.", {},
              static_cast<double>(snapshot.trap_nanoseconds) / 1e9);
  out.counter("cache_fills", "Runs of cached memory fetched.", {}, snapshot.cache_fills);
  out.counter("cache_fill_bytes", "Their bytes.", {}, snapshot.cache_fill_bytes);
  out.counter("failed_accesses", "Pointer accesses that failed.", {}, snapshot.failed_accesses);
}

class Scraper : public prometheus::Collectable {
 public:
  explicit Scraper(Manager manager) : manager_(std::move(manager)) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    const std::optional<Snapshot> snapshot = look();
    Families out;
    out.gauge("manager_up", "Whether the manager answered this scrape.", {}, snapshot.has_value());
    if (!snapshot) return out.take();
    for (const Snapshot::Node& node : snapshot->nodes) {
      if (!node.is_vacant()) add_node(out, *snapshot, node);
    }
    for (const Snapshot::Switch& plane : snapshot->switches) add_switch(out, plane);
    for (const auto& [kind, operation] : snapshot->operations) add_operation(out, kind, operation);
    add_totals(out, *snapshot);
    return out.take();
  }

 private:
  std::optional<Snapshot> look() const {
    try {
      nlohmann::json status = manager_.status(kScrapeLimit);
      count_from_basis(status);
      return Snapshot(status);
    } catch (const std::exception&) {
      return std::nullopt;
    }
  }

  // Prometheus takes a counter that has fallen to have started again from 0, so at a change of
  // basis the sums do just that.
  void count_from_basis(nlohmann::json& status) const {
    const std::lock_guard lock(mutex_);
    const Basis basis = Basis::of(status);
    if (std::exchange(basis_, basis).value_or(basis) != basis) {
      origin_ = {{"profile", status.at("profile")}};
      origin_["profile"].erase("managed");  // those are gauges
    }
    if (!origin_.is_null()) subtract(status, origin_);
  }

  Manager manager_;
  mutable std::mutex mutex_;  // scrapes come on several threads
  mutable std::optional<Basis> basis_;
  mutable nlohmann::json origin_;
};

bool listens_on(int fd, uint16_t port) {
  int listens = 0;
  socklen_t option_bytes = sizeof listens;
  sockaddr_in6 address{};  // IPv4 has its port in the same place
  socklen_t address_bytes = sizeof address;
  return getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &option_bytes) == 0 && listens != 0 &&
         getsockname(fd, reinterpret_cast<sockaddr*>(&address), &address_bytes) == 0 &&
         (address.sin6_family == AF_INET || address.sin6_family == AF_INET6) &&
         ntohs(address.sin6_port) == port;
}

// The server does not give its socket out, and sleeps on it for 2 s before it sees that it must
// stop.
void stop_listening(uint16_t port) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc/self/fd", error), end; entry != end;
       entry.increment(error)) {
    const auto fd = static_cast<int>(parse_whole(entry->path().filename().string()).value_or(0));
    if (listens_on(fd, port)) shutdown(fd, SHUT_RDWR);
  }
}

}  // namespace

media::Address metrics_address(const std::string& text) {
  const bool bare = text.find(':') == std::string::npos;
  try {
    media::Address address = media::Address::parse(bare ? "127.0.0.1:" + text : text);
    if (address.host == "localhost") address.host = "127.0.0.1";
    // The HTTP server would read a comma as the start of a second address.
    if (!address.host.empty() && address.host.find(',') == std::string::npos) return address;
  } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): the sentence below says more
  }
  throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                "--metrics takes a port from 0 to 65535, or HOST:PORT, not " + quote(text));
}

struct MetricsServer::State {
  media::Address address;
  std::shared_ptr<Scraper> scraper;
  std::optional<prometheus::Exposer> exposer;
};

MetricsServer::MetricsServer(const Manager& manager, const media::Address& address)
    : state_(std::make_unique<State>()) {
  try {
    state_->exposer.emplace(address.to_string());
  } catch (const std::exception&) {
    throw Failure(UMA_ERROR_SYSTEM,
                  fmt::format("cannot serve metrics on {}: the port is taken or reserved, or the "
                              "address is not this host's",
                              printable(address.to_string())));
  }
  state_->scraper = std::make_shared<Scraper>(manager);
  state_->exposer->RegisterCollectable(state_->scraper);
  state_->address = {address.host,
                     static_cast<uint16_t>(state_->exposer->GetListeningPorts().at(0))};
}

MetricsServer::~MetricsServer() { stop_listening(state_->address.port); }

std::string MetricsServer::url() const {
  return "http://" + state_->address.to_string() + "/metrics";
}

}  // namespace uma::tools
