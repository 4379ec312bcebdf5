// Turns accesses and synchronization into the log's events. Safe in a signal handler.
#pragma once

#include "libuma/vm/address_space.h"

namespace uma::lib::inspect {

// Logs the access's writes, runs it, and logs its reads.
uma_status log_access(AddressSpace& space, const MemoryAccess& access, FunctionRef<uma_status> run);
void log_event(const check::Event& event);

// As in check::Recorder. Ranges beyond the 64th keep their mode.
void set_mpi_window(VirtualAddress start, size_t bytes);
bool has_unreleased_window_stores();

// After synchronizing, a thread must log even a read that is the same as its last.
void forget_last_read(check::Kind reason);

}  // namespace uma::lib::inspect
