// The table of system calls that need no wrapper of their own, and the staging that serves them.
#include "libuma/interpose/system_calls.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/times.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <termios.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>

#include "base/bytes.h"
#include "libuma/interpose/staging.h"
#include "libuma/support/next.h"
#include "libuma/support/plain.h"
#include "libuma/trap/survey.h"

namespace uma::lib {
namespace {

char* pointer_in(long word) { return reinterpret_cast<char*>(word); }
bool is_in_window(long word) { return touches_window(pointer_in(word), 1); }

size_t size_of(const Parameter& parameter, const CallWords& words, long word) {
  const long count = words[parameter.count];
  const auto positive = [](long value) {
    return static_cast<size_t>(std::max(static_cast<int>(value), 0));
  };
  switch (parameter.kind) {
    case Parameter::kText:
      return text_length(pointer_in(word), PATH_MAX - 1) + 1;
    case Parameter::kArray:
      return positive(count) * parameter.bytes;
    case Parameter::kBytes:
    case Parameter::kOutput:
      return static_cast<size_t>(count);
    case Parameter::kCounted:
      return count != 0 ? positive(*reinterpret_cast<const int*>(count)) : 0;
    case Parameter::kBits:
      return round_up(positive(count), 64) / 8;
    default:
      return parameter.bytes;
  }
}

// One argument's copy.
class StagedArgument {
 public:
  // Gives the room that it needs, which is 0 if the kernel is to have the pointer as it is.
  size_t measure(const Parameter& parameter, const CallWords& given, size_t index) {
    place_ = pointer_in(given[index]);
    is_output_ = parameter.kind == Parameter::kOutput;
    const size_t wanted = size_of(parameter, given, given[index]);
    const size_t usable = bytes_to_stage(place_, wanted, is_output_);
    // These two may be shorter than their limit.
    const bool elastic = is_output_ || parameter.kind == Parameter::kDoubtful;
    if (usable == 0 || (usable < wanted && !elastic)) return 0;
    bytes_ = usable;
    // The copy, with room for all that the kernel may write, and then the bytes as they were.
    copy_bytes_ = is_output_ ? usable : wanted;
    return round_up(copy_bytes_ + (is_output_ ? 0 : usable), alignof(std::max_align_t));
  }

  // Changes `words` to use a copy in `room`, if one can be made.
  void fetch(char* room, const Parameter& parameter, CallWords& words, size_t index) {
    if (is_output_) {
      words[parameter.count] = static_cast<long>(bytes_);
    } else {
      const FlaggedAccesses reads_ahead(check::kVague);
      if (!copy_or_fault(room, place_, bytes_)) return;
      before_ = static_cast<char*>(plain_move(room + copy_bytes_, room, bytes_));
    }
    copy_ = room;
    words[index] = reinterpret_cast<long>(copy_);
  }

  // The rest may be another thread's or rank's, and may be read-only.
  bool put_back(long result) const {
    if (copy_ == nullptr) return true;
    if (is_output_)
      return result <= 0 || copy_or_fault(place_, copy_, std::min<size_t>(result, bytes_));
    for (size_t first = 0, end = 0; first < bytes_; first = end + 1) {
      for (end = first; end < bytes_ && copy_[end] != before_[end];) ++end;
      if (!copy_or_fault(place_ + first, copy_ + first, end - first)) return false;
    }
    return true;
  }

  // As getcwd does, a call may return its argument.
  bool is(long result) const { return copy_ != nullptr && pointer_in(result) == copy_; }

 private:
  char* place_ = nullptr;
  char* copy_ = nullptr;
  char* before_ = nullptr;
  size_t bytes_ = 0;
  size_t copy_bytes_ = 0;
  bool is_output_ = false;
};

template <class Call>
long stage_and_call(const Parameters& parameters, const CallWords& given, Call call) {
  const int saved_errno = errno;
  if (std::ranges::count(parameters, Parameter::kDoubtful, &Parameter::kind) != 0) {
    const long result = call(given);
    if (static_cast<int>(result) != -1 || errno != EFAULT) return result;
  }
  CallWords words = given;
  std::array<StagedArgument, 6> staged;
  std::array<size_t, 6> room{};
  for (size_t i = 0; i < words.size(); ++i) {
    if (parameters[i].kind == Parameter::kValue || !is_in_window(given[i])) continue;
    if (parameters[i].kind == Parameter::kDropped) {
      words[i] = 0;
    } else {
      room[i] = staged[i].measure(parameters[i], given, i);
    }
  }
  const CallScratch scratch(std::accumulate(room.begin(), room.end(), size_t{0}));
  for (size_t i = 0, used = 0; i < words.size() && scratch.data() != nullptr; used += room[i++]) {
    if (room[i] != 0) staged[i].fetch(scratch.data() + used, parameters[i], words, i);
  }
  errno = saved_errno;
  long result = call(words);
  const int error = errno;
  for (size_t i = 0; i < words.size(); ++i) {
    const bool returned = staged[i].is(result);
    if (!staged[i].put_back(result)) return returned ? 0 : -1;
    if (returned) result = given[i];
  }
  errno = error;
  return result;
}

// The table's shorthand.
namespace shape {

constexpr Parameter v{};
constexpr Parameter text{Parameter::kText};
constexpr Parameter doubtful{Parameter::kDoubtful, 0, 16 << 10};  // the most that an ioctl moves
constexpr Parameter dropped{Parameter::kDropped};
template <class T, size_t Count = 1>
constexpr Parameter one{Parameter::kObject, 0, sizeof(T) * Count};
template <class T, uint8_t Count>
constexpr Parameter many{Parameter::kArray, Count, sizeof(T)};
template <uint8_t Count>
constexpr Parameter bytes{Parameter::kBytes, Count};
template <uint8_t Count>
constexpr Parameter out{Parameter::kOutput, Count};
template <uint8_t Count>
constexpr Parameter counted{Parameter::kCounted, Count};
constexpr Parameter fds{Parameter::kBits, 0};
constexpr Parameter word = one<int>;
constexpr Parameter offset = one<off_t>;
constexpr Parameter time = one<timespec>;
constexpr Parameter times = one<timespec, 2>;
constexpr Parameter status = one<struct stat>;

#define UMA_ROW(name, ...) constexpr Parameters of_##name{__VA_ARGS__};
#define UMA_BOTH UMA_ROW
#define UMA_LIBC UMA_ROW
#define UMA_KERNEL UMA_ROW
#define UMA_SAME(name, other)
#include "libuma/interpose/system_calls.inc"
#undef UMA_BOTH
#undef UMA_LIBC
#undef UMA_KERNEL
#undef UMA_SAME

}  // namespace shape

const Parameters* parameters_of(long number) {
  switch (number) {
#define UMA_KERNEL(name, ...) \
  case SYS_##name:            \
    return &shape::of_##name;
#define UMA_BOTH UMA_KERNEL
#define UMA_LIBC(name, ...)
#define UMA_SAME(name, other)
#include "libuma/interpose/system_calls.inc"
#undef UMA_BOTH
#undef UMA_LIBC
#undef UMA_KERNEL
#undef UMA_SAME
    default:
      return nullptr;
  }
}

template <const Parameters& Shape, size_t... Index>
[[gnu::always_inline]] inline bool uses_window(std::index_sequence<Index...>, auto... words) {
  return ((Shape[Index].kind != Parameter::kValue && is_in_window(words)) || ...);
}

}  // namespace

long call_staged(const Parameters& parameters, CallWords words, CallFunction next) {
  return stage_and_call(parameters, words,
                        [&](const CallWords& with) { return std::apply(next, with); });
}

long call_staged(long number, const CallWords& words, CallFunction next) {
  if (std::ranges::none_of(words, is_in_window)) return std::apply(next, words);
  return call_staged(*parameters_of(number), words, next);
}

long call_by_number(long number, const CallWords& words, RawCall next) {
  const auto call = [&](const CallWords& with) {
    return next(number, with[0], with[1], with[2], with[3], with[4], with[5]);
  };
  if (const std::optional<long> result = transfer_by_number(number, words)) return *result;
  if (std::ranges::none_of(words, is_in_window)) return call(words);
  if (const Parameters* parameters = parameters_of(number))
    return stage_and_call(*parameters, words, call);
  // Without a description nothing can be copied, but native memory can be mapped.
  const long result = call(words);
  if (result != -1 || errno != EFAULT) return result;
  const uint64_t generation = mapping_generation();
  for (const long word : words) bytes_to_stage(pointer_in(word), 1, false);
  return mapping_generation() != generation ? call(words) : result;
}

// Every argument is an integer or a pointer, so one signature forwards them all.
#define UMA_LIBC(name, ...)                                                             \
  UMA_WRAPPER(long, name, long a, long b, long c, long d, long e, long f) {             \
    if (uses_window<shape::of_##name>(std::make_index_sequence<6>(), a, b, c, d, e, f)) \
      return call_staged(shape::of_##name, {a, b, c, d, e, f}, UMA_NEXT(name));         \
    return UMA_NEXT(name)(a, b, c, d, e, f);                                            \
  }
#define UMA_BOTH UMA_LIBC
#define UMA_KERNEL(name, ...)
#define UMA_SAME(name, other) UMA_ALIAS(name, other);
#include "libuma/interpose/system_calls.inc"
#undef UMA_BOTH
#undef UMA_LIBC
#undef UMA_KERNEL
#undef UMA_SAME
#undef UMA_ROW

}  // namespace uma::lib
