// A flag is never lowered, so from the second round on, a wait for "it is set" ends at once.
#include "gallery.cuh"

constexpr unsigned kRounds = 8;

struct Inbox {
  unsigned messages[kRounds][kThreads];
  unsigned sent;
};

__global__ void pass_on(Ring<Inbox> ring, bool broken) {
  for (unsigned round = 1; round <= kRounds; ++round) {
    ring.next->messages[round - 1][threadIdx.x] = round;
    notify(&ring.next->sent, round);

    await(&ring.own->sent, broken ? 1 : round);
    expect(ring.own->messages[round - 1][threadIdx.x] == round);
  }
}

int main(int /*argc*/, char** argv) { return run(argv[0], pass_on); }
