// The copies of multicast objects that live in this node's HBM, and the operations on them.
#pragma once

#include <map>
#include <unordered_map>

#include "net/messages/multicast.h"
#include "node/collective/links.h"

namespace uma::node {

class Bindings {
 public:
  static constexpr size_t kMaxPerDevice = 4096;
  // In an Answer's culprit: the node has nothing bound, and so does not know its devices.
  static constexpr unsigned kSomeDevice = (1U << kDeviceBits) - 1;

  explicit Bindings(const Context& context);

  // Applies a request that the switch has copied, and sends the switch this node's share.
  void serve(Plane plane, NodeId requester, const collective::Request& request, Bytes payload);
  uma_status read(uint64_t id, ChannelId channel, PortId device, uint64_t offset,
                  MutableBytes data);
  // Groups may have been freed while the manager could not say so.
  void on_manager_joined();

 private:
  struct Binding {
    uint64_t bytes;
    FabricAddress address;
    GrantKey key;

    bool operator==(const Binding&) const = default;
  };
  using Copy = std::map<uint64_t, Binding>;  // by offset
  struct Group {
    ChannelId channel{};
    std::map<PortId, Copy> copies;  // one for each of its devices here
    std::map<NodeId, std::deque<std::pair<uint64_t, collective::ReplayWindow>>> streams;

    collective::ReplayWindow& window_of(NodeId requester, uint64_t stream);
  };
  using Runs = std::vector<MutableBytes>;

  void bind(const messages::BindToGroup& request);
  void unbind(const messages::UnbindFromGroup& request);
  uma_status locate(const Group& group, const Copy& copy, uint64_t offset, uint64_t bytes,
                    Access access, Runs& runs);
  std::vector<Runs> locate_all(const Group* group, const collective::Request& request,
                               collective::Answer& answer);
  Buffer share_of(Group* group, NodeId requester, const collective::Request& request, Bytes data);

  const Context& context_;
  std::unordered_map<uint64_t, Group> groups_;
};

}  // namespace uma::node
