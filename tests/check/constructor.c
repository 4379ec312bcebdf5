/* A library whose constructor waits for threads of its own. */
#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int has_started;

static void* start(void* nothing) {
  pthread_mutex_lock(&mutex);
  has_started = 1;
  pthread_cond_signal(&changed);
  pthread_mutex_unlock(&mutex);
  return nothing;
}

__attribute__((constructor)) static void construct(void) {
  pthread_t thread;
  pthread_mutex_lock(&mutex);
  if (pthread_create(&thread, NULL, start, NULL) != 0) __builtin_trap();
  while (!has_started) pthread_cond_wait(&changed, &mutex);
  pthread_mutex_unlock(&mutex);
  pthread_join(thread, NULL);
#pragma omp parallel num_threads(2)
  {
#pragma omp critical
    ++has_started;
  }
}
