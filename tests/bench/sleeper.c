// A rank that meets the others, says so, and then sleeps: the load of an idle fabric.
#include <stdio.h>
#include <uma/uma.h>
#include <unistd.h>

int main(void) {
  if (uma_init() != UMA_OK || uma_barrier(UMA_WORLD) != UMA_OK) {
    fprintf(stderr, "%s\n", uma_last_error());
    return 1;
  }
  printf("rank %d sleeps\n", uma_rank());
  fflush(stdout);
  return (int)sleep(60);
}
