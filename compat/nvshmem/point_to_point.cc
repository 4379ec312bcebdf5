// The host's puts, gets, atomics and waits, which are OpenSHMEM's.
#include <uma/access.h>

#include "compat/nvshmem/submit.h"
#include "compat/shmem/src/operations.h"
#include "compat/shmem/src/runtime.h"

using namespace uma;
using namespace uma::nvshmem;

namespace {

static_assert(NVSHMEM_SIGNAL_ADD == SHMEM_SIGNAL_ADD && NVSHMEM_CMP_LT == SHMEM_CMP_LT &&
              NVSHMEM_CMP_LE == SHMEM_CMP_LE && NVSHMEM_CMP_GT == SHMEM_CMP_GT &&
              NVSHMEM_CMP_GE == SHMEM_CMP_GE);

uma_post_op post_op(int op) {
  switch (op) {
    case UMA_NVSHMEM_SUM:
      return UMA_POST_ADD;
    case UMA_NVSHMEM_AND:
      return UMA_POST_AND;
    case UMA_NVSHMEM_OR:
      return UMA_POST_OR;
    case UMA_NVSHMEM_XOR:
      return UMA_POST_XOR;
    default:
      return UMA_POST_SET;
  }
}

bool adds_reals(const Call& call, int op) {
  return call.element.kind == shmem::Element::kReal && op == UMA_NVSHMEM_SUM;
}

uint64_t add_real(const Call& call, void* dest, shmem::Word value, int pe) {
  const shmem::Runtime& job = shmem::runtime(call);
  void* word = job.writable(call, dest, call.element.bytes, job.target(call, pe));
  const auto add = [&]<class T>(uma_status (*fetch_add)(T*, T, T*)) {
    T old = 0;
    call.check(fetch_add(static_cast<T*>(word), value, &old));
    return shmem::Word(old).bits;
  };
  return call.element.bytes == sizeof(float) ? add(uma_fetch_add_f32) : add(uma_fetch_add_f64);
}

shmem::Wanted wanted(uint64_t value, const void* values) {
  return values != nullptr ? shmem::Wanted(values) : shmem::Wanted(value);
}

}  // namespace

void uma_nvshmem_put(uma_nvshmem_call call, void* dest, const void* source, size_t count, int pe) {
  submit(call, [=](const Call& own) { shmem::put(own, dest, source, count, pe); });
}

void uma_nvshmem_get(uma_nvshmem_call call, void* dest, const void* source, size_t count, int pe) {
  submit(call, [=](const Call& own) { shmem::get(own, dest, source, count, pe); });
}

void uma_nvshmem_put_nbi(uma_nvshmem_call call, void* dest, const void* source, size_t count,
                         int pe) {
  submit(call, [=](const Call& own) { shmem::put_nbi(own, dest, source, count, pe); });
}

void uma_nvshmem_get_nbi(uma_nvshmem_call call, void* dest, const void* source, size_t count,
                         int pe) {
  submit(call, [=](const Call& own) { shmem::get_nbi(own, dest, source, count, pe); });
}

void uma_nvshmem_iput(uma_nvshmem_call call, void* dest, const void* source, ptrdiff_t dest_stride,
                      ptrdiff_t source_stride, size_t count, int pe) {
  submit(call, [=](const Call& own) {
    shmem::iput(own, dest, source, dest_stride, source_stride, count, pe);
  });
}

void uma_nvshmem_iget(uma_nvshmem_call call, void* dest, const void* source, ptrdiff_t dest_stride,
                      ptrdiff_t source_stride, size_t count, int pe) {
  submit(call, [=](const Call& own) {
    shmem::iget(own, dest, source, dest_stride, source_stride, count, pe);
  });
}

void uma_nvshmem_put_signal(uma_nvshmem_call call, void* dest, const void* source, size_t count,
                            uint64_t* word, uint64_t value, int op, int pe) {
  submit(call, [=](const Call& own) {
    shmem::put_signal(own, dest, source, count, word, value, op, pe);
  });
}

void uma_nvshmem_put_signal_nbi(uma_nvshmem_call call, void* dest, const void* source, size_t count,
                                uint64_t* word, uint64_t value, int op, int pe) {
  submit(call, [=](const Call& own) {
    shmem::put_signal_nbi(own, dest, source, count, word, value, op, pe);
  });
}

void uma_nvshmem_signal(uma_nvshmem_call call, uint64_t* word, uint64_t value, int op, int pe) {
  uma_nvshmem_put_signal(call, nullptr, nullptr, 0, word, value, op, pe);
}

void uma_nvshmem_store(uma_nvshmem_call call, void* dest, uint64_t value, int pe) {
  submit(call, [=](const Call& own) { shmem::put(own, dest, &value, 1, pe); });
}

uint64_t uma_nvshmem_load(uma_nvshmem_call call, const void* source, int pe) {
  uint64_t value = 0;
  perform(call, [&](const Call& own) { shmem::get(own, &value, source, 1, pe); });
  return value;
}

void uma_nvshmem_update(uma_nvshmem_call call, int op, void* dest, uint64_t value, int pe) {
  perform(call, [&](const Call& own) {
    if (adds_reals(own, op)) {
      add_real(own, dest, value, pe);
    } else {
      shmem::post_update(own, post_op(op), dest, value, pe);
    }
  });
}

uint64_t uma_nvshmem_fetch_update(uma_nvshmem_call call, int op, void* dest, uint64_t value,
                                  int pe) {
  return perform(call, [&](const Call& own) {
    return adds_reals(own, op) ? add_real(own, dest, value, pe)
                               : shmem::fetch_update(own, post_op(op), dest, value, pe).bits;
  });
}

uint64_t uma_nvshmem_fetch(uma_nvshmem_call call, const void* source, int pe) {
  return perform(call, [&](const Call& own) { return shmem::atomic_fetch(own, source, pe).bits; });
}

uint64_t uma_nvshmem_compare_swap(uma_nvshmem_call call, void* dest, uint64_t expected,
                                  uint64_t value, int pe) {
  return perform(call, [&](const Call& own) {
    return shmem::atomic_compare_swap(own, dest, expected, value, pe).bits;
  });
}

void uma_nvshmem_fence(uma_nvshmem_call call) {
  submit(call, [](const Call& own) { shmem::fence(own); });
}

void uma_nvshmem_quiet(uma_nvshmem_call call) {
  submit(call, [](const Call& own) { shmem::quiet(own); });
}

uint64_t uma_nvshmem_read(uma_nvshmem_call call, const void* word) {
  return perform(call, [&](const Call& own) { return shmem::load_word(own, word).bits; });
}

// On a stream it gives nothing.
uint64_t uma_nvshmem_await(uma_nvshmem_call call, const void* word, int compare, uint64_t value) {
  const auto wait = [=](const Call& own) {
    return shmem::signal_wait_until(own, static_cast<const uint64_t*>(word), compare, value);
  };
  if (call.stream == nullptr) return perform(call, wait);
  submit(call, wait);
  return 0;
}

size_t uma_nvshmem_test_set(uma_nvshmem_call call, int quorum, const void* words, size_t count,
                            size_t* indices, const int* excluded, int compare, uint64_t value,
                            const void* values) {
  return perform(call, [&](const Call& own) -> size_t {
    if (quorum == UMA_NVSHMEM_ALL)
      return shmem::test_all(own, words, count, excluded, compare, wanted(value, values));
    if (quorum == UMA_NVSHMEM_ANY)
      return shmem::test_any(own, words, count, excluded, compare, wanted(value, values));
    return shmem::test_some(own, words, count, indices, excluded, compare, wanted(value, values));
  });
}

size_t uma_nvshmem_await_set(uma_nvshmem_call call, int quorum, const void* words, size_t count,
                             size_t* indices, const int* excluded, int compare, uint64_t value,
                             const void* values) {
  if (quorum == UMA_NVSHMEM_ALL) {
    submit(call, [=](const Call& own) {
      shmem::wait_until_all(own, words, count, excluded, compare, wanted(value, values));
    });
    return 1;
  }
  return perform(call, [&](const Call& own) {
    if (quorum == UMA_NVSHMEM_ANY)
      return shmem::wait_until_any(own, words, count, excluded, compare, wanted(value, values));
    return shmem::wait_until_some(own, words, count, indices, excluded, compare,
                                  wanted(value, values));
  });
}
