// This process's end of the log of `uma run --check`.
#pragma once

#include "protocol/check/event.h"

namespace uma::lib::inspect {

// Throws a Failure.
void open_log(const char* folder);
void close_log();

// The rest is safe in a signal handler.

bool is_logging();
// Fills in the process. It does nothing once the log is closed or full.
void append(check::Event event);
// The same, with the stack.
void log(check::Event event);
// Who has called libuma.
check::Stack here();
// A signal or an observation of check::kOutsideKey, unless it would say nothing new.
void signal_outside();
void observe_outside();
// Whether that instruction is libc's, whose string functions read more than they were asked to.
bool is_in_libc(uint64_t instruction);

}  // namespace uma::lib::inspect
