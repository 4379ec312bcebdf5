#include "compat/cuda/core/shareable.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <list>
#include <mutex>

#include "base/fd.h"
#include "compat/cuda/core/devices.h"

namespace uma::cuda::api {
namespace {

// A descriptor is one end of a socket pair, with this queued in it. Importers only peek.
struct DescriptorMessage {
  static constexpr uint32_t kMagic = 0x44'55'43'55;

  uint32_t magic;
  int node;
  uma_handle handle;
};

struct OpenDescriptor {
  Fd other_end;  // it hangs up when the last copy is closed
  std::shared_ptr<const void> held;
};

struct OpenDescriptors {
  std::mutex mutex;
  std::list<OpenDescriptor> all;
};

OpenDescriptors& open_descriptors() {
  static auto& descriptors = *new OpenDescriptors;
  return descriptors;
}

int make_descriptor(const uma_handle& handle, std::shared_ptr<const void> held) {
  collect_closed_descriptors();
  int ends[2] = {-1, -1};
  const bool is_made = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0;
  Fd kept(ends[0]);
  Fd shared(ends[1]);
  const DescriptorMessage message{DescriptorMessage::kMagic, this_node().id, handle};
  if (!is_made || !send_message(kept.get(), bytes_of(message)))
    fail(cudaErrorOperatingSystem, "cannot make a descriptor: %s", std::strerror(errno));
  const std::lock_guard lock(open_descriptors().mutex);
  open_descriptors().all.push_back({std::move(kept), std::move(held)});
  return shared.release();
}

}  // namespace

void check_handle_types(unsigned long long types) {
  if ((types & (CU_MEM_HANDLE_TYPE_WIN32 | CU_MEM_HANDLE_TYPE_WIN32_KMT)) != 0)
    unsupported("a handle of Windows");
  require_flags(types, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR | CU_MEM_HANDLE_TYPE_FABRIC);
}

void export_shareable(void* shareable, int type, unsigned long long allowed,
                      const uma_handle& handle, std::shared_ptr<const void> held) {
  require(shareable != nullptr, "the place for the handle is null");
  require(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR || type == CU_MEM_HANDLE_TYPE_FABRIC,
          "a handle is a descriptor or a fabric handle");
  require((allowed & type) != 0, "that type of handle was not requested when it was created");
  if (type == CU_MEM_HANDLE_TYPE_FABRIC) {
    std::memcpy(shareable, &handle, sizeof handle);
  } else {
    const int descriptor = make_descriptor(handle, std::move(held));
    std::memcpy(shareable, &descriptor, sizeof descriptor);
  }
}

uma_handle import_shareable(const void* shareable, int type) {
  if (type == CU_MEM_HANDLE_TYPE_FABRIC) return given(static_cast<const uma_handle*>(shareable));
  require(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
          "a handle is a descriptor or a fabric handle");
  const auto descriptor = static_cast<int>(address_of(shareable));
  DescriptorMessage message{};
  if (recv(descriptor, &message, sizeof message, MSG_PEEK | MSG_DONTWAIT) != sizeof message ||
      message.magic != DescriptorMessage::kMagic) {
    fail(cudaErrorInvalidValue, "descriptor %d was not exported by CUDA", descriptor);
  }
  if (message.node != this_node().id) {
    fail(cudaErrorInvalidValue,
         "the descriptor is from node %d, and this process is on node %d; only fabric handles "
         "cross nodes",
         message.node, this_node().id);
  }
  return message.handle;
}

void collect_closed_descriptors() {
  std::list<OpenDescriptor> closed;
  const std::lock_guard lock(open_descriptors().mutex);
  auto& all = open_descriptors().all;
  for (auto next = all.begin(); next != all.end();) {
    const auto entry = next++;
    pollfd state{entry->other_end.get(), 0, 0};
    if (poll(&state, 1, 0) <= 0) continue;
    // The program has closed it, and the number is not this library's to close again.
    if ((state.revents & POLLNVAL) != 0) entry->other_end.release();
    closed.splice(closed.end(), all, entry);
  }
}

}  // namespace uma::cuda::api
