// From a function's text to code that runs.
#pragma once

#include "ptx/emit/scopes.h"

namespace uma::ptx {

// Fills the routine in. Throws an Error, or what `symbols` throws.
void decode_body(Routine& routine, OuterSymbols& symbols);

}  // namespace uma::ptx
