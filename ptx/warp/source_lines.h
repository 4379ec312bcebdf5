// The lines of the user's source that have led a warp to an instruction.
#pragma once

#include "ptx/warp/recorder.h"
#include "ptx/warp/warp.h"

namespace uma::ptx {

// A line of the toolkit's own headers tells users less than the last one of theirs.
bool is_toolkit_header(std::string_view path);

// For an instruction of that frame: its line, where that was inlined, and then the frame's callers.
check::Stack labels_of(const SourcePlace& place, const Frame& frame, Recorder& recorder);

}  // namespace uma::ptx
