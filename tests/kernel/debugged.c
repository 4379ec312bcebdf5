/* A program for gdb to step through. With an argument, it ends by a real fault. */
#include <stdio.h>
#include <uma/uma.h>

struct item {
  struct item* next;
  long value;
  double weight;
};

static long walk(struct item* head) {
  head->value = 5;
  head->next->value = head->value + 6;
  head->weight = head->weight + 1.5;
  long sum = 0;
  for (int turn = 0; turn < 3; ++turn) {
    sum += head->next->value;
  }
  return sum;
}

int main(int argc, char** argv) {
  struct item* head = NULL;
  struct item* tail = NULL;
  if (uma_init() != UMA_OK || uma_alloc(1, sizeof *head, UMA_DIRECT, (void**)&head) != UMA_OK ||
      uma_alloc(1, sizeof *tail, UMA_DIRECT, (void**)&tail) != UMA_OK) {
    return 2;
  }
  head->next = tail;
  const long sum = walk(head);
  printf("sum %ld, head %ld, weight %.1f\n", sum, head->value, head->weight);
  return argc > 1 && argv[1][0] != 0 ? (int)tail->next->value : 0;
}
