// This process's end of the log of `uma run --check`.
#pragma once

#include "libuma/port/observer.h"

namespace uma::lib::inspect {

// Throws a Failure.
void open_log(const char* folder);
void close_log();

// The rest is safe in a signal handler.

bool is_logging();
// The calling thread's number as an agent, which it gets at the first call and has until it ends.
uint32_t thread_number();
bool has_thread_number();
// Fills in the process and the agent. It waits while the checker is behind, and does nothing once
// the log is closed or cut.
void append(check::Event event);
// The same, with the stack.
void log(check::Event event);
// Fills in only the process.
void append_as_they_are(std::span<check::Event> events);
// Gives its number.
uint64_t add_label(std::string_view name, std::string_view file, uint32_t line);
// Who has called libuma.
check::Stack here();
// Whether UMA's libraries have made the call that returns there, perhaps through libstdc++.
bool is_called_by_runtime(const void* return_address);
// A signal or an observation of check::kOutsideKey, unless it would say nothing new.
void signal_outside();
void observe_outside();
// Whether that instruction is libc's, whose string functions read more than they were asked to.
bool is_in_libc(uint64_t instruction);

}  // namespace uma::lib::inspect
