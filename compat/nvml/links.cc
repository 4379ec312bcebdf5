// NVML's calls on a GPU's links, and on its place in the fabric.
#include <algorithm>
#include <chrono>
#include <cstring>
#include <span>

#include "compat/nvml/session.h"

using namespace uma::cuda;
using namespace uma::nvml;

namespace {

Gpu gpu_with_link(nvmlDevice_t device, unsigned link) {
  const Gpu gpu = gpu_at(device);
  require(link < NVML_NVLINK_MAX_LINKS);
  return gpu;
}

nvmlEnableState_t link_state(const Gpu& gpu) {
  return gpu.node.state == UMA_PROBE_DONE ? NVML_FEATURE_ENABLED : NVML_FEATURE_DISABLED;
}

// NVML's numbers for NVLink 5 and NVLink 4.
unsigned link_version(const Gpu& gpu) { return gpu.node.model == UMA_GPU_GB200 ? 7 : 6; }

unsigned field_of(const Gpu& gpu, const nvmlFieldValue_t& field) {
  const bool is_of_link = field.fieldId >= NVML_FI_DEV_NVLINK_GET_SPEED &&
                          field.fieldId <= NVML_FI_DEV_NVLINK_GET_VERSION;
  require(!is_of_link || field.scopeId < NVML_NVLINK_MAX_LINKS);
  switch (field.fieldId) {
    case NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON:
    case NVML_FI_DEV_NVLINK_GET_SPEED:
      return gpu.model().link_megabytes_per_second;
    case NVML_FI_DEV_NVLINK_LINK_COUNT:
    case NVML_FI_DEV_NVSWITCH_CONNECTED_LINK_COUNT:
      return NVML_NVLINK_MAX_LINKS;
    case NVML_FI_DEV_NVLINK_GET_STATE:
      return link_state(gpu);
    case NVML_FI_DEV_NVLINK_GET_VERSION:
      return link_version(gpu);
    default:
      throw Failure{NVML_ERROR_NOT_SUPPORTED};
  }
}

template <class Info>
void describe_fabric(const Gpu& gpu, Info& info) {
  constexpr nvmlGpuFabricState_t kStates[] = {
      NVML_GPU_FABRIC_STATE_NOT_STARTED, NVML_GPU_FABRIC_STATE_IN_PROGRESS,
      NVML_GPU_FABRIC_STATE_COMPLETED, NVML_GPU_FABRIC_STATE_NOT_SUPPORTED};
  std::ranges::copy(gpu.node.cluster_uuid, info.clusterUuid);
  info.status = NVML_SUCCESS;
  info.cliqueId = gpu.node.clique;
  info.state = kStates[gpu.node.state];
}

}  // namespace

nvmlReturn_t nvmlDeviceGetP2PStatus(nvmlDevice_t device, nvmlDevice_t peer,
                                    nvmlGpuP2PCapsIndex_t capability, nvmlGpuP2PStatus_t* status) {
  return nvml_call([&] {
    require(capability < NVML_P2P_CAPS_INDEX_UNKNOWN);
    int can = 0;
    require(uma_can_access_peer(gpu_at(device).number(), gpu_at(peer).number(), &can) == UMA_OK,
            NVML_ERROR_GPU_IS_LOST);
    given(status) = can != 0 && capability != NVML_P2P_CAPS_INDEX_PCI
                        ? NVML_P2P_STATUS_OK
                        : NVML_P2P_STATUS_NOT_SUPPORTED;
  });
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned int link,
                                      nvmlEnableState_t* state) {
  return nvml_call([&] { given(state) = link_state(gpu_with_link(device, link)); });
}

nvmlReturn_t nvmlDeviceGetNvLinkVersion(nvmlDevice_t device, unsigned int link,
                                        unsigned int* version) {
  return nvml_call([&] { given(version) = link_version(gpu_with_link(device, link)); });
}

nvmlReturn_t nvmlDeviceGetNvLinkCapability(nvmlDevice_t device, unsigned int link,
                                           nvmlNvLinkCapability_t capability, unsigned int* has) {
  return nvml_call([&] {
    gpu_with_link(device, link);
    require(capability < NVML_NVLINK_CAP_COUNT);
    given(has) = capability != NVML_NVLINK_CAP_SLI_BRIDGE ? 1 : 0;
  });
}

// A rack's switches are on no node's PCI bus.
nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t device, unsigned int link,
                                                 nvmlPciInfo_t* pci) {
  return nvml_call([&] {
    gpu_with_link(device, link);
    given(pci) = {};
  });
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned int link,
                                                 nvmlIntNvLinkDeviceType_t* type) {
  return nvml_call([&] {
    gpu_with_link(device, link);
    given(type) = NVML_NVLINK_DEVICE_TYPE_SWITCH;
  });
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t* values) {
  return nvml_call([&] {
    const Gpu gpu = gpu_at(device);
    require(count > 0);
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    for (nvmlFieldValue_t& field : std::span(&given(values), count)) {
      field = {field.fieldId, field.scopeId, now / std::chrono::microseconds(1), 0,
               NVML_VALUE_TYPE_UNSIGNED_INT};
      field.nvmlReturn = nvml_call([&] { field.value.uiVal = field_of(gpu, field); });
    }
  });
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t device, nvmlGpuFabricInfo_t* info) {
  return nvml_call([&] { describe_fabric(gpu_at(device), given(info)); });
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t* info) {
  return nvml_call([&] {
    require(given(info).version == nvmlGpuFabricInfo_v2, NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
    describe_fabric(gpu_at(device), *info);
    info->healthMask = 0;
  });
}

// A clique is a rack, and a node is a tray.
nvmlReturn_t nvmlDeviceGetPlatformInfo(nvmlDevice_t device, nvmlPlatformInfo_t* info) {
  return nvml_call([&] {
    const Gpu gpu = gpu_at(device);
    require(given(info).version == nvmlPlatformInfo_v2, NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
    const auto tray = static_cast<unsigned char>(gpu.node.node);
    *info = {.version = info->version,
             .slotNumber = tray,
             .trayIndex = tray,
             .hostId = 1,
             .peerType = 1,
             .moduleId = static_cast<unsigned char>(gpu.index + 1)};
    std::ranges::copy(gpu_uuid(gpu.node.node, gpu.index), info->ibGuid);
    std::ranges::copy(gpu.node.cluster_uuid, info->chassisSerialNumber);
    std::memcpy(info->chassisSerialNumber, &gpu.node.clique, sizeof gpu.node.clique);
  });
}
