#include "compat/shmem/src/settings.h"

#include <shmem.h>

#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "base/failure.h"
#include "compat/shmem/src/dialect.h"

namespace uma::shmem {
namespace {

struct Variable {
  std::string name;
  const char* value;  // null if it is not set
};

// OpenSHMEM's have a deprecated name too, which counts only if the other is not set.
Variable find(const std::string& suffix) {
  for (const char* prefix : {kDialect.constants, "SMA"}) {
    const std::string name = prefix + ("_" + suffix);
    if (const char* value = std::getenv(name.c_str())) return {name, value};
    if (kDialect.is_for_kernels) break;
  }
  return {};
}

std::string_view without_leading_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

}  // namespace

bool is_strict() {
  const char* value = std::getenv("UMA_STRICT");
  return value != nullptr && *value != 0 && std::string_view(value) != "0";
}

bool is_debugging() { return find("DEBUG").value != nullptr; }

std::optional<size_t> wanted_heap_bytes() {
  const Variable variable = find("SYMMETRIC_SIZE");
  const std::string_view text =
      without_leading_blanks(variable.value != nullptr ? variable.value : "");
  if (text.empty()) return std::nullopt;
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  // The specification has whatever follows the multiplier ignored.
  const std::string_view rest = without_leading_blanks(text.substr(end - text.data()));
  const size_t power =
      rest.empty()
          ? 0
          : std::string_view(" kmgt").find(static_cast<char>(std::tolower(uint8_t(rest[0]))));
  if (error == std::errc() && power != std::string_view::npos) {
    const double bytes = std::ceil(std::ldexp(number, 10 * static_cast<int>(power)));
    if (bytes >= 0 && bytes < 0x1p60) return static_cast<size_t>(bytes);
  }
  throw Failure(UMA_ERROR_INVALID_ARGUMENT, variable.name + " is \"" + variable.value +
                                                "\"; write a size such as 4096, 64M or 1.5G");
}

void print_introduction(size_t heap_bytes) {
  const bool wants_help = find("INFO").value != nullptr;
  if (!wants_help && find("VERSION").value == nullptr) return;
  std::printf("%s %s, OpenSHMEM %d.%d\n", SHMEM_VENDOR_STRING, UMA_VERSION, SHMEM_MAJOR_VERSION,
              SHMEM_MINOR_VERSION);
  if (wants_help) {
    std::printf(
        "  SHMEM_SYMMETRIC_SIZE  Each PE's heap, in bytes or with K, M, G or T (now %zu)\n"
        "  SHMEM_VERSION         If set, print the version at start-up\n"
        "  SHMEM_INFO            If set, print this text at start-up\n"
        "  SHMEM_DEBUG           If set, say where memory lies, and abort() at an error\n",
        heap_bytes);
  }
  std::fflush(stdout);
}

}  // namespace uma::shmem
