// The steps from a draft to code, in their order.
#pragma once

#include "ptx/code/draft.h"

namespace uma::ptx {

// Drops the blocks that cannot be reached, and puts each of the rest after those that lead to it,
// with a loop's exits after its body. Running the lanes with the lowest address first then brings
// divergent ones together as early as can be.
void order_blocks(Draft& draft);

// In a checked program: a strong read whose value is only compared is recorded with its bound. Any
// other value on the same side of that would have led the program the same way.
void find_waits(Draft& draft);

// In a checked program: a weak read whose value is only one choice of a selp is recorded for the
// lanes that choose it. Compilers turn `condition ? variable : other` into that.
void guard_selected_reads(Draft& draft);

// Marks the branches and other effects that depend on what a volatile access or the like saw. A
// loop with none is not waiting for anything, even if it reads the same values again and again.
void mark_watchers(Draft& draft);

// For a kernel: moves the computing that is the same in every block to the prologue.
void hoist_invariants(Draft& draft);

// After that: an access to base[index] takes those two in place of an address. Checking that 32-bit
// indexes follow one another costs far less than making and checking 64-bit addresses.
void fold_indexes(Draft& draft);

// Drops the computing whose result nothing reads.
void drop_unused(Draft& draft);

// Turns registers' numbers into offsets, which registers share if they are never live together.
// Returns the size of the frame.
uint32_t allocate_registers(Draft& draft);

// The prologue and then the blocks, with a distance in each branch, and its loop's flags in each
// branch back.
std::vector<Instruction> flatten(Draft draft);

}  // namespace uma::ptx
