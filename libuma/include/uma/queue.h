/* Queues: many requests in flight from one thread, as a kernel's warps have.
 *
 * Each call submits its requests and gives a ticket, without waiting for other nodes. The results
 * are there once uma_queue_wait or uma_queue_test has returned UMA_OK for that ticket or a later
 * one. Until then, the buffers that they go to must stay. Sources are reusable on return.
 *
 * A queue's operations on one address keep their order. Nothing here is a release or an acquire.
 * One thread at a time may use a queue. `ticket` may be NULL. */
#ifndef UMA_QUEUE_H
#define UMA_QUEUE_H

#include <stddef.h>
#include <stdint.h>
#include <uma/collective.h>
#include <uma/status.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct uma_queue uma_queue;
/* A queue's tickets count up from 1. */
typedef uint64_t uma_ticket;

/* `device` is a GPU of this process's node. */
UMA_API uma_status uma_queue_create(int device, uma_queue** queue);
/* Fences and waits first, and returns that failure. It also frees a queue after uma_finalize. */
UMA_API uma_status uma_queue_destroy(uma_queue* queue);

typedef struct uma_piece {
  void* fabric;
  void* buffer;
  size_t bytes;
} uma_piece;

/* Loads each piece into its buffer. Pieces on one device share packets, and fail together. */
UMA_API uma_status uma_queue_gather(uma_queue* queue, const uma_piece* pieces, size_t count,
                                    uma_ticket* ticket);
/* Posts each buffer to its piece. A failure on the way is returned by the queue's next fence. */
UMA_API uma_status uma_queue_scatter(uma_queue* queue, const uma_piece* pieces, size_t count);
/* Its ticket is done when all that this queue did before has landed. It ignores other queues. */
UMA_API uma_status uma_queue_fence(uma_queue* queue, uma_ticket* ticket);

typedef enum uma_atomic_op {
  UMA_ATOMIC_ADD = 0,
  UMA_ATOMIC_AND = 1,
  UMA_ATOMIC_OR = 2,
  UMA_ATOMIC_XOR = 3,
  UMA_ATOMIC_MIN_SIGNED = 4,
  UMA_ATOMIC_MAX_SIGNED = 5,
  UMA_ATOMIC_MIN_UNSIGNED = 6,
  UMA_ATOMIC_MAX_UNSIGNED = 7,
  UMA_ATOMIC_SWAP = 8,
  UMA_ATOMIC_COMPARE_SWAP = 9, /* also on 16 bytes */
  UMA_ATOMIC_FLOAT_ADD = 10    /* only on 4 and 8 bytes */
} uma_atomic_op;

/* On an aligned word of 1, 2, 4 or 8 bytes. `expected` is for a compare-and-swap, and `old` may be
   NULL. */
UMA_API uma_status uma_queue_atomic(uma_queue* queue, void* word, uma_atomic_op op, size_t bytes,
                                    const void* operand, const void* expected, void* old,
                                    uma_ticket* ticket);

/* As the calls of <uma/multicast.h>, with no release before them. */
UMA_API uma_status uma_queue_multimem_store(uma_queue* queue, void* multicast, const void* src,
                                            size_t bytes, uma_ticket* ticket);
UMA_API uma_status uma_queue_multimem_reduce(uma_queue* queue, void* multicast, const void* src,
                                             size_t count, uma_type type, uma_op op,
                                             uma_ticket* ticket);
UMA_API uma_status uma_queue_multimem_load_reduce(uma_queue* queue, void* dst,
                                                  const void* multicast, size_t count,
                                                  uma_type type, uma_op op, uma_ticket* ticket);

/* Waits for every ticket up to this one, and returns the first of them that failed, once. */
UMA_API uma_status uma_queue_wait(uma_queue* queue, uma_ticket ticket);
/* The same, but gives UMA_ERROR_NOT_READY in place of waiting. */
UMA_API uma_status uma_queue_test(uma_queue* queue, uma_ticket ticket);

#ifdef __cplusplus
}
#endif
#endif
