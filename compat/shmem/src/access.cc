// Puts and gets, and the routines that order them.
#include <uma/access.h>

#include <algorithm>

#include "base/bytes.h"
#include "compat/shmem/src/operations.h"
#include "compat/shmem/src/runtime.h"

namespace uma::shmem {
namespace {

// A round trip takes as long as many KiB do, so a strided get reads gaps of up to this size too.
constexpr size_t kLongestGap = 4 * kKiB;
constexpr size_t kSpanBytes = 256 * kKiB;

// False if there is nothing to order.
bool check_context(const Call& call, shmem_ctx_t context) {
  runtime(call);
  if (context == SHMEM_CTX_INVALID) return false;
  if (context != SHMEM_CTX_DEFAULT) created_context(call, context);
  return true;
}

void require_buffer(const Call& call, const void* buffer, const char* name) {
  if (buffer == nullptr) call.fail("%s is null", name);
}

// The checked arguments of a put with a signal.
struct SignalledPut {
  SignalledPut(const Call& call, void* dest, const void* source, size_t count, uint64_t* signal,
               uint64_t its_value, int op, int pe)
      : value(its_value), how(op == SHMEM_SIGNAL_SET ? UMA_SIGNAL_SET : UMA_SIGNAL_ADD) {
    const Runtime& job = runtime(call);
    const int target = job.target(call, pe);
    if (op != SHMEM_SIGNAL_SET && op != SHMEM_SIGNAL_ADD) {
      call.fail("sig_op is %d, which is neither %s_SIGNAL_SET nor %s_SIGNAL_ADD", op,
                kDialect.constants, kDialect.constants);
    }
    bytes = call.bytes_in(count);
    to = bytes != 0 ? job.writable(call, dest, bytes, target) : nullptr;
    from = job.local(source, bytes);
    word = reinterpret_cast<uint64_t*>(job.writable(call, signal, sizeof *signal, target));
  }

  uma_status send() const { return uma_put_signal(to, from, bytes, word, value, how); }

  void* to;
  const void* from;
  size_t bytes;
  uint64_t* word;
  uint64_t value;
  uma_signal_op how;
};

}  // namespace

void put(const Call& call, void* dest, const void* source, size_t count, int pe) {
  const Runtime& job = runtime(call);
  const int target = job.target(call, pe);
  if (count == 0) return;
  const size_t bytes = call.bytes_in(count);
  call.check(uma_put(job.writable(call, dest, bytes, target), job.local(source, bytes), bytes));
}

void get(const Call& call, void* dest, const void* source, size_t count, int pe) {
  const Runtime& job = runtime(call);
  const int target = job.target(call, pe);
  if (count == 0) return;
  const size_t bytes = call.bytes_in(count);
  call.check(uma_copy(job.local(dest, bytes), job.readable(call, source, bytes, target), bytes));
}

void put_signal(const Call& call, void* dest, const void* source, size_t count, uint64_t* signal,
                uint64_t value, int op, int pe) {
  call.check(SignalledPut(call, dest, source, count, signal, value, op, pe).send());
}

void iput(const Call& call, void* dest, const void* source, ptrdiff_t dest_stride,
          ptrdiff_t source_stride, size_t count, int pe) {
  if (count == 0 || (dest_stride == 1 && source_stride == 1))
    return put(call, dest, source, count, pe);
  for (size_t i = 0; i < count; ++i) {
    put(call, call.at(dest, dest_stride, i), call.at(source, source_stride, i), 1, pe);
  }
}

void iget(const Call& call, void* dest, const void* source, ptrdiff_t dest_stride,
          ptrdiff_t source_stride, size_t count, int pe) {
  if (count == 0 || (dest_stride == 1 && source_stride == 1))
    return get(call, dest, source, count, pe);
  require_buffer(call, dest, "dest");
  const size_t width = call.element.bytes;
  const auto stride = static_cast<size_t>(source_stride);
  const bool is_dense = source_stride > 0 && stride <= kLongestGap / width;
  const size_t most = is_dense ? std::min(count, kSpanBytes / width / stride) : 1;
  std::vector<std::byte> span(((most - 1) * stride + 1) * width);
  for (size_t done = 0; done < count; done += most) {
    const size_t now = std::min(most, count - done);
    get(call, span.data(), call.at(source, source_stride, done), (now - 1) * stride + 1, pe);
    for (size_t i = 0; i < now; ++i) {
      std::memcpy(call.at(dest, dest_stride, done + i), &span[i * stride * width], width);
    }
  }
}

void put_nbi(const Call& call, void* dest, const void* source, size_t count, int pe) {
  const Runtime& job = runtime(call);
  if (job.puts == nullptr || count == 0) return put(call, dest, source, count, pe);
  const size_t bytes = call.bytes_in(count);
  void* to = job.writable(call, dest, bytes, job.target(call, pe));
  source = job.local(source, bytes);
  job.puts->start({source, bytes, check::Kind::kRead},
                  [=] { call.check(uma_put(to, source, bytes)); });
}

void get_nbi(const Call& call, void* dest, const void* source, size_t count, int pe) {
  const Runtime& job = runtime(call);
  if (job.gets == nullptr || count == 0) return get(call, dest, source, count, pe);
  const size_t bytes = call.bytes_in(count);
  const void* from = job.readable(call, source, bytes, job.target(call, pe));
  dest = job.local(dest, bytes);
  job.gets->start({dest, bytes, check::Kind::kWrite},
                  [=] { call.check(uma_copy(dest, from, bytes)); });
}

void put_signal_nbi(const Call& call, void* dest, const void* source, size_t count,
                    uint64_t* signal, uint64_t value, int op, int pe) {
  const Runtime& job = runtime(call);
  if (job.puts == nullptr) return put_signal(call, dest, source, count, signal, value, op, pe);
  const SignalledPut wanted(call, dest, source, count, signal, value, op, pe);
  job.puts->start({wanted.from, wanted.bytes, check::Kind::kRead},
                  [=] { call.check(wanted.send()); });
}

void deliver_nbi(const Call& call, void* result, uint64_t bits) {
  const Runtime& job = runtime(call);
  const size_t bytes = call.element.bytes;
  if (job.gets == nullptr) {
    std::memcpy(result, &bits, bytes);
    return;
  }
  result = job.local(result, bytes);
  job.gets->start({result, bytes, check::Kind::kWrite},
                  [=] { call.check(uma_copy(result, &bits, bytes)); });
}

void finish_nonblocking(const Call& call) {
  const Runtime& job = runtime(call);
  if (job.puts == nullptr) return;
  job.puts->finish([&] { call.check(uma_quiet()); });
  job.gets->finish([] {});
}

void fence(const Call& call, shmem_ctx_t context) {
  if (!check_context(call, context)) return;
  if (const auto& puts = runtime(call).puts) puts->finish([&] { call.check(uma_fence()); });
  call.check(uma_fence());
}

void quiet(const Call& call, shmem_ctx_t context) {
  if (!check_context(call, context)) return;
  finish_nonblocking(call);
  call.check(uma_quiet());
}

}  // namespace uma::shmem
