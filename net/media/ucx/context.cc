#include "net/media/ucx/context.h"

#include <netinet/in.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/interfaces.h"

namespace uma::media {
namespace {

bool is_loopback(const SocketAddress& address) {
  const void* any = &address.storage;
  if (address.storage.ss_family == AF_INET6) {
    return IN6_IS_ADDR_LOOPBACK(&static_cast<const sockaddr_in6*>(any)->sin6_addr);
  }
  return ntohl(static_cast<const sockaddr_in*>(any)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

// Empty if no interface has that address.
std::string interface_with(SocketAddress address) {
  const std::string host = numeric_host(address.get());
  for (const Interface& each : list_interfaces()) {
    if (each.address == host) return each.name;
  }
  return {};
}

// Empty for a missing folder.
std::filesystem::directory_iterator entries_of(const std::filesystem::path& folder) {
  std::error_code ignored;
  return {folder, ignored};
}

std::string word_in(const std::filesystem::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

// A RoCE port names its interfaces, VLANs and bonds included. IPoIB's address ends in a port's GID.
bool carries(const std::filesystem::path& port, const std::string& interface) {
  for (const auto& gid : entries_of(port / "gid_attrs/ndevs")) {
    if (word_in(gid) == interface) return true;
  }
  constexpr size_t kGuidDigits = 16;
  std::string gid = word_in(port / "gids/0");
  std::string address = word_in("/sys/class/net/" + interface + "/address");
  std::erase(gid, ':');
  std::erase(address, ':');
  return gid.size() > kGuidDigits && address.ends_with(gid.substr(gid.size() - kGuidDigits));
}

// The interface that has `local`, and the RDMA ports under it.
std::string devices_with(const SocketAddress& local) {
  if (is_loopback(local)) return "lo";
  const std::string interface = interface_with(local);
  if (interface.empty()) return "all";
  std::string devices = interface;
  for (const auto& device : entries_of("/sys/class/infiniband")) {
    for (const auto& port : entries_of(device.path() / "ports")) {
      if (!carries(port, interface)) continue;
      devices += "," + device.path().filename().string() + ":" + port.path().filename().string();
    }
  }
  return devices;
}

// UCX knows an RDMA device only with a port, and a network interface only without.
std::string chosen_device(const Config& config) {
  if (config.device.empty()) return {};
  if (config.port != 0) return config.device + ":" + std::to_string(config.port);
  const bool rdma = access(("/sys/class/infiniband/" + config.device).c_str(), F_OK) == 0;
  return rdma ? config.device + ":1" : config.device;
}

// A transport's settings have its prefix from UCX 1.17 on, and must not have it before. The wrong
// name is ignored. The library that is loaded decides, not the headers.
const char* gid_index_setting() {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  ucp_get_version(&major, &minor, &release);
  return major > 1 || minor >= 17 ? "IB_GID_INDEX" : "GID_INDEX";
}

// UCX only warns of a device that it lacks, and lists those that it has only as text.
bool uses_device(ucp_context_h context, const std::string& device) {
  char* text = nullptr;
  size_t size = 0;
  FILE* stream = open_memstream(&text, &size);
  if (stream == nullptr) throw_errno("cannot list UCX's devices");
  ucp_context_print_info(context, stream);
  fclose(stream);
  const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
  return std::string_view(text, size).find("/" + device) != std::string_view::npos;
}

}  // namespace

void require(ucs_status_t status, const std::string& what) {
  if (status == UCS_OK) return;
  throw Failure(UMA_ERROR_SYSTEM, "UCX cannot " + what + ": " + ucs_status_string(status) +
                                      "; `ucx_info -d` lists what it can use");
}

UcxContext open_context(const Config& config, const SocketAddress& local) {
  ucp_config_t* read = nullptr;
  require(ucp_config_read(nullptr, nullptr, &read), "read its UCX_* settings");
  const std::unique_ptr<ucp_config_t, void (*)(ucp_config_t*)> settings(read, ucp_config_release);
  const auto set = [&](const std::string& name, const std::string& value) {
    require(ucp_config_modify(read, name.c_str(), value.c_str()), "set " + name + " to " + value);
  };
  const std::string device = chosen_device(config);
  if (!device.empty()) {
    set("NET_DEVICES", device);
  } else if (std::getenv("UCX_NET_DEVICES") == nullptr) {
    // UCX listens on every interface that it uses, and a fabric must stay on its own network.
    set("NET_DEVICES", devices_with(local));
  }
  if (config.gid_index >= 0) set(gid_index_setting(), std::to_string(config.gid_index));

  const ucp_params_t parameters{.field_mask = UCP_PARAM_FIELD_FEATURES,
                                .features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP};
  ucp_context_h started = nullptr;
  require(ucp_init(&parameters, read, &started), device.empty() ? "start" : "use " + device);
  UcxContext context(started, ucp_cleanup);
  if (!device.empty() && !uses_device(started, device)) require(UCS_ERR_NO_DEVICE, "use " + device);
  return context;
}

}  // namespace uma::media
