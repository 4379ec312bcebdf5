// Racks, with their switches between their nodes, and each GPU shaded by its traffic.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tools/report/charts.h"
#include "tools/report/text.h"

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
  std::vector<const Picture::Node*> nodes;
  std::vector<const Picture::Switch*> switches;
};

struct Box {
  double x;
  double y;
  double width;
  double height;

  double middle() const { return y + height / 2; }
};

class Drawing {
 public:
  explicit Drawing(const Picture& picture) : picture_(picture) {
    for (const Picture::Node& node : picture.nodes) {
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

  static std::string open(const Box& box, const char* kind, const std::string& state,
                          const std::string& title) {
    return fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" rx="5" )"
                       R"(class="{}{}"><title>{}: {}</title></rect>)",
                       box.x, box.y, box.width, box.height, kind, state == "up" ? "" : " down",
                       title, html(state, 20));
  }

  static std::string wrap(double height, const std::string& svg) {
    return fmt::format(
        R"(<svg viewBox="-1 -1 {} {:.0f}" role="img" aria-label="Topology">{}</svg>)", kWidth + 2,
        height + 2, svg);
  }

  std::string gpus(const Picture::Node& node, const Box& box) const {
    std::string svg;
    const double rows = std::ceil(std::sqrt(node.gpus / 16.0));
    const auto columns = static_cast<unsigned>(std::max(std::ceil(node.gpus / rows), 1.0));
    const double width = box.width / columns;
    const double height = box.height / rows;
    const double gap = width > 8 ? 2 : 0.5;
    for (unsigned gpu = 0; gpu < node.gpus; ++gpu) {
      const Picture::Port& port = node.ports[gpu];
      const double share = traffic(port) / most_port_;
      const unsigned row = gpu / columns;
      const Box cell{box.x + gpu % columns * width + gap / 2, box.y + row * height, width - gap,
                     height - (rows > 1 ? 0.5 : 0)};
      svg += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" rx="2" )"
                         R"(fill="{}"><title>{}: sent {}, received {}</title></rect>)",
                         cell.x, cell.y, cell.width, cell.height,
                         share > 0 ? heat_color(share) : "#e6eaf0", picture_.name_of(port.id),
                         show_bytes(static_cast<double>(port.sent)),
                         show_bytes(static_cast<double>(port.received)));
      if (cell.width < 14 || cell.height < 12) continue;
      svg += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" class="mid cell {}">{}</text>)",
                         cell.x + cell.width / 2, cell.middle() + 3.5,
                         share > 0.5 ? "light" : "dark", node.first_gpu + gpu);
    }
    return svg;
  }

  static std::string title_of(const Picture::Node& node) {
    return fmt::format("node {} on {}, clique {}", node.id, html(node.host, 64), node.clique);
  }

  std::string node(const Picture::Node& node, const Box& box) const {
    const std::string note = node.state != "up" ? html(node.state, 12)
                             : node.gpus == 0   ? "pool"
                                                : "";
    return open(box, "node", node.state, title_of(node)) +
           fmt::format(R"(<text x="{0:.1f}" y="{2:.1f}" class="name">node {3}</text>)"
                       R"(<text x="{1:.1f}" y="{2:.1f}" class="end">{4}</text>)",
                       box.x + 7, box.x + box.width - 7, box.y + 14, node.id, note) +
           gpus(node, {box.x + 5, box.y + 19, box.width - 10, box.height - 24});
  }

  static std::string plane(const Picture::Switch& plane, const Box& box) {
    const std::string name = fmt::format("switch {}", plane.number);
    const std::string note =
        plane.state == "up" ? show_bytes(static_cast<double>(plane.bytes + plane.collective_bytes))
                            : html(plane.state, 12);
    return open(box, "switch", plane.state, name) +
           fmt::format(R"(<text x="{0:.1f}" y="{1:.1f}" class="mid name light">{3}</text>)"
                       R"(<text x="{0:.1f}" y="{2:.1f}" class="mid cell light">{4}</text>)",
                       box.x + box.width / 2, box.middle() - 2, box.middle() + 11, name, note);
  }

  std::string link(const Picture::Node& node, size_t plane, const Box& from, const Box& to) const {
    const Picture::Link link = plane < node.links.size() ? node.links[plane] : Picture::Link{};
    const bool left = from.x < to.x;
    const double start = left ? from.x + from.width : from.x;
    const double end = left ? to.x : to.x + to.width;
    return fmt::format(
        R"(<path d="M{0:.1f} {1:.1f}C{2:.1f} {1:.1f} {2:.1f} {4:.1f} {3:.1f} {4:.1f}" )"
        R"(class="link{5}" stroke-width="{6:.1f}"><title>node {7}, plane {8}: {9})"
        "</title></path>",
        start, from.middle(), (start + end) / 2, end, to.middle(), link.up ? "" : " down",
        0.7 + 1.8 * traffic(link) / most_link_, node.id, plane, show_bytes(traffic(link)));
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
    std::string svg;
    for (size_t index = 0; index < rack.nodes.size(); ++index) {
      const Box box{
          index < rows ? 0 : kWidth - kNodeWidth,
          (height - nodes_height) / 2 + static_cast<double>(index % rows) * (node_height + kBoxGap),
          kNodeWidth, node_height};
      for (size_t to = 0; to < rack.switches.size(); ++to) {
        svg += link(*rack.nodes[index], to, box, switch_box(to));
      }
      svg += node(*rack.nodes[index], box);
    }
    for (size_t index = 0; index < rack.switches.size(); ++index) {
      svg += plane(*rack.switches[index], switch_box(index));
    }
    return wrap(height, svg);
  }

  std::string packed(const Rack& rack) const {
    const auto in_grid = [](size_t index, size_t columns, double top, double height) {
      const double width = (kWidth + 3) / static_cast<double>(columns);
      const size_t row = index / columns;
      return Box{static_cast<double>(index % columns) * width,
                 top + static_cast<double>(row) * (height + 3), width - 3, height};
    };
    std::string svg;
    Box box{};
    for (size_t index = 0; index < rack.switches.size(); ++index) {
      box = in_grid(index, std::min<size_t>(rack.switches.size(), 6), 0, 36);
      svg += plane(*rack.switches[index], box);
    }
    const double top = box.y + box.height + 2 * kBoxGap;
    for (size_t index = 0; index < rack.nodes.size(); ++index) {
      const Picture::Node& node = *rack.nodes[index];
      box =
          in_grid(index, rack.nodes.size() > 256 ? 32 : 8, top, rack.nodes.size() > 256 ? 12 : 20);
      svg += open(box, "node", node.state, title_of(node)) +
             gpus(node, {box.x + 2, box.y + 3, box.width - 4, box.height - 6});
    }
    return wrap(box.y + box.height, svg);
  }

  const Picture& picture_;
  double most_port_ = 1;
  double most_link_ = 1;
};

}  // namespace

std::string draw_topology(const Picture& picture) {
  std::map<unsigned, Rack> racks;
  for (const Picture::Node& node : picture.nodes) {
    if (!node.is_vacant()) racks[node.rack].nodes.push_back(&node);
  }
  for (const Picture::Switch& plane : picture.switches)
    racks[plane.rack].switches.push_back(&plane);
  const Drawing drawing(picture);
  std::string page;
  for (const auto& [number, rack] : racks) {
    std::string trunks;
    for (const auto& [one, other] : picture.trunks) {
      if (one != number && other != number) continue;
      trunks += fmt::format(", trunk to rack {}", one == number ? other : one);
    }
    if (racks.size() > 1) page += fmt::format("<h3>Rack {}{}</h3>", number, trunks);
    page += drawing.rack(rack);
  }
  return page;
}

}  // namespace uma::tools
