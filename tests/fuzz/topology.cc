// Topology files: any text is refused with a Failure, or survives being written and read again.
#include "topology/topology.h"

#include "tests/fuzz/fuzz.h"

namespace uma {

void fuzz(Bytes input) {
  Topology topology;
  try {
    topology = parse_topology(text_in(input));
  } catch (const Failure& refusal) {
    UMA_ASSERT(std::string_view(refusal.what()).starts_with("topology:"));
    return;
  }
  UMA_ASSERT(!topology.nodes.empty() && topology.nodes.size() <= kMaxNodes);
  UMA_ASSERT(parse_topology(to_text(topology)) == topology);
}

}  // namespace uma
