/* What a debugger's script finds in libuma. Programs have no use for it, and it changes with the
 * script that each release ships. */
#ifndef UMA_DEBUGGER_H
#define UMA_DEBUGGER_H

#include <stdint.h>
#include <uma/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The addresses of the two words that hold the window's beginning and end. */
UMA_API extern const void* const uma_debugger_window[2];

/* It does nothing. The script stops here, and finds the arguments in their registers. */
UMA_API void uma_debugger_event(uint64_t event, uint64_t first, uint64_t second, uint64_t third);

/* Gives 0 if a debugger can now read the page in place, and 1 if nobody can. Otherwise it gives a
   copy, for the debugger to write over the page. */
UMA_API uint64_t uma_debugger_show(uint64_t page);

#ifdef __cplusplus
}
#endif
#endif
