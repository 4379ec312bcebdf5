// stdio hands large buffers straight to the kernel, by calls that no wrapper sees.
#include <cstdio>
#include <cstring>

#include "libuma/interpose/staging.h"
#include "libuma/support/next.h"

namespace uma::lib {
namespace {

// A line's scratch space is filled before each call, so it is kept modest.
constexpr int kMaxStagedLineBytes = 64 << 10;

// Keeps the pieces of one call together.
class StreamLock {
 public:
  explicit StreamLock(FILE* stream) : stream_(stream) { flockfile(stream); }
  StreamLock(const StreamLock&) = delete;
  StreamLock& operator=(const StreamLock&) = delete;
  ~StreamLock() { funlockfile(stream_); }

 private:
  FILE* stream_;
};

template <typename Buffer>
size_t transfer_items(Flow flow, size_t (*next)(Buffer*, size_t, size_t, FILE*), Buffer* buffer,
                      size_t size, size_t count, FILE* stream) {
  const size_t staged = bytes_to_stage(buffer, size * count, flow != Flow::kOut);
  if (staged == 0) return next(buffer, size, count, stream);
  const StreamLock lock(stream);
  const ssize_t moved =
      transfer_staged(flow, buffer, staged, [&](char* piece, size_t bytes, size_t) {
        return static_cast<ssize_t>(next(piece, 1, bytes, stream));
      });
  const auto done = static_cast<size_t>(std::max<ssize_t>(moved, 0));
  if (done == staged && staged < size * count) errno = EFAULT;
  if (done < size * count && feof(stream) == 0) stream->_flags |= _IO_ERR_SEEN;
  return done / size;
}

size_t checked_count(size_t size, size_t count, size_t capacity) {
  return size == 0 ? count : checked(count, capacity / size);
}

// The last zero in the scratch space is the terminator, even if the line holds others.
char* read_line(char* (*next)(char*, int, FILE*), char* line, int capacity, FILE* stream) {
  const auto bytes = static_cast<size_t>(capacity);
  if (capacity <= 0 || capacity > kMaxStagedLineBytes || bytes_to_stage(line, bytes, true) == 0) {
    return next(line, capacity, stream);
  }
  const CallScratch scratch(bytes);
  if (scratch.data() == nullptr) return nullptr;
  std::memset(scratch.data(), 1, bytes);
  if (next(scratch.data(), capacity, stream) == nullptr) return nullptr;
  const char* last = static_cast<const char*>(memrchr(scratch.data(), 0, bytes));
  std::memcpy(line, scratch.data(), static_cast<size_t>(last - scratch.data()) + 1);
  return line;
}

}  // namespace

UMA_WRAPPER(size_t, fwrite, const void* buffer, size_t size, size_t count, FILE* stream) {
  return transfer_items(Flow::kOut, UMA_NEXT(fwrite), buffer, size, count, stream);
}

UMA_WRAPPER(size_t, fwrite_unlocked, const void* buffer, size_t size, size_t count, FILE* stream) {
  return transfer_items(Flow::kOut, UMA_NEXT(fwrite_unlocked), buffer, size, count, stream);
}

UMA_WRAPPER(size_t, fread, void* buffer, size_t size, size_t count, FILE* stream) {
  return transfer_items(Flow::kIn, UMA_NEXT(fread), buffer, size, count, stream);
}

UMA_WRAPPER(size_t, fread_unlocked, void* buffer, size_t size, size_t count, FILE* stream) {
  return transfer_items(Flow::kIn, UMA_NEXT(fread_unlocked), buffer, size, count, stream);
}

UMA_WRAPPER(size_t, __fread_chk, void* buffer, size_t capacity, size_t size, size_t count,
            FILE* stream) {
  return wrap_fread(buffer, size, checked_count(size, count, capacity), stream);
}

UMA_WRAPPER(size_t, __fread_unlocked_chk, void* buffer, size_t capacity, size_t size, size_t count,
            FILE* stream) {
  return wrap_fread_unlocked(buffer, size, checked_count(size, count, capacity), stream);
}

UMA_WRAPPER(int, fputs, const char* text, FILE* stream) {
  if (!touches_window(text, 1)) return UMA_NEXT(fputs)(text, stream);
  size_t length = text_length(text, SIZE_MAX);
  length += std::strlen(text + length);  // faults, as libc would, if the text ran off its memory
  return wrap_fwrite(text, 1, length, stream) == length ? 1 : EOF;
}

UMA_WRAPPER(int, fputs_unlocked, const char* text, FILE* stream) {
  return touches_window(text, 1) ? wrap_fputs(text, stream)
                                 : UMA_NEXT(fputs_unlocked)(text, stream);
}

UMA_WRAPPER(int, puts, const char* text) {
  if (!touches_window(text, 1)) return UMA_NEXT(puts)(text);
  const StreamLock lock(stdout);
  return wrap_fputs(text, stdout) == EOF ? EOF : std::fputc('\n', stdout);
}

UMA_WRAPPER(char*, fgets, char* line, int capacity, FILE* stream) {
  return read_line(UMA_NEXT(fgets), line, capacity, stream);
}

UMA_WRAPPER(char*, fgets_unlocked, char* line, int capacity, FILE* stream) {
  return read_line(UMA_NEXT(fgets_unlocked), line, capacity, stream);
}

// These fail only if the line really overflows, so libc decides the doubtful calls, by traps.
UMA_WRAPPER(char*, __fgets_chk, char* line, size_t room, int capacity, FILE* stream) {
  if (static_cast<size_t>(capacity) <= room) return wrap_fgets(line, capacity, stream);
  return UMA_NEXT(__fgets_chk)(line, room, capacity, stream);
}

UMA_WRAPPER(char*, __fgets_unlocked_chk, char* line, size_t room, int capacity, FILE* stream) {
  if (static_cast<size_t>(capacity) <= room) return wrap_fgets_unlocked(line, capacity, stream);
  return UMA_NEXT(__fgets_unlocked_chk)(line, room, capacity, stream);
}

}  // namespace uma::lib
