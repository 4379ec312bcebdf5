/* OpenSHMEM programs that start, end or go wrong in the way that argv[1] names. */
#include <mpp/shmem.h>
#include <pshmem.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <uma/overlay.h>
#include <uma/uma.h>
#include <unistd.h>

static const char* wanted;
static long word;
static long sync_array[SHMEM_SYNC_SIZE];
static const long kConstant = 1;
static int profiled_puts;
static char unused[256 << 20];

static int is(const char* name) { return strcmp(wanted, name) == 0; }

/* As a profiler would. */
void shmem_long_p(long* dest, long value, int pe) {
  ++profiled_puts;
  pshmem_long_p(dest, value, pe);
}

/* The other PEs wait for a word that never comes, so only the library can end them. */
static void misuse(void) {
  long local = 0;
  long* block = shmem_malloc(64);
  shmem_team_t team;
  shmem_ctx_t context;
  shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 2, NULL, 0, &team);
  shmem_team_create_ctx(team, 0, &context);
  shmem_team_destroy(team);
  if (is("sizes")) shmem_malloc(64 + (size_t)shmem_my_pe());
  if (is("mismatch"))
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, block, block, 1 + (size_t)shmem_my_pe());
  if (is("double-free")) shmem_free(block);
  if (shmem_my_pe() != 0) shmem_long_wait(&word, 0);

  if (is("double-free")) shmem_free(block);
  if (is("stack")) shmem_long_p(&local, 1, 1);
  if (is("constant")) shmem_long_p((long*)&kConstant, 1, 1);
  if (is("pe")) shmem_long_p(&word, 1, 2);
  if (is("overrun")) shmem_getmem(block, block, (size_t)1 << 40, 1);
  if (is("overflow")) shmem_long_put(block, block, SIZE_MAX / 4, 1);
  if (is("misaligned")) shmem_long_atomic_inc((long*)((char*)block + 4), 1);
  if (is("team")) shmem_team_sync(team);
  if (is("context")) shmem_ctx_long_p(context, &word, 1, 1);
  if (is("active-set")) shmem_barrier(1, 0, 1, sync_array);
  if (is("comparison")) shmem_long_test(&word, 9, 0);
  if (is("unlock")) shmem_clear_lock(block);
}

static void say_goodbye(void) {
  shmem_finalize();
  puts("handler ran");
}

static void exit_globally(int status) {
  const int me = shmem_my_pe();
  printf("unflushed %d\n", me);
  shmem_barrier_all();
  if (me == 0) {
    atexit(say_goodbye);
    shmem_global_exit(status);
  }
  if (me == 1) shmem_barrier_all();
  if (me == 2) pause();
  for (volatile long* remote = shmem_ptr(&word, 0); *remote == 0;) {
  }
}

/* PE 0 returns at once, and its memory has to stay. */
static int run_as_in_1995(void) {
  start_pes(0);
  start_pes(0);
  long* block = shrealloc(shmemalign(64, 8), 800);
  *block = 40 + _my_pe();
  shfree(shmalloc(8));
  if (_my_pe() == 0) return 0;
  usleep(200000);
  printf("read %ld of %d PEs\n", (shmem_swap)(block, 0, 0), _num_pes());
  return 0;
}

static void watch_forever(int waits) {
  puts("started");
  fflush(stdout);
  if (waits) shmem_long_wait_until_any(&word, 1, NULL, SHMEM_CMP_NE, 0);
  while (!shmem_long_test(&word, SHMEM_CMP_NE, 0)) {
  }
}

static void write_in_child(void) { word = -1; }

static void fork_with_a_handler(void) {
  unused[sizeof unused - 1] = 1;
  fflush(stdout);
  if (fork() == 0) exit(word == -1 && unused[sizeof unused - 1] == 1 ? 0 : 1);
  int clean = -1;
  wait(&clean);
  if (fork() == 0) shmem_barrier_all();
  int refused = -1;
  wait(&refused);
  struct rusage usage;
  struct sysinfo host;
  getrusage(RUSAGE_SELF, &usage);
  sysinfo(&host);
  const int is_sparse = usage.ru_maxrss < (long)sizeof unused / 1024 || host.totalswap != 0;
  printf("children %d %d, word %ld, sparse %d\n", clean, WEXITSTATUS(refused), word, is_sparse);
}

static void fill_the_heap(void) {
  char* block = shmem_malloc(700 << 10);
  block[0] = 'a';
  const int refused = !shmem_malloc(700 << 10) && !shmem_realloc(block, 2 << 20);
  block = shmem_realloc(block, 1 << 20);
  printf("refused %d, kept %c\n", refused, block[0]);
}

static void fill_the_team_table(void) {
  shmem_team_t team = SHMEM_TEAM_INVALID;
  shmem_team_t last = SHMEM_TEAM_INVALID;
  while (shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 2, NULL, 0, &team) == 0) last = team;
  shmem_team_destroy(last);
  shmem_barrier_all();
  printf("then %d\n", shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 2, NULL, 0, &team));
}

static int leave_an_overlay(void) {
  static _Alignas(4096) char page[4096] = "kept";
  void* memory;
  if (uma_init() != UMA_OK || uma_alloc(uma_device(), sizeof page, UMA_DIRECT, &memory) != UMA_OK ||
      uma_overlay(page, memory, sizeof page) != UMA_OK || uma_finalize() != UMA_OK) {
    return 1;
  }
  return puts(page) < 0;
}

int main(int argc, char** argv) {
  wanted = argc > 1 ? argv[1] : "";
  const int number = argc > 2 ? atoi(argv[2]) : 0;
  if (is("early")) shmem_barrier_all();
  if (is("old")) return run_as_in_1995();
  if (is("overlay")) return leave_an_overlay();
  pthread_atfork(NULL, NULL, write_in_child);
  shmem_init();
  if (is("global-exit")) {
    exit_globally(number);
    return 99;
  }
  if (is("crash") && shmem_my_pe() == 1) return 5;
  if (is("vanish") && shmem_my_pe() == 1) _exit(0);
  if (is("vanish")) shmem_long_wait_until(&word, SHMEM_CMP_EQ, 7);
  if (is("forever")) {
    puts("started");
    fflush(stdout);
    for (;;) shmem_barrier_all();
  }
  if (is("wait") || is("test")) watch_forever(is("wait"));
  if (is("fork")) fork_with_a_handler();
  if (is("heap")) fill_the_heap();
  if (is("teams")) fill_the_team_table();
  for (int i = 0; is("reduce") && shmem_my_pe() % 2 == 0 && i < number; ++i) {
    static long work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
    shmem_long_max_to_all(&word, &word, 1, 0, 1, 2, work, sync_array);
  }
  if (is("misuse")) {
    wanted = argv[2];
    misuse();
  }
  shmem_p(&word, 7, (shmem_my_pe() + 1) % shmem_n_pes());
  shmem_finalize();
  if (is("late")) shmem_quiet();
  printf("PE %d of %d has %ld after %d put\n", shmem_my_pe(), shmem_n_pes(), word, profiled_puts);
  return 0;
}
