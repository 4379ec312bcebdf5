// Racks, with their switches between their nodes, and each GPU shaded by its traffic.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tools/report/charts.h"
#include "tools/text/svg.h"
#include "tools/text/text.h"

namespace uma::tools {
namespace {

// Past these, links would hide each other, and the nodes are packed without them.
constexpr size_t kMaxLinkedNodes = 40;
constexpr size_t kMaxLinkedSwitches = 18;

constexpr double kWidth = 540;
constexpr double kNodeWidth = 150;
constexpr double kSwitchWidth = 104;
constexpr double kBoxGap = 6;

struct Rack {
  std::vector<const Snapshot::Node*> nodes;
  std::vector<const Snapshot::Switch*> switches;
};

class Drawing {
 public:
  explicit Drawing(const Snapshot& snapshot) : snapshot_(snapshot) {
    for (const Snapshot::Node& node : snapshot.nodes) {
      for (const auto& port : node.ports) most_port_ = std::max(most_port_, traffic(port));
      for (const auto& link : node.links) most_link_ = std::max(most_link_, traffic(link));
    }
  }

  std::string rack(const Rack& rack) const {
    return rack.nodes.size() <= kMaxLinkedNodes && rack.switches.size() <= kMaxLinkedSwitches
               ? linked(rack)
               : packed(rack);
  }

 private:
  static double traffic(const auto& end) { return static_cast<double>(end.sent + end.received); }

  static void frame(Svg& svg, const Box& box, const std::string& kind, const std::string& state,
                    const std::string& title) {
    svg.rect(box, {{"rx", 5}, {"class", state == "up" ? kind : kind + " down"}},
             title + ": " + printable(state, 20));
  }

  static std::string finish(const Svg& svg, double height) {
    return svg.finish({-1, -1, kWidth + 2, height + 2}, {{"aria-label", "Topology"}});
  }

  void gpus(Svg& svg, const Snapshot::Node& node, const Box& box) const {
    const double rows = std::ceil(std::sqrt(node.gpus / 16.0));
    const auto columns = static_cast<unsigned>(std::max(std::ceil(node.gpus / rows), 1.0));
    const double width = box.width / columns;
    const double height = box.height / rows;
    const double gap = width > 8 ? 2 : 0.5;
    for (unsigned gpu = 0; gpu < node.gpus; ++gpu) {
      const Snapshot::Port& port = node.ports[gpu];
      const double share = traffic(port) / most_port_;
      const unsigned row = gpu / columns;
      const Box cell{box.x + gpu % columns * width + gap / 2, box.y + row * height, width - gap,
                     height - (rows > 1 ? 0.5 : 0)};
      svg.rect(cell, {{"rx", 2}, {"fill", share > 0 ? heat_color(share) : "#e6eaf0"}},
               fmt::format("{}: sent {}, received {}", snapshot_.name_of(port.id),
                           show_bytes(static_cast<double>(port.sent)),
                           show_bytes(static_cast<double>(port.received))));
      if (cell.width < 14 || cell.height < 12) continue;
      svg.text(cell.x + cell.width / 2, cell.middle() + 3.5, std::to_string(node.first_gpu + gpu),
               {{"class", class_of_text_on(share)}});
    }
  }

  static std::string title_of(const Snapshot::Node& node) {
    return fmt::format("node {} on {}, clique {}", node.id, printable(node.host, 64), node.clique);
  }

  void node(Svg& svg, const Snapshot::Node& node, const Box& box) const {
    const std::string note = node.state != "up" ? printable(node.state, 12)
                             : node.gpus == 0   ? "pool"
                                                : "";
    frame(svg, box, "node", node.state, title_of(node));
    svg.text(box.x + 7, box.y + 14, fmt::format("node {}", node.id), {{"class", "name"}});
    svg.text(box.x + box.width - 7, box.y + 14, note, {{"class", "end"}});
    gpus(svg, node, {box.x + 5, box.y + 19, box.width - 10, box.height - 24});
  }

  static void plane(Svg& svg, const Snapshot::Switch& plane, const Box& box) {
    const std::string name = fmt::format("switch {}", plane.number);
    const std::string note =
        plane.state == "up" ? show_bytes(static_cast<double>(plane.bytes + plane.collective_bytes))
                            : printable(plane.state, 12);
    frame(svg, box, "switch", plane.state, name);
    svg.text(box.x + box.width / 2, box.middle() - 2, name, {{"class", "mid name light"}});
    svg.text(box.x + box.width / 2, box.middle() + 11, note, {{"class", "mid cell light"}});
  }

  void link(Svg& svg, const Snapshot::Node& node, size_t plane, const Box& from,
            const Box& to) const {
    const Snapshot::Link link = plane < node.links.size() ? node.links[plane] : Snapshot::Link{};
    const bool left = from.x < to.x;
    const double start = left ? from.x + from.width : from.x;
    const double end = left ? to.x : to.x + to.width;
    svg.path(fmt::format("M{0:.1f} {1:.1f}C{2:.1f} {1:.1f} {2:.1f} {4:.1f} {3:.1f} {4:.1f}", start,
                         from.middle(), (start + end) / 2, end, to.middle()),
             {{"class", link.up ? "link" : "link down"},
              {"stroke-width", 0.7 + 1.8 * traffic(link) / most_link_}},
             fmt::format("node {}, plane {}: {}", node.id, plane, show_bytes(traffic(link))));
  }

  std::string linked(const Rack& rack) const {
    constexpr double kSwitchHeight = 36;
    const size_t rows = (rack.nodes.size() + 1) / 2;
    const double node_height = rows > 9 ? 42 : 54;
    const double nodes_height = static_cast<double>(rows) * (node_height + kBoxGap) - kBoxGap;
    const auto planes = static_cast<double>(rack.switches.size());
    const double height = std::max(nodes_height, planes * (kSwitchHeight + kBoxGap) - kBoxGap);
    const auto switch_box = [&](size_t index) {
      const double middle = (static_cast<double>(index) + 0.5) * (height + kBoxGap) / planes;
      return Box{(kWidth - kSwitchWidth) / 2, middle - (kSwitchHeight + kBoxGap) / 2, kSwitchWidth,
                 kSwitchHeight};
    };
    Svg svg;
    for (size_t index = 0; index < rack.nodes.size(); ++index) {
      const Box box{
          index < rows ? 0 : kWidth - kNodeWidth,
          (height - nodes_height) / 2 + static_cast<double>(index % rows) * (node_height + kBoxGap),
          kNodeWidth, node_height};
      for (size_t to = 0; to < rack.switches.size(); ++to) {
        link(svg, *rack.nodes[index], to, box, switch_box(to));
      }
      node(svg, *rack.nodes[index], box);
    }
    for (size_t index = 0; index < rack.switches.size(); ++index) {
      plane(svg, *rack.switches[index], switch_box(index));
    }
    return finish(svg, height);
  }

  std::string packed(const Rack& rack) const {
    const auto in_grid = [](size_t index, size_t columns, double top, double height) {
      const double width = (kWidth + 3) / static_cast<double>(columns);
      const size_t row = index / columns;
      return Box{static_cast<double>(index % columns) * width,
                 top + static_cast<double>(row) * (height + 3), width - 3, height};
    };
    Svg svg;
    Box box{};
    for (size_t index = 0; index < rack.switches.size(); ++index) {
      box = in_grid(index, std::min<size_t>(rack.switches.size(), 6), 0, 36);
      plane(svg, *rack.switches[index], box);
    }
    const double top = box.y + box.height + 2 * kBoxGap;
    for (size_t index = 0; index < rack.nodes.size(); ++index) {
      const Snapshot::Node& node = *rack.nodes[index];
      box =
          in_grid(index, rack.nodes.size() > 256 ? 32 : 8, top, rack.nodes.size() > 256 ? 12 : 20);
      frame(svg, box, "node", node.state, title_of(node));
      gpus(svg, node, {box.x + 2, box.y + 3, box.width - 4, box.height - 6});
    }
    return finish(svg, box.y + box.height);
  }

  const Snapshot& snapshot_;
  double most_port_ = 1;
  double most_link_ = 1;
};

}  // namespace

std::map<unsigned, std::string> draw_racks(const Snapshot& snapshot) {
  std::map<unsigned, Rack> racks;
  for (const Snapshot::Node& node : snapshot.nodes) {
    if (!node.is_vacant()) racks[node.rack].nodes.push_back(&node);
  }
  for (const Snapshot::Switch& plane : snapshot.switches)
    racks[plane.rack].switches.push_back(&plane);
  const Drawing drawing(snapshot);
  std::map<unsigned, std::string> charts;
  for (const auto& [number, rack] : racks) charts[number] = drawing.rack(rack);
  return charts;
}

}  // namespace uma::tools
