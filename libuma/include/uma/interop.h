/* For libraries that join the fabric to another runtime, such as MPI. */
#ifndef UMA_INTEROP_H
#define UMA_INTEROP_H

#include <uma/collective.h>

#ifdef __cplusplus
extern "C" {
#endif

/* 1 if `ptr` is an address that libuma manages, allocated or not, and 0 for ordinary memory. It
   costs two comparisons, and never changes uma_last_error(). */
UMA_API int uma_is_fabric(const void* ptr);

/* An all-gather by other means: block r of `all` becomes rank r's `own`. It returns 0 on success.
 */
typedef int (*uma_exchange)(void* all, const void* own, size_t bytes_each, void* argument);

/* Forms a team with no parent, of `size` threads that each call this with their own `rank`. They
   may be of one process, or of different jobs. It calls `exchange` once or twice, equally often at
   every rank, and does not need the manager. Unless an exchange fails, all ranks succeed or all
   fail: with UMA_ERROR_LIMIT if a node's table of teams is full, and with UMA_ERROR_NO_ROUTE if
   they are not on one fabric, channel, clique and partition. */
UMA_API uma_status uma_team_create(int rank, int size, uma_exchange exchange, void* argument,
                                   uma_team* team);

/* Gives up on a team other than UMA_WORLD. The caller's call in progress fails, as do later calls
   at every rank. Any thread may call it at any time; the team must still be destroyed or shrunk. */
UMA_API uma_status uma_team_abort(uma_team team);

typedef void (*uma_progress_callback)(void* argument);

/* A thread that waits for other ranks, in a collective, uma_wait_* or uma_switch_counter_wait,
   calls every progress callback: soon after the wait starts, and then at least every 2 ms. Several
   threads may do so at once. A callback must not block, nor add or remove one; its own waits call
   none. It lasts until uma_finalize. */
UMA_API uma_status uma_add_progress_callback(uma_progress_callback callback, void* argument);
/* On return, that callback is not running. */
UMA_API uma_status uma_remove_progress_callback(uma_progress_callback callback, void* argument);

/* A line for `uma status --waits` and --deadline, about a wait that libuma cannot see. */
typedef struct uma_wait_note uma_wait_note;

/* `what` follows "rank 3 waits", and is cut at 231 bytes. The wait has lasted `seconds`. *note is
   NULL at first, and later calls replace its text. It stays NULL if the process has 32 already.
   A note lasts until uma_finalize at most. */
UMA_API uma_status uma_wait_note_set(uma_wait_note** note, double seconds, const char* what);
/* NULL is ignored. */
UMA_API void uma_wait_note_end(uma_wait_note* note);

/* Counts the bytes that one source line of a kernel has read and written through the fabric, for
   `uma top`, reports and traces. `place` is "FILE:LINE", or empty. */
UMA_API uma_status uma_count_kernel_traffic(const char* kernel, const char* place,
                                            uint64_t bytes_read, uint64_t bytes_written);

#ifdef __cplusplus
}
#endif
#endif
