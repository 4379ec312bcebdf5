/* For TSan: two kernels and a thread share a variable. Any argument leaves the event out. */
#include <unistd.h>

#include "examples/check.h"

static int variable;

static uma_status produce(const uma_block* block, const void* nothing) {
  (void)block, (void)nothing;
  usleep(20000);
  ++variable;
  return UMA_OK;
}

static uma_status consume(const uma_block* block, const void* nothing) {
  (void)block, (void)nothing;
  ++variable;
  return UMA_OK;
}

int main(int argc, char** argv) {
  (void)argv;
  const uma_dim3 one = {1, 1, 1};
  uma_stream first = NULL;
  uma_stream second = NULL;
  uma_event event = NULL;
  check(uma_init());
  check(uma_stream_create(&first));
  check(uma_stream_create(&second));
  check(uma_event_create(&event));
  variable = 1;
  check(uma_launch(first, produce, one, NULL, 0));
  check(uma_event_record(event, first));
  if (argc == 1) check(uma_stream_wait_event(second, event));
  check(uma_launch(second, consume, one, NULL, 0));
  check(uma_stream_synchronize(second));
  const int wrong = variable != 3;
  check(uma_finalize());
  return wrong;
}
