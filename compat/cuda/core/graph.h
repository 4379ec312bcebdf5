// Graphs of work as a program builds them. All of it is under order_mutex().
#pragma once

#include <span>

#include "compat/cuda/core/work_queue.h"

namespace uma::cuda::api {

// Calls the program's function when its last reference has gone.
struct UserObject : Object {
  static constexpr char kWhat[] = "a user object";
  static constexpr cudaError_t kBadHandle = cudaErrorInvalidValue;

  struct Resource {
    Resource(uint64_t its_object, void* its_data, cudaHostFn_t its_destructor)
        : object(its_object), data(its_data), destroy(its_destructor) {}
    Resource(const Resource&) = delete;
    Resource& operator=(const Resource&) = delete;
    ~Resource() {
      retire(object);
      destroy(data);
    }

    uint64_t object;  // its handle
    void* data;
    cudaHostFn_t destroy;
  };

  std::weak_ptr<Resource> resource;
  // The program's own references. Graphs hold the resource directly.
  std::shared_ptr<Resource> held;
  uint64_t references = 0;
};

// A graph with its child graphs spliced in, in an order in which it can run.
struct FlatGraph {
  struct Step {
    WorkPointer work;
    std::vector<size_t> after;  // earlier steps
    uint64_t node;              // its handle
  };

  std::vector<Step> steps;
  std::vector<std::shared_ptr<UserObject::Resource>> resources;
};

class Graph;

struct GraphNode : Object {
  static constexpr char kWhat[] = "a node of a graph";
  static constexpr cudaError_t kBadHandle = cudaErrorInvalidValue;

  uint64_t graph = 0;  // its handle
  size_t place = 0;    // among the graph's nodes
  WorkPointer work;
  std::shared_ptr<const FlatGraph> child;  // it runs before the work
  std::vector<size_t> dependencies;
};

class Graph : public Object {
 public:
  static constexpr char kWhat[] = "a graph";
  static constexpr cudaError_t kBadHandle = cudaErrorInvalidValue;

  ~Graph() override;

  GraphNode& add(WorkPointer work, std::span<const CUgraphNode> dependencies);
  // Fails unless it is one of this graph's.
  GraphNode& node_at(CUgraphNode node) const;
  // Fails if it has a cycle.
  FlatGraph flatten() const;

  std::vector<std::shared_ptr<GraphNode>> nodes;
  struct Retained {
    std::shared_ptr<UserObject::Resource> resource;
    uint64_t references = 0;
  };
  std::map<uint64_t, Retained> retained;  // by the user object's handle
};

// With no array it gives the count. Otherwise it fills the array, with nulls after the last node.
void give_nodes(const std::vector<CUgraphNode>& all, CUgraphNode* nodes, size_t* count);

}  // namespace uma::cuda::api
