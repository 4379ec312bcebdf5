// Switches and a link to each of their ports, in one process, under traffic between random pairs.
//
//   bench-switch time SWITCHES PORTS SECONDS     prints a switch's seconds for a packet
//   bench-switch memory SWITCHES PORTS SECONDS   prints the bytes that it then holds for a port
#include <malloc.h>

#include <cstdio>
#include <deque>
#include <random>

#include "switchd/core/switch.h"

namespace uma::bench {
namespace {

constexpr size_t kPacketsPerTurn = 8;
// By then, a port has spoken to more others than a switch of 128 ports has.
constexpr int kWarmingTurns = 20;
constexpr Epoch kEpoch{1};

struct Packet {
  PacketHeader header;
  uint64_t number;
  std::byte padding[72];  // to the size of a store
};

// The frames on their way in one direction.
class Wire : public media::Sink {
 public:
  size_t send(std::span<const media::Message> messages) override {
    for (const media::Message message : messages) frames_.push_back(media::flatten(message));
    return messages.size();
  }

  void deliver(Link& link) {
    for (const Buffer& frame : frames_) link.receive(frame.bytes(), {});
    frames_.clear();
  }

 private:
  std::vector<Buffer> frames_;
};

struct Port {
  Link at_node{{}, {}};
  std::optional<Link> at_switch{std::in_place, LinkConfig{}, TimePoint{}};
  Wire up;
  Wire down;
};

class Rig {
 public:
  Rig(size_t switches, size_t ports) : ports_(switches * ports) {
    topology_.nodes.assign(ports, {});
    for (size_t index = 0; index < ports_.size(); ++index) {
      // The switches take turns, so a link is as long unused as on one switch with all the ports.
      const auto node = static_cast<NodeId>(index / switches);
      if (node == 0) switches_.emplace_back(topology_, 0, [] {});
      switchd::Switch& plane = switches_[index % switches];
      Link& link = ports_[index].at_node;
      link.set_handlers({.on_packet = [this, node, &link](Lane lane, Bytes bytes) {
        link.release(lane, bytes.size());
        Packet packet{};
        if (Reader(bytes).read(packet)) in_flight_ -= packet.number * (node + 1U);
      }});
      plane.set_route(node, kEpoch);
      plane.attach({PortHello::kNode, 0, node, kEpoch}, *ports_[index].at_switch);
    }
  }

  // Every port sends, and the switch forwards it all. Returns the time that the switch took.
  Duration turn() {
    for (size_t index = 0; index < ports_.size(); ++index) send_from(index);
    const TimePoint start = Clock::now();
    for (Port& port : ports_) port.up.deliver(*port.at_switch);
    for (Port& port : ports_) port.at_switch->flush(port.down, {});
    const Duration taken = Clock::now() - start;
    for (Port& port : ports_) port.down.deliver(port.at_node);
    if (in_flight_ != 0) throw Failure(UMA_ERROR_SYSTEM, "a packet was lost or went astray");
    return taken;
  }

  uint64_t packets() const { return packets_; }

  // Returns the bytes that this gives back to the heap. Buffers go to their pool instead.
  size_t remove_switches() {
    const size_t before = heap_bytes();
    for (switchd::Switch& plane : switches_) plane.detach_all();
    switches_.clear();
    for (Port& port : ports_) port.at_switch.reset();
    return before - heap_bytes();
  }

 private:
  static size_t heap_bytes() {
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
  }

  void send_from(size_t index) {
    Port& port = ports_[index];
    const size_t nodes = topology_.nodes.size();
    const auto node = static_cast<NodeId>(index / switches_.size());
    for (size_t i = 0; i < kPacketsPerTurn; ++i) {
      const auto to = static_cast<NodeId>(random_() % nodes);
      const Packet packet{
          {PortId::of(to), PortId::of(node), TrafficClass::kRequest, PacketKind::kRequest},
          ++packets_};
      in_flight_ += packet.number * (to + 1U);
      port.at_node.send(lane_to(to, TrafficClass::kRequest), bytes_of(packet));
    }
    port.at_node.flush(port.up, {});
  }

  Topology topology_;
  std::vector<Port> ports_;
  std::deque<switchd::Switch> switches_;
  std::minstd_rand random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run is to be alike.
  uint64_t packets_ = 0;
  uint64_t in_flight_ = 0;  // each packet's number times one more than its destination
};

double measure(const std::string& figure, size_t switches, size_t ports, Duration length) {
  Rig rig(switches, ports);
  for (int i = 0; i < kWarmingTurns; ++i) rig.turn();
  if (figure == "memory")
    return static_cast<double>(rig.remove_switches()) / static_cast<double>(switches * ports);
  const uint64_t before = rig.packets();
  Duration taken{};
  while (taken <= length) taken += rig.turn();
  return to_seconds(taken) / static_cast<double>(rig.packets() - before);
}

}  // namespace
}  // namespace uma::bench

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    std::printf("result %g\n",
                uma::bench::measure(words.at(0), std::stoul(words.at(1)), std::stoul(words.at(2)),
                                    uma::from_seconds(std::stod(words.at(3)))));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
