/* Its main thread calls pthread_exit, and leaves the work to another. */
#include <pthread.h>
#include <stdio.h>
#include <uma/uma.h>

static pthread_t main_thread;

static void* finish(void* word) {
  pthread_join(main_thread, NULL);
  printf("the last thread read %d\n", *(volatile int*)word);
  return NULL;
}

int main(void) {
  void* word = NULL;
  if (uma_init() != UMA_OK || uma_alloc(1, sizeof(int), UMA_DIRECT, &word) != UMA_OK ||
      uma_memset_async(word, 42, 1, NULL) != UMA_OK || uma_stream_synchronize(NULL) != UMA_OK) {
    fprintf(stderr, "%s\n", uma_last_error());
    return 2;
  }
  main_thread = pthread_self();
  pthread_t other;
  pthread_create(&other, NULL, finish, word);
  pthread_exit(NULL);
}
