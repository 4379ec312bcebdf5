/* Tells `uma run --check` of synchronization that it cannot see, such as through a file or a
 * process's own shared memory. Without --check or --shake, these do nothing. */
#ifndef UMA_ORDER_H
#define UMA_ORDER_H

#include <stdint.h>
#include <uma/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What the caller did before uma_order_before() is ordered before what any thread or process does
 * after a later uma_order_after() with the same key. Neither is a fence. */
UMA_API void uma_order_before(uint64_t key);
UMA_API void uma_order_after(uint64_t key);

/* Around a call that sends or receives outside the fabric, as libuma_order does for MPI, pipes and
   sockets: what is received comes after all that has been sent. `begun` is what the first gave.
   They keep errno, and are safe in a signal handler. */
UMA_API unsigned uma_order_call_begin(int sends);
UMA_API void uma_order_call_end(unsigned begun, int received);
/* Before ending without exit handlers: it also sends what --shake holds. */
UMA_API void uma_order_exit(void);

#ifdef __cplusplus
}
#endif
#endif
