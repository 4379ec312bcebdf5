// Copies between this node's HBM and another's, which the node makes without the program's help.
#pragma once

#include "node/data/outbox.h"
#include "node/data/posted.h"

namespace uma::node {

// Who makes a request.
struct Origin {
  PortId port;
  PortId paced_as;  // one GPU for a whole program, whose requests must stay in order
  ChannelId channel;
  program::QueueId queue;
};

// Sends as many packets as there is room for, and the rest as answers come. The program's ring is
// free meanwhile.
void start_copy(const Context& context, Outbox& outbox, const Origin& origin,
                const program::CopyRecord& record, std::shared_ptr<Posted> posted,
                Completion completion);

}  // namespace uma::node
