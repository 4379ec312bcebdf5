/* Overlays: pages that a process already has, such as its global variables, as fabric memory. */
#ifndef UMA_OVERLAY_H
#define UMA_OVERLAY_H

#include <stddef.h>
#include <uma/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Moves the contents of `pages` to `memory`, and from then on the two are the same bytes: what
   others write through `memory`, this process reads at either address.

   `pages` are private, writable and outside the fabric's window. `memory` is writable direct or
   posted memory that this process maps natively, and the overlay holds a reference to it. All three
   arguments are multiples of 4,096. No other thread may write the pages during the call.

   A child of fork() gets a private copy of the pages, as it would without the overlay. */
UMA_API uma_status uma_overlay(void* pages, void* memory, size_t bytes);
/* Makes the pages private again, with the contents that they have now, under the same rule for
   other threads. uma_finalize ends the overlays that are left. */
UMA_API uma_status uma_overlay_end(void* pages);

#ifdef __cplusplus
}
#endif
#endif
