// The runtime's calls that tie a program's resources to the lives of graphs.
#include "compat/cuda/core/graph.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

// A resource's destructor is the program's, so each call drops the last reference after the lock.
namespace {

using Resource = std::shared_ptr<UserObject::Resource>;

void check_references(unsigned count) {
  require(count > 0 && count <= INT_MAX, "the count of references is out of range");
}

Resource drop_references(UserObject& object, unsigned count) {
  require(count <= object.references, "the program has fewer references");
  object.references -= count;
  return object.references == 0 ? std::move(object.held) : nullptr;
}

Resource resource_of(const UserObject& object) {
  Resource resource = object.resource.lock();
  require(resource != nullptr, "the user object is being destroyed");
  return resource;
}

}  // namespace

cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* data, cudaHostFn_t destroy,
                                 unsigned int count, unsigned int flags) {
  return runtime_call([&] {
    given(object);
    require(destroy != nullptr && flags == cudaUserObjectNoDestructorSync,
            "it needs a destructor, and cudaUserObjectNoDestructorSync");
    check_references(count);
    const auto made = std::make_shared<UserObject>();
    made->resource = made->held =
        std::make_shared<UserObject::Resource>(made->handle, data, destroy);
    made->references = count;
    hand_out(object, made);
  });
}

cudaError_t cudaUserObjectRetain(cudaUserObject_t object, unsigned int count) {
  return runtime_call([&] {
    check_references(count);
    const auto found = look_up<UserObject>(object);
    const std::lock_guard lock(order_mutex());
    found->held = resource_of(*found);
    found->references += count;
  });
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t object, unsigned int count) {
  return runtime_call([&] {
    check_references(count);
    const auto found = look_up<UserObject>(object);
    Resource dropped;
    const std::lock_guard lock(order_mutex());
    dropped = drop_references(*found, count);
  });
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object,
                                      unsigned int count, unsigned int flags) {
  return runtime_call([&] {
    check_references(count);
    require_flags(flags, cudaGraphUserObjectMove);
    const auto holder = look_up<Graph>(graph);
    const auto found = look_up<UserObject>(object);
    const Resource resource = resource_of(*found);
    const std::lock_guard lock(order_mutex());
    if (flags != 0) drop_references(*found, count);
    Graph::Retained& entry = holder->retained[found->handle];
    entry = {resource, entry.references + count};
  });
}

cudaError_t cudaGraphReleaseUserObject(cudaGraph_t graph, cudaUserObject_t object,
                                       unsigned int count) {
  return runtime_call([&] {
    check_references(count);
    const auto holder = look_up<Graph>(graph);
    Resource dropped;
    const std::lock_guard lock(order_mutex());
    const auto entry = holder->retained.find(address_of(object));
    require(entry != holder->retained.end() && count <= entry->second.references,
            "the graph has fewer references");
    dropped = entry->second.resource;
    entry->second.references -= count;
    if (entry->second.references == 0) holder->retained.erase(entry);
  });
}
