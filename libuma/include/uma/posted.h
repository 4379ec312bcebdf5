/* Posted atomics: updates of one word that have no result, and so need not wait. */
#ifndef UMA_POSTED_H
#define UMA_POSTED_H

#include <stdint.h>
#include <uma/status.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum uma_post_op {
  UMA_POST_SET = 0,
  UMA_POST_ADD = 1,
  UMA_POST_AND = 2,
  UMA_POST_OR = 3,
  UMA_POST_XOR = 4
} uma_post_op;

/* PTX red.relaxed.sys, on a naturally aligned word. It is ordered and completed as uma_put is. */
UMA_API uma_status uma_post_atomic_u32(uint32_t* ptr, uma_post_op op, uint32_t value);
UMA_API uma_status uma_post_atomic_u64(uint64_t* ptr, uma_post_op op, uint64_t value);

#ifdef __cplusplus
}
#endif
#endif
