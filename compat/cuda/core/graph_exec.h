// A graph that can be launched. Its parallel branches run on queues of their own.
#pragma once

#include "compat/cuda/core/graph.h"
#include "compat/cuda/core/stream.h"

namespace uma::cuda::api {

class GraphExec : public Object {
 public:
  static constexpr char kWhat[] = "an executable graph";
  static constexpr cudaError_t kBadHandle = cudaErrorInvalidValue;
  static constexpr size_t kMaxBranches = 64;

  explicit GraphExec(FlatGraph flat);
  ~GraphExec() override;

  // These take order_mutex(). One launch runs at a time.
  void launch(Stream& stream);
  cudaGraphExecUpdateResultInfo update(const Graph& graph);
  // The node must have work of the same type.
  void replace(CUgraphNode node, WorkPointer work);

 private:
  void assign_branches();
  void note_branches(const std::vector<Marker>& done) const;

  FlatGraph flat_;
  std::vector<size_t> branch_of_;                   // branch 0 is the stream's own queue
  std::vector<std::shared_ptr<WorkQueue>> queues_;  // of the others
  Marker last_launch_;
};

}  // namespace uma::cuda::api
