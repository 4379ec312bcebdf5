// libuma's side of protocol/check/recorder.h.
#include "protocol/check/recorder.h"

#include "libuma/device/lifetimes.h"
#include "libuma/inspect/accesses.h"
#include "libuma/inspect/log.h"
#include "libuma/inspect/thread_order.h"
#include "libuma/port/agents.h"
#include "libuma/vm/place.h"
#include "libuma/window/window.h"

namespace uma::lib::inspect {
namespace {

uma_status find_location(Process& process, VirtualAddress address, check::Location& location) {
  Place place{address};
  UMA_TRY(process.space().find(address, place.entry));
  location = {check::Space::kFabric, logged_place(process, place), 0,
              place.entry.extent.end() - address};
  if (place.fabric_address().node() == kMulticastNode) {
    location.space = check::Space::kMulticast;
    location.place = place.offset();
    location.group = place.entry.aperture->group();
  } else if (place.native() != nullptr) {
    location.native = memory_of(place);
  }
  return UMA_OK;
}

class Recorder final : public check::Recorder {
 public:
  check::Role& role() override { return access_context; }
  check::Stack caller() override { return here(); }

  check::Agent begin_stream(int device) override {
    check::Agent stream{check::Actor::kStream, take_agent_number()};
    if (const Process* process = Process::current(); process != nullptr && device >= 0)
      stream.device = process->gpus().port_of(device).value + 1;
    return stream;
  }
  void end_stream(const check::Agent& stream) override { give_back_agent_number(stream.number); }

  void log(check::Event event) override {
    if (is_logging()) log_event(event);
  }
  void append(std::span<check::Event> events) override { append_as_they_are(events); }
  uint64_t add_label(std::string_view name, std::string_view file, uint32_t line) override {
    return inspect::add_label(name, file, line);
  }

  bool locate(const void* pointer, check::Location& location) override {
    const VirtualAddress address = VirtualAddress::of(pointer);
    if (touches_window(pointer, 1)) {
      return with_process([&](Process& process) {
               return find_location(process, address, location);
             }) == UMA_OK;
    }
    const uintptr_t window = window_begin;
    const uint64_t end = address.value < window ? window : UINT64_MAX;
    location = {check::Space::kHost, address.value, 0, end - address.value, address.pointer()};
    return true;
  }

  void hand_over(const void* object, const void* caller) override {
    inspect::hand_over(object, caller);
  }
  void take_over(const void* object, const void* caller) override {
    inspect::take_over(object, caller);
  }
  bool is_called_by_runtime(const void* caller) override {
    return inspect::is_called_by_runtime(caller);
  }

  void set_mpi_window(const void* start, size_t bytes) override {
    inspect::set_mpi_window(VirtualAddress::of(start), bytes);
  }
  bool has_unreleased_window_stores() override { return inspect::has_unreleased_window_stores(); }
};

constinit Recorder recorder;

}  // namespace
}  // namespace uma::lib::inspect

uma::check::Recorder* uma_recorder() {
  return uma::lib::inspect::is_logging() ? &uma::lib::inspect::recorder : nullptr;
}
