/* For programs that open libuma with dlopen, as an interpreter does. */
#ifndef UMA_INTERPOSE_H
#define UMA_INTERPOSE_H

#include <uma/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sends the libc calls of every loaded object through libuma's wrappers, as preloading would have,
   and takes back the trap's signals from handlers that those objects installed. Call it again after
   loading more: it returns at once if nothing is new, or if libuma was linked or preloaded. It
   works before uma_init, and lasts as long as the process. */
UMA_API uma_status uma_interpose(void);

#ifdef __cplusplus
}
#endif
#endif
