// The edges among one process's threads. Each does nothing without --check.
#pragma once

#include "protocol/check/recorder.h"

namespace uma::order {

inline void hand_over(const void* object, const void* caller = nullptr) {
  if (check::Recorder* recorder = uma_recorder()) recorder->hand_over(object, caller);
}

inline void take_over(const void* object, const void* caller = nullptr) {
  if (check::Recorder* recorder = uma_recorder()) recorder->take_over(object, caller);
}

}  // namespace uma::order
