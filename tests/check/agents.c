/* Cases for `uma run --check` about streams, queues, threads, lifetimes and --strict. */
#include <dlfcn.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <uma/counters.h>
#include <uma/pools.h>
#include <uma/posted.h>
#include <uma/queue.h>
#include <uma/vmm.h>
#include <unistd.h>

#include "examples/check.h"
#include "tests/check/pairs.h"

enum { kBytes = 256, kGranule = 2 << 20 };

struct box {
  char data[2][kBytes];
  uint64_t flag;
  uint64_t other_flag;
};

static int rank;
static struct box* boxes[2]; /* new for each case */
static struct box* own;

static void barrier(void) { check(uma_barrier(UMA_WORLD)); }

static void renew_boxes(void) {
  barrier();
  check(uma_alloc_all(UMA_WORLD, sizeof(struct box), UMA_POSTED, (void**)boxes));
  own = boxes[rank];
}

static void fill(void* data) { check(uma_memset(data, 7, kBytes)); }

static void look(const void* data) {
  char copy[kBytes];
  check(uma_copy(copy, data, kBytes));
}

static void await(const uint64_t* flag, uint64_t least) {
  check(uma_wait_u64(flag, UMA_GE, least, UMA_FOREVER, NULL));
}

/* Orders the run, where the checker cannot see it. */
static atomic_int steps;
static void await_step(int step) {
  while (steps < step) usleep(100);
}

/* ---- Streams, kernels and queues ---- */

CASE(two_streams) {
  uma_stream first = NULL;
  uma_stream second = NULL;
  uma_event event = NULL;
  check(uma_stream_create(&first));
  check(uma_stream_create(&second));
  check(uma_event_create(&event));
  /* An event that is recorded too early covers nothing, however far its stream has got since. */
  check(uma_event_record(event, first));
  check(uma_memset_async(own->data[0], 7, kBytes, first));
  if (is_fixed) check(uma_event_record(event, first));
  check(uma_stream_wait_event(second, event));
  check(uma_copy_async(own->data[1], own->data[0], kBytes, second));
  check(uma_stream_destroy(second));
  check(uma_stream_destroy(first));
}

CASE(stream_and_thread) {
  fill(own->data[0]);
  check(uma_copy_async(own->data[1], own->data[0], kBytes, NULL));
  if (is_fixed) {
    while (uma_stream_query(NULL) == UMA_ERROR_NOT_READY) usleep(100);
  }
  look(own->data[1]);
  check(uma_stream_synchronize(NULL));
}

static uma_status exchange(const uma_block* block, const void* nothing) {
  (void)nothing;
  for (int round = 0; round < 3; ++round) {
    fill(own->data[block->number]);
    check(uma_grid_sync(block));
    look(own->data[1 - block->number]);
    if (is_fixed) check(uma_grid_sync(block));
  }
  return UMA_OK;
}

CASE(two_blocks) {
  check(uma_launch_cooperative(NULL, exchange, (uma_dim3){2, 1, 1}, NULL, 0));
  check(uma_stream_synchronize(NULL));
}

CASE(gather_in_flight) {
  uma_queue* queue = NULL;
  uma_ticket ticket = 0;
  const uma_piece back = {boxes[1 - rank]->data[0], own->data[1], kBytes};
  check(uma_queue_create(uma_device(), &queue));
  check(uma_queue_gather(queue, &back, 1, &ticket));
  if (is_fixed) check(uma_queue_wait(queue, ticket));
  look(own->data[1]);
  check(uma_queue_destroy(queue));
}

/* A free comes after the work that is queued on the memory, even a peer's that has been waited for.
 */
CASE(free_after_a_stream) {
  if (rank == 1) check(uma_memset_async(boxes[0]->data[0], 7, kBytes, NULL));
  check(uma_free_all(UMA_WORLD, (void**)boxes));
}

/* ---- Threads. The main one fills what the other looks at. ---- */

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_barrier_t meeting;
static sem_t semaphore;
static int word;

static void fill_own(void) { fill(own->data[0]); }

static void by_mutex(int gives) {
  if (gives) fill_own();
  if (!gives) await_step(1);
  pthread_mutex_lock(&mutex);
  pthread_mutex_unlock(&mutex);
}

static void by_condition(int gives) {
  if (gives) fill_own();
  pthread_mutex_lock(&mutex);
  if (gives) word = 1;
  if (gives) pthread_cond_signal(&condition);
  while (word == 0) pthread_cond_wait(&condition, &mutex);
  pthread_mutex_unlock(&mutex);
}

static void by_rwlock(int gives) {
  if (gives) fill_own();
  if (!gives) await_step(1);
  gives ? pthread_rwlock_wrlock(&rwlock) : pthread_rwlock_rdlock(&rwlock);
  pthread_rwlock_unlock(&rwlock);
}

static void by_once(int gives) {
  if (!gives) await_step(1);
  pthread_once(&once, fill_own);
}

static void by_barrier(int gives) {
  if (gives) fill_own();
  pthread_barrier_wait(&meeting);
}

static void by_semaphore(int gives) {
  if (gives) fill_own();
  gives ? sem_post(&semaphore) : sem_wait(&semaphore);
}

static void by_futex(int gives) {
  if (gives) fill_own();
  if (!gives) await_step(1);
  syscall(SYS_futex, &word, gives ? FUTEX_WAKE_PRIVATE : FUTEX_WAIT_PRIVATE, 1, NULL, NULL, 0);
}

/* libuma takes locks of its own in these calls, and they must not count. */
static void by_nothing(int gives) {
  if (gives) fill_own();
  if (!gives) await_step(1);
  uma_event event = NULL;
  check(uma_event_create(&event));
  check(uma_event_destroy(event));
}

static void (*way)(int gives);

static void* take(void* nothing) {
  look(own->data[1]);
  way(0);
  look(own->data[0]);
  return nothing;
}

CASE(two_threads) {
  void (*const ways[])(int) = {by_mutex,   by_condition, by_rwlock, by_once,
                               by_barrier, by_semaphore, by_futex};
  pthread_barrier_init(&meeting, NULL, 2);
  sem_init(&semaphore, 0, 0);
  for (size_t i = 0; i < (is_fixed ? sizeof ways / sizeof *ways : 1); ++i) {
    pthread_t thread;
    way = is_fixed ? ways[i] : by_nothing;
    word = steps = 0;
    fill(own->data[1]);
    expect(pthread_create(&thread, NULL, take, NULL) == 0);
    way(1);
    steps = 1;
    pthread_join(thread, NULL);
  }
}

CASE(once_in_fabric_memory) { pthread_once((pthread_once_t*)&own->flag, fill_own); }

/* Its constructor waits for threads, while this one holds the loader's lock. */
CASE(threads_in_a_constructor) { expect(dlopen(CONSTRUCTOR_LIBRARY, RTLD_NOW) != NULL); }

static uma_status fill_and_tell(const uma_block* block, const void* nothing) {
  (void)block;
  (void)nothing;
  fill_own();
  steps = 1;
  return UMA_OK;
}

CASE(kernel_tells_by_ordinary_memory) {
  steps = 0;
  check(uma_launch(NULL, fill_and_tell, (uma_dim3){1, 1, 1}, NULL, 0));
  await_step(1);
  look(own->data[0]);
  check(uma_stream_synchronize(NULL));
}

CASE(openmp_team) {
  fill(own->data[0]);
#pragma omp parallel num_threads(2)
  for (int round = 0; round < 3; ++round) {
#pragma omp for schedule(static, 1)
    for (int half = 0; half < 2; ++half) fill(own->data[half]);
#pragma omp for schedule(static, 1) nowait
    for (int half = 0; half < 2; ++half) look(own->data[1 - half]);
    if (is_fixed) {
#pragma omp barrier
    }
  }
  fill(own->data[0]);
}

/* ---- Signals ---- */

CASE(reused_buffer) {
  const char data[kBytes] = {0};
  for (uint64_t round = 1; round <= 2; ++round) {
    if (rank == 0) {
      check(
          uma_put_signal(boxes[1]->data[0], data, kBytes, &boxes[1]->flag, round, UMA_SIGNAL_SET));
      if (is_fixed) await(&own->flag, round);
    } else {
      await(&own->flag, round);
      look(own->data[0]);
      check(uma_store_release_u64(&boxes[0]->flag, round));
    }
  }
}

/* The reader is late, so it sees the second signal. Its wait does not ask for that. */
CASE(stale_generation) {
  const char data[kBytes] = {0};
  for (uint64_t round = 1; round <= 2 && rank == 0; ++round) {
    check(uma_put_signal(boxes[1]->data[round - 1], data, kBytes, &boxes[1]->flag, round,
                         UMA_SIGNAL_SET));
  }
  if (rank == 0) return;
  usleep(20000);
  await(&own->flag, is_fixed ? 2 : 1);
  look(own->data[1]);
}

/* ---- Lifetimes ---- */

CASE(early_free) {
  if (rank == 1) look(boxes[0]->data[0]);
  while (rank == 0 && access(getenv("CASE_LINK"), F_OK) != 0) usleep(1000);
  if (rank == 1) expect(symlink("/", getenv("CASE_LINK")) == 0);
  if (is_fixed) barrier();
  if (rank == 0) check(uma_free(own));
}

static char* map(uma_mem memory) {
  void* pointer = NULL;
  const uma_mem_access_desc access = {uma_device(), UMA_MEM_READ_WRITE};
  check(uma_mem_address_reserve(kGranule, 0, NULL, &pointer));
  check(uma_mem_map(pointer, kGranule, 0, memory));
  check(uma_mem_release(memory));
  check(uma_mem_set_access(pointer, kGranule, &access, 1));
  return pointer;
}

CASE(stale_mapping) {
  uma_mem memory = 0;
  uma_handle handle = {{0}};
  if (rank == 0) check(uma_mem_create(uma_device(), kGranule, UMA_DIRECT, &memory));
  if (rank == 0) check(uma_mem_export(memory, &handle));
  check(uma_broadcast(UMA_WORLD, &handle, &handle, sizeof handle, 0));
  if (rank == 1) check(uma_mem_import(&handle, &memory));
  char* pointer = map(memory);
  barrier();
  if (rank == 0 && !is_fixed) check(uma_mem_unmap(pointer, kGranule));
  barrier();
  if (rank == 1) fill(pointer);
  barrier();
  if (rank == 1 || is_fixed) check(uma_mem_unmap(pointer, kGranule));
}

CASE(interleaved_overrun) {
  enum { kStripe = 64 << 10, kLength = 3 * kStripe + 100 };
  char* pointer = NULL;
  check(uma_alloc_interleaved(NULL, 0, kStripe, kLength, UMA_DIRECT, (void**)&pointer));
  check(uma_set_name(pointer, "stripes"));
  check(uma_memset(pointer, 7, is_fixed ? kLength : kLength + 1));
  check(uma_free(pointer));
}

/* ---- For --strict ---- */

static void use_new(volatile unsigned char* memory) {
  if (is_fixed) fill((void*)memory);
  expect(*memory != 0);
}

CASE(new_physical_memory) {
  uma_mem memory = 0;
  check(uma_mem_create(uma_device(), kGranule, UMA_POSTED, &memory));
  use_new((unsigned char*)map(memory));
}

CASE(new_uninitialized_memory) {
  unsigned char* memory = NULL;
  check(uma_alloc(uma_device(), kBytes, UMA_UNINITIALIZED, (void**)&memory));
  use_new(memory);
  check(uma_alloc(uma_device(), kBytes, UMA_DIRECT, (void**)&memory));
  expect(*(volatile unsigned char*)memory == 0);
}

CASE(relaxed_flag) {
  if (rank == 0) {
    fill(own->data[0]);
    /* A release store is no fence. */
    check(is_fixed ? uma_fence_release() : uma_store_release_u64(&own->other_flag, 1));
    check(uma_post_atomic_u64(&boxes[1]->flag, UMA_POST_SET, 1));
  } else {
    await(&own->flag, 1);
    look(boxes[0]->data[0]);
  }
}

CASE(relaxed_poll) {
  uint64_t other = 0;
  if (rank == 0) {
    fill(boxes[1]->data[0]);
    check(uma_store_release_u64(&boxes[1]->flag, 1));
  } else {
    while (*(volatile uint64_t*)&own->flag == 0) usleep(100);
    check(is_fixed ? uma_fence_acquire() : uma_load_acquire_u64(&own->other_flag, &other));
    look(own->data[0]);
  }
}

CASE(relaxed_multimem) {
  const char data[kBytes] = {0};
  void* copy = NULL;
  void* every = NULL;
  check(uma_multicast_alloc(UMA_WORLD, kBytes, &copy, &every));
  if (rank == 0) {
    check(uma_multimem_store(every, data, kBytes));
    if (is_fixed) check(uma_fence_release());
    check(uma_post_atomic_u64(&boxes[1]->flag, UMA_POST_SET, 1));
  } else {
    await(&own->flag, 1);
    look(copy);
  }
  check(uma_multicast_free(UMA_WORLD, copy, every));
}

/* Their own puts and signals are no concern of the program's. */
CASE(large_collectives) {
  enum { kCount = 16 << 10 };
  int* memory[2];
  check(uma_alloc_all(UMA_WORLD, sizeof(int) * 4 * kCount, UMA_POSTED, (void**)memory));
  int* first = memory[rank];
  int* second = first + (size_t)2 * kCount;
  for (int round = 0; round < 3; ++round) {
    check(uma_alltoall(UMA_WORLD, second, first, kCount * sizeof(int)));
    check(uma_allreduce(UMA_WORLD, first, second, kCount, UMA_I32, UMA_SUM));
  }
  check(uma_free_all(UMA_WORLD, (void**)memory));
}

int main(int argc, char** argv) {
  static const struct entry cases[] = {ENTRY(two_streams),
                                       ENTRY(stream_and_thread),
                                       ENTRY(two_blocks),
                                       ENTRY(gather_in_flight),
                                       ENTRY(free_after_a_stream),
                                       ENTRY(two_threads),
                                       ENTRY(once_in_fabric_memory),
                                       ENTRY(threads_in_a_constructor),
                                       ENTRY(kernel_tells_by_ordinary_memory),
                                       ENTRY(openmp_team),
                                       ENTRY(reused_buffer),
                                       ENTRY(stale_generation),
                                       ENTRY(early_free),
                                       ENTRY(stale_mapping),
                                       ENTRY(interleaved_overrun),
                                       ENTRY(new_physical_memory),
                                       ENTRY(new_uninitialized_memory),
                                       ENTRY(relaxed_flag),
                                       ENTRY(relaxed_poll),
                                       ENTRY(relaxed_multimem),
                                       ENTRY(large_collectives),
                                       {NULL, NULL}};
  if (argc < 2) return 2;
  check(uma_init());
  rank = uma_rank();
  renew_boxes();
  run_cases(cases, argv, renew_boxes);
  barrier();
  return uma_finalize();
}
