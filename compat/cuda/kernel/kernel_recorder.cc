#include "compat/cuda/kernel/kernel_recorder.h"

#include <map>
#include <mutex>

#include "base/arch/page.h"
#include "base/bytes.h"

namespace uma::cuda {
namespace {

std::optional<check::Location> location_of(uint64_t pointer) {
  check::Location location;
  if (!checker()->locate(reinterpret_cast<void*>(pointer), location)) return std::nullopt;
  return location;
}

}  // namespace

ptx::Region without_traps(ptx::Region region) {
  if (region.kind != ptx::Region::kDirect) return region;
  if (void* native = location_of(region.target).value_or(check::Location{}).native) {
    region.target = reinterpret_cast<uint64_t>(native);
  } else {
    region.kind = ptx::Region::kRemote;
  }
  return region;
}

KernelRecorder::KernelRecorder(const AddressView& addresses, const ptx::Launch& launch,
                               uint64_t workspace)
    : addresses_(addresses), role_(checker()->role()) {
  role_.is_unlogged = true;
  // The count of a grid's barrier starts again in each launch.
  if (workspace != 0) {
    checker()->log({.kind = check::Kind::kWrite,
                    .space = check::Space::kHost,
                    .flags = check::kValued,
                    .address = workspace,
                    .place = workspace,
                    .bytes = sizeof(uint64_t)});
  }
  checker()->log({.kind = check::Kind::kLaunch,
                  .value = uint64_t{launch.cluster[0]} * launch.cluster[1] * launch.cluster[2]});
}

KernelRecorder::~KernelRecorder() { checker()->log({.kind = check::Kind::kKernelEnd}); }

// It takes in the rest of an allocation's last page, so that an overrun has a place too.
std::optional<ptx::Placement> KernelRecorder::locate(uint64_t address) {
  const std::optional<ptx::Region> region = addresses_.find(address);
  if (!region) return std::nullopt;
  // A region may be made of several extents.
  for (const uint64_t begin : {region->begin, std::max(region->begin, address & -kPageBytes)}) {
    const std::optional<check::Location> location =
        location_of(region->target + (begin - region->begin));
    if (!location) continue;
    const uint64_t bytes = std::min(location->bytes, region->end - begin);
    const uint64_t end = std::min<uint64_t>(round_up(begin + bytes, kPageBytes), region->end);
    if (address < end)
      return ptx::Placement{begin, end, location->place, location->group, location->space};
  }
  return std::nullopt;
}

uint64_t KernelRecorder::label(std::string_view function, std::string_view file, uint32_t line) {
  static constinit std::mutex mutex;
  static auto& numbers = *new std::map<std::tuple<uint32_t, std::string, std::string>, uint64_t>;
  const std::lock_guard lock(mutex);
  uint64_t& number = numbers[{line, std::string(file), std::string(function)}];
  if (number == 0) number = checker()->add_label(function, file, line);
  return number;
}

void KernelRecorder::append(std::span<check::Event> events) {
  for (check::Event& event : events) {
    event.agent = role_.agent.number;
    event.device = role_.agent.device;
  }
  checker()->append(events);
}

}  // namespace uma::cuda
