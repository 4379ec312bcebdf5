/* Small programs of two ranks for `uma run --check` and `--shake`; the argument names one. */
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <uma/order.h>
#include <unistd.h>

#include "examples/check.h"

#define CASE(name) __attribute__((noinline)) static void name(void)

enum { kWords = 32 };

struct box {
  volatile uint64_t flag;
  uint64_t counter;
  atomic_int lock;
  char text[12];
  uint64_t data[kWords];
};

static int rank;
static void* direct[2];
static struct box* home; /* rank 0's, in direct memory */
static const char* argument;

static void expect(int holds) {
  if (holds) return;
  fprintf(stderr, "rank %d saw a wrong value\n", rank);
  exit(1);
}

static void barrier(void) { check(uma_barrier(UMA_WORLD)); }

static void await_flag(const volatile uint64_t* flag, uint64_t value) {
  while (*flag < value) {
  }
}

static struct box* box_of(int owner, unsigned mode) {
  void* boxes[2];
  check(uma_alloc_all(UMA_WORLD, sizeof(struct box), mode, boxes));
  return boxes[owner];
}

/* ---- Bugs. The tests find these lines by their comments. ---- */

CASE(missing_fence) {
  struct box* box = box_of(0, UMA_POSTED);
  if (rank == 1) {
    *(volatile uint64_t*)&box->data[3] = 5; /* fence: write */
    box->flag = 1;
  } else {
    await_flag(&box->flag, 1);
    expect(*(volatile uint64_t*)&box->data[3] == 5); /* fence: read */
  }
}

CASE(fence_to_another_gpu) {
  struct box* box = box_of(0, UMA_POSTED);
  struct box* own = direct[1];
  if (rank == 1) {
    *(volatile uint64_t*)box->data = 5;
    check(uma_fence());
    own->flag = 1;
  } else {
    await_flag(&own->flag, 1);
    (void)*(volatile uint64_t*)box->data;
  }
}

CASE(last_byte_first) {
  struct box* box = box_of(0, UMA_POSTED);
  uint64_t ones[kWords];
  memset(ones, 1, sizeof ones);
  if (rank == 1) check(uma_put(box->data, ones, sizeof ones));
  if (rank == 0) await_flag(&box->data[kWords - 1], 1);
  if (rank == 0) expect(*(volatile uint64_t*)box->data != 0);
}

CASE(missing_release) {
  struct box* box = box_of(0, UMA_CACHED);
  if (rank == 1) {
    *(volatile uint64_t*)box->data = 5;
    check(uma_quiet());
    home->flag = 1;
  } else {
    check(uma_wait_u64((uint64_t*)&home->flag, UMA_EQ, 1, UMA_FOREVER, NULL));
    (void)*(volatile uint64_t*)box->data;
  }
}

CASE(missing_acquire) {
  struct box* box = box_of(0, UMA_CACHED);
  if (rank == 0) {
    await_flag(&home->counter, 1);
    box->data[0] = 5;
    check(uma_store_release_u64((uint64_t*)&home->flag, 1));
  } else {
    expect(*(volatile uint64_t*)box->data == 0);
    *(volatile uint64_t*)&home->counter = 1;
    await_flag(&home->flag, 1);
    expect(*(volatile uint64_t*)box->data == 5);
  }
}

CASE(write_race) { home->data[1] = (uint64_t)rank + 1; /* race: write */ }

CASE(lost_update) { __asm__ volatile("addq $1, %0" : "+m"(home->counter)); }

CASE(race_in_a_stream) {
  check(uma_memset_async(home->data, rank, sizeof home->data, NULL)); /* stream: write */
  check(uma_stream_synchronize(NULL));
}

CASE(use_after_free) {
  signal(SIGSEGV, SIG_DFL); /* a sanitizer's handler would report it */
  void* own = NULL;
  check(uma_alloc(uma_device(), 64, UMA_DIRECT, &own));
  check(uma_free(own));
  /* In the barrier it would fail, and might end before the rank that crashed. */
  if (rank != 0) exit(uma_finalize());
  *(volatile char*)own = 1; /* freed: access */
}

CASE(put_after_free) {
  struct box* box = box_of(0, UMA_POSTED);
  barrier();
  if (rank == 0) check(uma_free(box));
  barrier();
  if (rank == 1) expect(uma_put(box, &rank, sizeof rank) != UMA_OK || uma_quiet() != UMA_OK);
}

CASE(local_overrun) {
  volatile char* own = NULL;
  check(uma_alloc(uma_device(), 100, UMA_DIRECT, (void**)&own));
  own[99] = 1;
  if (rank == 0) own[100] = 1; /* overrun: write */
}

CASE(remote_overrun) {
  char copy[sizeof(struct box) + 1];
  if (rank == 1) check(uma_copy(copy, home, sizeof copy));
}

CASE(plain_multicast) {
  void* own = NULL;
  void* every = NULL;
  check(uma_multicast_alloc(UMA_WORLD, 64, &own, &every));
  if (rank == 0) *(volatile int*)every = 1;
  check(uma_multicast_free(UMA_WORLD, own, every));
}

static void* share(void) {
  void* memory = NULL;
  uma_handle handle = {{0}};
  if (rank == 0) check(uma_alloc(uma_device(), 64, UMA_PRIVATE, &memory));
  if (rank == 0) check(uma_export(memory, &handle));
  check(uma_broadcast(UMA_WORLD, &handle, &handle, sizeof handle, 0));
  if (rank == 1) check(uma_import(&handle, 0, &memory)); /* leak: import */
  barrier();
  return memory;
}

CASE(forgotten_import) {
  void* memory = share();
  if (rank == 0) check(uma_free(memory));
}

/* ---- Correct programs: both ranks write the same bytes, in turn. ---- */

static void scribble(struct box* box) {
  for (int i = 0; i < kWords; ++i) box->data[i] += (uint64_t)rank + 1;
}

static void by_spinlock(void) {
  for (int i = 0; i < 8; ++i) {
    while (atomic_exchange_explicit(&home->lock, 1, memory_order_acquire) != 0) {
    }
    scribble(home);
    atomic_store_explicit(&home->lock, 0, memory_order_release);
  }
}

static void by_plain_flag(void) {
  for (uint64_t turn = (uint64_t)rank; turn < 6; turn += 2) {
    await_flag(&home->flag, turn);
    atomic_signal_fence(memory_order_seq_cst);
    scribble(home);
    atomic_signal_fence(memory_order_seq_cst);
    home->flag = turn + 1;
  }
}

static void by_collective(void) {
  int nothing = 0;
  if (rank == 0) scribble(home);
  check(uma_allreduce(UMA_WORLD, &nothing, &nothing, 1, UMA_I32, UMA_SUM));
  if (rank == 1) scribble(home);
  check(uma_barrier_arrive(UMA_WORLD));
  check(uma_barrier_wait(UMA_WORLD));
  check(uma_broadcast(UMA_WORLD, ((struct box*)direct[rank])->data, home->data, 64, 0));
}

static void by_switch_counter(void) {
  uma_switch_counter counter = {{0}};
  if (rank == 0) check(uma_switch_counter_create(&counter));
  check(uma_broadcast(UMA_WORLD, &counter, &counter, sizeof counter, 0));
  check(uma_switch_counter_wait(&counter, (uint64_t)rank, -1));
  scribble(home);
  check(uma_switch_counter_add(&counter, 1, NULL));
}

static void by_signal_and_fence(void) {
  struct box* box = box_of(0, UMA_POSTED);
  uint64_t ones[kWords];
  memset(ones, 1, sizeof ones);
  if (rank == 1) {
    check(uma_put_signal(box->data, ones, 128, &box->counter, 1, UMA_SIGNAL_SET));
    check(uma_put(box->data + 16, ones, 128));
    expect(*(volatile uint64_t*)&box->data[16] == ones[0]);
    check(uma_put(box->text, "fenced", 7));
    check(uma_fence());
    box->flag = 1;
  } else {
    await_flag(&box->counter, 1);
    expect(memcmp(box->data, ones, 128) == 0);
    await_flag(&box->flag, 1);
    atomic_signal_fence(memory_order_seq_cst);
    expect(strcmp(box->text, "fenced") == 0);
    scribble(box);
  }
}

static void by_release_and_acquire(void) {
  struct box* box = box_of(0, UMA_CACHED);
  for (uint64_t turn = (uint64_t)rank; turn < 4; turn += 2) {
    check(uma_wait_u64(&home->counter, UMA_EQ, turn, UMA_FOREVER, NULL));
    scribble(box);
    check(uma_store_release_u64(&home->counter, turn + 1));
  }
  barrier();
  expect(box->data[0] == 6);
}

static uma_status kernel(const uma_block* block, const void* nothing) {
  (void)nothing;
  home->data[block->number] = (uint64_t)rank;
  return UMA_OK;
}

static void by_kernels(void) {
  for (int turn = 0; turn < 2; ++turn) {
    if (turn == rank) check(uma_launch(NULL, kernel, (uma_dim3){kWords, 1, 1}, NULL, 0));
    check(uma_stream_synchronize(NULL));
    barrier();
  }
}

static void by_annotation(void) {
  if (rank == 0) {
    scribble(home);
    uma_order_before(42);
    expect(symlink("done", argument) == 0);
  } else {
    char target[8];
    while (readlink(argument, target, sizeof target) < 0) usleep(1000);
    uma_order_after(42);
    scribble(home);
    expect(unlink(argument) == 0);
  }
}

static void with_strings(void) {
  char* volatile text = NULL;
  check(uma_alloc(uma_device(), 6, UMA_DIRECT, (void**)&text));
  memcpy(text, "hello", 6);
  expect(strlen(text) == 5 && strchr(text, 'x') == NULL);
  printf("%s\n", text);
  check(uma_free(text));
}

CASE(correct) {
  void (*const parts[])(void) = {by_spinlock,       by_plain_flag,       by_collective,
                                 by_switch_counter, by_signal_and_fence, by_release_and_acquire,
                                 by_kernels,        by_annotation,       with_strings};
  for (size_t i = 0; i < sizeof parts / sizeof *parts; ++i) {
    parts[i]();
    barrier();
  }
  share(); /* both leave it to uma_finalize */
}

/* The put must leave although nothing completes it, and no exit handler runs. */
CASE(put_and_vanish) {
  const uint64_t one = 1;
  barrier();
  if (rank == 1) check(uma_put((void*)&home->flag, &one, sizeof one));
  if (rank == 0) await_flag(&home->flag, 1);
  if (strcmp(argument, "quickly") == 0) quick_exit(0);
  _exit(0);
}

/* The child must not send what its parent holds. */
CASE(put_and_fork) {
  const uint64_t one = 1;
  if (rank == 0) return;
  check(uma_put(home->data, &one, sizeof one));
  const pid_t child = fork();
  if (child == 0) {
    setenv("UMA_JOB", "child", 1);
    _exit(uma_init() != UMA_OK || uma_finalize() != UMA_OK);
  }
  int status = -1;
  expect(waitpid(child, &status, 0) == child && status == 0);
}

#define ENTRY(name) {#name, name}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } cases[] = {ENTRY(missing_fence),   ENTRY(fence_to_another_gpu), ENTRY(last_byte_first),
               ENTRY(missing_release), ENTRY(missing_acquire),      ENTRY(write_race),
               ENTRY(lost_update),     ENTRY(race_in_a_stream),     ENTRY(use_after_free),
               ENTRY(put_after_free),  ENTRY(local_overrun),        ENTRY(remote_overrun),
               ENTRY(plain_multicast), ENTRY(forgotten_import),     ENTRY(correct),
               ENTRY(put_and_vanish),  ENTRY(put_and_fork)};
  check(uma_init());
  rank = uma_rank();
  argument = argv[argc - 1];
  check(uma_alloc_all(UMA_WORLD, sizeof(struct box), UMA_DIRECT, direct));
  home = direct[0];
  for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; ++i) {
    if (strcmp(argv[1], cases[i].name) != 0) continue;
    cases[i].run();
    barrier();
    check(uma_finalize());
    return 0;
  }
  return 2;
}
