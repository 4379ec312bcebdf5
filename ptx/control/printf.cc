// A kernel's printf. Its arguments are in one buffer, each aligned to its size.
#include <fmt/printf.h>

#include <cstdio>

#include "base/bytes.h"
#include "ptx/control/control.h"
#include "ptx/warp/core.h"

namespace uma::ptx {
namespace {

constexpr size_t kMaxTextBytes = 64 * kKiB;  // of the format, and of each string
constexpr size_t kMaxWidthDigits = 4;

class Printer {
 public:
  Printer(Warp& warp, unsigned lane, uint64_t arguments)
      : warp_(warp), lane_(lane), next_(arguments) {}

  int print(std::string_view format) {
    std::string text;
    for (size_t mark = 0; (mark = format.find('%')) != std::string_view::npos;) {
      text += format.substr(0, mark);
      const size_t end =
          std::min(format.find_first_not_of("#+- .0123456789*hlLzjt", mark + 1), format.size() - 1);
      text += convert(format.substr(mark, end + 1 - mark));
      format.remove_prefix(end + 1);
    }
    text += format;
    std::fwrite(text.data(), 1, text.size(), stdout);
    return taken_;
  }

 private:
  template <class T>
  T take() {
    T value{};
    next_ = round_up(next_, sizeof value);
    warp_.core->read_now(warp_, lane_, next_, writable_bytes_of(value));
    next_ += sizeof value;
    ++taken_;
    return value;
  }

  // What is not understood is printed as it stands.
  std::string convert(std::string_view directive) {
    std::string form;
    size_t digits = 0;
    for (const char letter : directive) {
      const std::string part =
          letter == '*' ? std::to_string(take<int32_t>() % 10'000) : std::string(1, letter);
      digits = letter >= '0' && letter <= '9' ? digits + 1 : 0;
      if (digits > kMaxWidthDigits) return std::string(directive);
      form += part;
    }
    const char kind = directive.back();
    const auto is_one_of = [&](std::string_view kinds) {
      return kinds.find(kind) != std::string_view::npos;
    };
    const bool is_long = directive.find_first_of("lzjt") != std::string_view::npos;
    try {
      if (is_one_of("di"))
        return is_long ? fmt::sprintf(form, take<int64_t>()) : fmt::sprintf(form, take<int32_t>());
      if (is_one_of("ouxXc"))
        return is_long ? fmt::sprintf(form, take<uint64_t>())
                       : fmt::sprintf(form, take<uint32_t>());
      if (is_one_of("eEfFgGaA")) return fmt::sprintf(form, take<double>());
      if (kind == 'p') return fmt::sprintf(form, reinterpret_cast<void*>(take<uint64_t>()));
      if (kind == 's') return fmt::sprintf(form, take_string(form));
    } catch (const fmt::format_error&) {
      return std::string(directive);
    }
    return std::string(kind == '%' ? "%" : directive);
  }

  // With a precision, it need not end.
  std::string take_string(const std::string& form) {
    const size_t dot = form.find('.');
    const size_t most =
        dot != std::string::npos ? std::strtoul(&form[dot + 1], nullptr, 10) : kMaxTextBytes;
    const auto address = take<uint64_t>();
    return address != 0 ? read_string(warp_, lane_, address, std::min(most, kMaxTextBytes))
                        : "(null)";
  }

  Warp& warp_;
  unsigned lane_;
  uint64_t next_;
  int taken_ = 0;
};

}  // namespace

int print_formatted(Warp& warp, unsigned lane, uint64_t format, uint64_t arguments) {
  if (format == 0) return -1;
  return Printer(warp, lane, arguments).print(read_string(warp, lane, format, kMaxTextBytes));
}

}  // namespace uma::ptx
