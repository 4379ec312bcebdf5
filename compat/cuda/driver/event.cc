// The driver's calls on events.
#include "compat/cuda/core/event.h"

#include <bit>

#include "compat/cuda/core/contexts.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

namespace {

std::shared_ptr<Event> event_at(CUevent event) {
  this_node();
  return look_up<Event>(event);
}

}  // namespace

CUresult cuEventCreate(CUevent* event, unsigned int flags) {
  return driver_call([&] { hand_out(event, std::make_shared<Event>(current_context(), flags)); });
}

CUresult cuEventDestroy(CUevent event) {
  return driver_call([&] { retire(event_at(event)->handle); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return driver_call([&] { event_at(event)->record(*stream_at(stream), false); });
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned int flags) {
  return driver_call([&] {
    require_flags(flags, CU_EVENT_RECORD_EXTERNAL);
    event_at(event)->record(*stream_at(stream), flags != 0);
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned int flags) {
  return driver_call([&] {
    require_flags(flags, CU_EVENT_WAIT_EXTERNAL);
    event_at(event)->hold_back(*stream_at(stream), flags != 0);
  });
}

CUresult cuEventQuery(CUevent event) {
  return driver_call([&] { return readiness(event_at(event)->is_done()); });
}

CUresult cuEventSynchronize(CUevent event) {
  return driver_call([&] { event_at(event)->synchronize(); });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return driver_call([&] {
    float& place = given(milliseconds);
    const std::optional<uma::TimePoint> first = event_at(start)->time();
    const std::optional<uma::TimePoint> second = event_at(end)->time();
    if (first && second) place = std::chrono::duration<float, std::milli>(*second - *first).count();
    return readiness(first && second);
  });
}

CUresult cuIpcGetEventHandle(CUipcEventHandle* handle, CUevent event) {
  return driver_call(
      [&] { given(handle) = std::bit_cast<CUipcEventHandle>(event_at(event)->share()); });
}

CUresult cuIpcOpenEventHandle(CUevent* event, CUipcEventHandle handle) {
  return driver_call([&] {
    const auto shared = std::bit_cast<uma_handle>(handle);
    hand_out(event,
             std::make_shared<Event>(current_context(),
                                     CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING, &shared));
  });
}
