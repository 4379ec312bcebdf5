// Each GPU sends a message to the next in every round, always into the same buffer. The flag says
// when a message is there, but nothing says when the last one has been read.
#include "gallery.cuh"

constexpr unsigned kRounds = 8;

struct Inbox {
  unsigned message[kThreads];
  unsigned sent;
  unsigned consumed;
};

__global__ void pass_on(Ring<Inbox> ring, bool broken) {
  for (unsigned round = 1; round <= kRounds; ++round) {
    if (!broken) await(&ring.own->consumed, round - 1);
    ring.next->message[threadIdx.x] = round;
    notify(&ring.next->sent, round);

    await(&ring.own->sent, round);
    expect(ring.own->message[threadIdx.x] == round);
    if (!broken) notify(&ring.previous->consumed, round);
  }
}

int main(int /*argc*/, char** argv) { return run(argv[0], pass_on); }
