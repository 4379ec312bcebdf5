// The life cycle of multicast objects, and this process's references to them.
#include <uma/memory.h>
#include <uma/multicast.h>

#include <map>

#include "libuma/collective/multimem.h"
#include "libuma/collective/team.h"
#include "libuma/device/queued_work.h"
#include "libuma/device/transfer.h"

namespace uma::lib {
namespace {

using collective::GroupName;
using collective::GroupRecord;

struct GroupHandle {
  program::ClusterUuid cluster;
  uint64_t group;
  uint64_t seal;

  uint64_t expected_seal() const { return collective::mix(group, cluster[0]); }
};
static_assert(sizeof(GroupHandle) <= sizeof(uma_multicast_handle));

class Object : public MulticastAperture {
 public:
  Object(Process& process, GroupName name) : MulticastAperture(process, name) {}
  ~Object() override {
    if (!extent_) return;
    process_.space().revoke(*extent_);
    process_.space().give_back(extent_->base);
  }

  uma_status step(GroupRecord record) {
    record.group = name().id;
    Ticket ticket = process_.queue().submit(collective::kGroup, {bytes_of(record)});
    return await_ranks(process_, ticket, {collective::WaitRecord::kGroup, record.group});
  }

  FabricAddress address_of(int device) const {
    return FabricAddress::of(process_.gpus().port_of(device));
  }

  uma_status bind(size_t offset, void* memory, size_t bytes) {
    Place place{};
    UMA_TRY(locate(process_, VirtualAddress::of(memory), bytes, true, place));
    if (bytes == 0 || place.foreign || place.has_seam || place.entry.aperture != nullptr) {
      return fail(UMA_ERROR_INVALID_ARGUMENT, "%zu bytes at %p are not a device's memory", bytes,
                  memory);
    }
    UMA_TRY(step({.step = GroupRecord::kAwaitDevices}));
    UMA_TRY(step({.step = GroupRecord::kBind,
                  .address = place.fabric_address(),
                  .key = place.entry.extent.key,
                  .offset = offset,
                  .bytes = bytes}));
    note(check::Kind::kBind, offset, place.fabric_address(), place.address, bytes);
    return UMA_OK;
  }

  void note(check::Kind kind, size_t offset, FabricAddress place, VirtualAddress address = {},
            size_t bytes = 0) const {
    process_.observer().note({.kind = kind,
                              .address = address.value,
                              .place = place.value,
                              .bytes = bytes,
                              .value = name().id,
                              .word = offset});
  }

  uma_status map(void*& pointer) {
    UMA_TRY(step({.step = GroupRecord::kAwaitDevices}));
    const std::lock_guard lock(mutex_);
    if (!extent_) {
      program::Extent extent{.bytes = name().bytes,
                             .address = FabricAddress::of(PortId::of(kMulticastNode))};
      UMA_TRY(process_.space().take_for_aperture(program::span_of(extent.bytes), extent.base));
      if (const uma_status status = process_.space().install(extent, *this); status != UMA_OK) {
        process_.space().give_back(extent.base);
        return status;
      }
      extent_ = extent;
      base_ = extent.base;
    }
    pointer = extent_->base.pointer();
    return UMA_OK;
  }

  void await_work() {
    std::unique_lock lock(mutex_);
    if (!extent_) return;
    const Span mapped{extent_->base, extent_->bytes};
    lock.unlock();
    await_work_on(process_, mapped);
  }

 private:
  std::mutex mutex_;
  std::optional<program::Extent> extent_;
};

class Objects : public Feature {
 public:
  explicit Objects(Process& process) : process_(process) {}

  uma_status open(const GroupRecord& record, uma_multicast* handle) {
    if (handle == nullptr) return fail(UMA_ERROR_INVALID_ARGUMENT, "the object pointer is null");
    GroupName name{};
    UMA_TRY(process_.queue().call(collective::kGroup, {bytes_of(record)}, writable_bytes_of(name)));
    const std::lock_guard lock(mutex_);
    *handle = table_.emplace(Process::new_handle(), std::make_shared<Object>(process_, name))
                  .first->first;
    return UMA_OK;
  }

  std::shared_ptr<Object> at(uma_multicast handle) {
    const std::lock_guard lock(mutex_);
    const auto entry = table_.find(handle);
    if (entry != table_.end()) return entry->second;
    throw Failure(UMA_ERROR_NOT_OWNED, "this process has no multicast object " +
                                           std::to_string(handle) + ", or has released it");
  }

  uma_multicast handle_of(const MulticastAperture* aperture) {
    const std::lock_guard lock(mutex_);
    for (const auto& [handle, object] : table_) {
      if (object.get() == aperture) return handle;
    }
    return 0;
  }

  void remove(uma_multicast handle) {
    const std::lock_guard lock(mutex_);
    table_.erase(handle);
  }

 private:
  Process& process_;
  std::mutex mutex_;
  std::map<uma_multicast, std::shared_ptr<Object>> table_;
};

template <class Body>
uma_status with_object(uma_multicast handle, Body body, const char* name = __builtin_FUNCTION()) {
  return with_process(
      [&](Process& process) { return body(*process.feature<Objects>().at(handle)); }, name);
}

}  // namespace

uma_status release_multicast(const void* pointer) {
  return with_process([&](Process& process) {
    MulticastAperture* aperture = nullptr;
    uint64_t offset = 0;
    UMA_TRY(find_multicast(process, pointer, aperture, offset));
    return uma_multicast_release(process.feature<Objects>().handle_of(aperture));
  });
}

}  // namespace uma::lib

using namespace uma;
using namespace uma::lib;

uma_status uma_multicast_create(int devices, size_t bytes, uma_multicast* object) {
  return with_process([&](Process& process) {
    return process.feature<Objects>().open(
        {.step = GroupRecord::kCreate, .devices = devices, .bytes = bytes}, object);
  });
}

uma_status uma_multicast_export(uma_multicast object, uma_multicast_handle* handle) {
  if (handle == nullptr) return fail(UMA_ERROR_INVALID_ARGUMENT, "the handle is null");
  return with_object(object, [&](const Object& self) {
    GroupHandle contents{Process::current()->fabric().cluster, self.name().id};
    contents.seal = contents.expected_seal();
    *handle = {};
    std::memcpy(handle, &contents, sizeof contents);
    return UMA_OK;
  });
}

uma_status uma_multicast_import(const uma_multicast_handle* handle, uma_multicast* object) {
  if (handle == nullptr) return fail(UMA_ERROR_INVALID_ARGUMENT, "the handle is null");
  return with_process([&](Process& process) {
    GroupHandle contents{};
    std::memcpy(&contents, handle->opaque, sizeof contents);
    if (contents.seal != contents.expected_seal()) {
      return fail(UMA_ERROR_INVALID_HANDLE, "that is not the handle of a multicast object");
    }
    if (contents.cluster != process.fabric().cluster) {
      return fail(UMA_ERROR_WRONG_CLUSTER, "the multicast handle comes from another cluster");
    }
    return process.feature<Objects>().open({.step = GroupRecord::kImport, .group = contents.group},
                                           object);
  });
}

uma_status uma_multicast_add_device(uma_multicast object, int device) {
  return with_object(object, [&](Object& self) {
    return self.step({.step = GroupRecord::kAddDevice, .address = self.address_of(device)});
  });
}

uma_status uma_multicast_bind(uma_multicast object, size_t offset, void* memory, size_t bytes) {
  return with_object(object, [&](Object& self) { return self.bind(offset, memory, bytes); });
}

uma_status uma_multicast_unbind(uma_multicast object, int device, size_t offset) {
  return with_object(object, [&](Object& self) {
    self.await_work();
    self.note(check::Kind::kUnbind, offset, self.address_of(device));
    return self.step({.step = GroupRecord::kUnbind,
                      .address = self.address_of(device),
                      .offset = offset,
                      .bytes = 1});
  });
}

uma_status uma_multicast_map(uma_multicast object, void** ptr) {
  if (ptr == nullptr) return fail(UMA_ERROR_INVALID_ARGUMENT, "the place for the pointer is null");
  return with_object(object, [&](Object& self) { return self.map(*ptr); });
}

uma_status uma_multicast_release(uma_multicast object) {
  return with_object(object, [&](Object& self) {
    self.await_work();
    Process::current()->feature<Objects>().remove(object);
    return self.step({.step = GroupRecord::kRelease});
  });
}
